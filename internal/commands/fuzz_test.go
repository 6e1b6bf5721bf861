package commands

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		`mig resize web –3 —reason “it's quiet”`, "`mig show web` --env='a b'", "```\nschedule add n --cron \"0 2 * * *\" -- mig list\n```", "*job\u00a0list\u200b*", `--x="`, "\xff'",
	} {
		f.Add(seed)
	}
	runner := offlineRunner()
	f.Fuzz(func(t *testing.T, typed string) {
		words, err := split(typed)
		if (err != nil) != (utf8.RuneCountInString(typed) > maxCommand) {
			t.Fatalf("error %v for %d characters", err, utf8.RuneCountInString(typed))
		}
		for _, w := range words {
			if !w.quoted && (w.text == "" || strings.Contains(w.text, " ")) {
				t.Errorf("%q gives the word %q", typed, w.text)
			}
		}
		if act, doc := runner.parse(typed); act == nil && doc.Title == "" {
			t.Errorf("%q gets neither an action nor an answer", typed)
		}
	})
}
