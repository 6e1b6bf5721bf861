package calendar

import (
	"testing"
	"time"
)

var cronWords = map[string]string{
	"0 20 * * 1-5":          "at 20:00 on Monday to Friday",
	" 0  20\t* * MON-Fri ":  "at 20:00 on Monday to Friday",
	"0 8 * * 5-7":           "at 08:00 on Friday to Sunday",
	"0 8 * * fri-sun":       "at 08:00 on Friday to Sunday",
	"0 8 * * 7":             "at 08:00 on Sunday",
	"0 8 * * 0-7":           "at 08:00 every day",
	"0 8,20 ? * 0,saturday": "at 08:00 and 20:00 on Saturday and Sunday",
	"* * * * *":             "every minute",
	"*/15 * * * *":          "every 15 minutes",
	"*/25 * * * *":          "at minute 0, 25 and 50 of every hour",
	"5/20 * * * *":          "at minute 5, 25 and 45 of every hour",
	"*/15 9-17 * * 1-5":     "every 15 minutes from 09:00 to 17:45 on Monday to Friday",
	"0 9-17,22 * * *":       "every hour from 09:00 to 17:00 and at 22:00",
	"0 */2 * * *":           "every 2 hours from 00:00",
	"0 */5 * * *":           "at 00:00, 05:00, 10:00, 15:00 and 20:00 every day",
	"0 0 * JAN-mar *":       "at 00:00 every day in January to March",
	"0 0 29 2 *":            "at 00:00 on the 29th of February",
	"0 0 2,13,23 * *":       "at 00:00 on the 2nd, 13th and 23rd of every month",
	"0 0 13 6 5":            "at 00:00 on the 13th of June and also on Friday in June",
	"0 0 1-31 * 5":          "at 00:00 every day",
	"0 0 */15 * 1,3":        "at 00:00 on the 1st, 16th and 31st of every month if that is a Monday or Wednesday",
	"@hourly":               "every hour",
	"@Daily":                "at 00:00 every day",
	"@midnight":             "at 00:00 every day",
	"@weekly":               "at 00:00 on Sunday",
	"@monthly":              "at 00:00 on the 1st of every month",
	"@yearly":               "at 00:00 on the 1st of January",
}

var cronRefusals = map[string][]string{
	"fewer than five":    {"", "0 20 * *"},
	"none for seconds":   {"0 0 20 * * *"},
	"no fixed times":     {"@every 5m", "@every -5s"},
	"unknown shorthand":  {"@reboot", "@", "@daily 5"},
	"setting of its own": {"TZ=UTC", "TZ=", "CRON_TZ=UTC 0 0 * * *", "TZ=UTC\t0\t0\t*\t*\t*"},
	"never fires":        {"0 0 30 2 *", "0 0 31 apr,jun *"},
	"malformed":          {", * * * *", "1, * * * *", "*-5 * * * *", "1-2-3 * * * *", "*/ * * * *", "0 0 * * 5#2"},
	"not within":         {"60 * * * *", "0 24 * * *", "0 0 0 * *", "0 0 L * *", "0 0 * 13 *", "0 0 * * 8", "0 0 * * jan"},
	"runs backwards":     {"0 22-5 * * *", "0 0 * * fri-mon"},
	"needs a step":       {"*/0 * * * *", "*/90 * * * *", "1/99999999999999999999 * * * *"},
}

func TestCronWords(t *testing.T) {
	for text, want := range cronWords {
		var c Cron
		if err := c.UnmarshalText([]byte(text)); err != nil || c.Words() != want {
			t.Errorf("%q: got %q, %v; want %q", text, c.Words(), err, want)
		}
	}
}

func TestCronTidiesSpaces(t *testing.T) {
	var c Cron
	if err := c.UnmarshalText([]byte(" 0  20\t*\u00a0* 1-5\n")); err != nil || c != "0 20 * * 1-5" {
		t.Errorf("got %q, %v", c, err)
	}
}

func TestCronRefusals(t *testing.T) {
	wantRefusals(t, cronRefusals, func(text string) error { return new(Cron).UnmarshalText([]byte(text)) })
}

func FuzzCron(f *testing.F) {
	for text := range cronWords {
		f.Add(text)
	}
	addSeeds(f, cronRefusals)
	f.Fuzz(func(t *testing.T, text string) {
		var c Cron
		if c.UnmarshalText([]byte(text)) != nil {
			return
		}
		next, prev := c.Next(now, lordHowe), c.Prev(now, lordHowe)
		if !next.After(now) || prev.After(now) || !c.Prev(next.Add(-time.Second), lordHowe).Equal(prev) || c.Words() == string(c) {
			t.Errorf("%q (%s): runs at %s and %s", c, c.Words(), prev, next)
		}
	})
}
