package calendar

import (
	"strings"
	"testing"
	"time"
)

var (
	berlin   = Zone("Europe/Berlin").Location()
	newYork  = Zone("America/New_York").Location()
	lordHowe = Zone("Australia/Lord_Howe").Location()
	santiago = Zone("America/Santiago").Location() // changes its clocks at midnight

	// now is a Wednesday afternoon in Berlin.
	now = at("2027-01-06T15:00+01:00")
)

// at reads RFC 3339, with or without seconds. No text is the zero time.
func at(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	for _, layout := range []string{"2006-01-02T15:04Z07:00", time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	panic("bad time in a test: " + text)
}

func wantTime(t *testing.T, what string, got time.Time, want string) {
	t.Helper()
	if !got.Equal(at(want)) {
		t.Errorf("%s: got %s, want %q", what, got.Format(time.RFC3339Nano), want)
	}
}

// wantRefusals checks that each text is refused with the cause that it is listed under.
func wantRefusals(t *testing.T, textsByCause map[string][]string, read func(string) error) {
	t.Helper()
	for cause, texts := range textsByCause {
		for _, text := range texts {
			if err := read(text); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: got error %v, want one with %q", text, err, cause)
			}
		}
	}
}

func addSeeds(f *testing.F, table map[string][]string) {
	for _, texts := range table {
		for _, text := range texts {
			f.Add(text)
		}
	}
}
