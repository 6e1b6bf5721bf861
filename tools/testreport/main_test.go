package main

import (
	"strings"
	"testing"
)

func TestSkipsAreNamedAndCanFailTheRun(t *testing.T) {
	const events = `
{"Action":"pass","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestB","Output":"    b_test.go:9: needs redis-server on PATH\n"}
{"Action":"skip","Package":"p","Test":"TestB"}
{"Action":"output","Package":"p","Test":"TestC","Output":"want 1, got 2\n"}
{"Action":"fail","Package":"p","Test":"TestC"}
{"Action":"skip","Package":"without/tests"}`
	const want = "want 1, got 2\nskipped p TestB: needs redis-server on PATH\n1 passed, 1 failed, 1 skipped\n"
	for _, noSkips := range []bool{false, true} {
		var out strings.Builder
		if err := report(strings.NewReader(events), &out, noSkips); out.String() != want || (err != nil) != noSkips {
			t.Errorf("with noSkips %v: error %v, and\n%s", noSkips, err, &out)
		}
	}
}
