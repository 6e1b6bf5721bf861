package calendar

import (
	"testing"
	"time"
)

var lengthRefusals = map[string][]string{
	"needs a unit":       {"90", "1.5", "1h30"},
	"not a length":       {"", "h", "-2h", "1,5h", "1:30", "soon"},
	"unknown unit":       {"2 months", "1y", "500ms"},
	"less than a second": {"0s", "0h", "0.5s"},
	"too long":           {"99999w", "15000w 15000w", "99999999999999999999s"},
}

func TestLength(t *testing.T) {
	for want, texts := range map[time.Duration][]string{
		time.Second:         {"1s", "1 second"},
		90 * time.Minute:    {"90m", "1h30m", "1.5h", "90 min", " 1H 30M ", "1 hour and 30 minutes", "1 hr, 30 mins"},
		72 * time.Hour:      {"3d", "3 Days", "72 hours"},
		14 * 24 * time.Hour: {"2w", "1w7d"},
	} {
		for _, text := range texts {
			if got, err := Length(text); err != nil || got != want {
				t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestLengthRefusals(t *testing.T) {
	wantRefusals(t, lengthRefusals, func(text string) error {
		_, err := Length(text)
		return err
	})
}

func FuzzLength(f *testing.F) {
	f.Add("1.5h30m")
	addSeeds(f, lengthRefusals)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Length(text)
		if err != nil {
			return
		}
		if again, err := Length(got.String()); err != nil || again != got {
			t.Errorf("%q is %s, which reads back as %s, %v", text, got, again, err)
		}
	})
}
