package calendar

import (
	"strings"
	"testing"
	"time"
)

var futures = map[string][]string{
	"2027-01-09T02:00+01:00": {
		"2027-01-09 02:00", "2027-01-09T02:00", "2027-01-09 02:00:00", "2027-01-09T01:00:00Z", "2027-01-09T01:00:00.000Z",
		"2027-01-08T20:00:00-05:00", "2027-01-09 06:30 +0530", "2027-01-09 01:00 UTC", "fri 8pm america/new_york",
		"sat 2am", "saturday 02:00", "On SAT, at 2 A.M.", "2am sat", "9 jan 2027 02:00", "jan 9 2am",
		"Saturday, January 9th, 2027 at 2:00", "Sat 9 Jan 2027 02:00 Europe/Berlin",
	},
	"2027-01-07T21:30+01:00":    {"tomorrow 9:30pm", "thu 21:30"},
	"2027-01-06T23:00+01:00":    {"today 23:00", "23:00", "wed 11pm"},
	"2027-01-07T02:00+01:00":    {"02:00", "2am", "at 2 am"},
	"2027-01-07T12:00+01:00":    {"noon", "12pm", "tomorrow at noon"},
	"2027-01-07T00:00+01:00":    {"midnight", "12am"},
	"2027-01-13T15:00+01:00":    {"wed 15:00", "1w"},
	"2027-01-06T16:30+01:00":    {"in 90m", "90m", "In 1 hour 30 min"},
	"2027-01-06T15:00:01+01:00": {"15:00:01"},
	"2027-10-31T02:30+01:00":    {"2027-10-31T02:30:00+01:00"},
	"2027-11-01T09:00+01:00":    {"1 nov 9am"},
	"2028-01-06T15:00+01:00":    {"2028-01-06 15:00"},
}

var ambiguities = map[string][]string{
	"the day or the month": {"01/02/2027", "01/02/2027 02:00", "1.2.2027 2am", "1/2"},
	"an hour":              {"2", "sat 2", "jan 9 2", "2027-01-09 2", "1400"},
	"differently":          {"next sat", "next sat 2am", "last monday"},
	"is a Saturday":        {"fri 2027-01-09 02:00", "sun 9 jan 2027 2am"},
	"zone abbreviation":    {"sat 2am CET", "2027-01-09 02:00 est"},
	"the start or the end": {"sat midnight"},
	"two times":            {"sat 02:00-04:00"},
	"twice":                {"sat sun 2am", "2am 3am", "today 9 jan 2am", "2am utc +01:00"},
	"does not have":        {"2027-02-29 02:00", "2027-13-01 02:00", "31 apr 2am"},
	"that does not exist":  {"24:00", "13pm", "0am", "2:60"},
	"no day of the month":  {"jan 2am"},
	"no date or time":      {"", "at", "whenever"},
}

func TestFuture(t *testing.T) {
	for want, texts := range futures {
		for _, text := range texts {
			got, err := Future(text, now, berlin)
			if err != nil {
				t.Error(err)
			}
			wantTime(t, text, got, want)
		}
	}
}

func TestFutureWithoutAYearCrossesNewYear(t *testing.T) {
	got, err := Future("sat jan 9 2am", at("2026-12-24T12:00Z"), berlin)
	if err != nil {
		t.Fatal(err)
	}
	wantTime(t, "jan 9", got, "2027-01-09T02:00+01:00")
}

func TestFutureRefusals(t *testing.T) {
	read := func(text string) error {
		_, err := Future(text, now, berlin)
		return err
	}
	wantRefusals(t, ambiguities, read)
	wantRefusals(t, map[string][]string{
		"in the past":      {"today 15:00", "yesterday 2am", "2026-01-09 02:00", "jan 6 2am", "30 dec 2am"},
		"no time of day":   {"2027-01-09", "sat", "tomorrow", "9 jan"},
		"more than a year": {"2028-01-06 15:01", "53w"},
		"needs a unit":     {"in 90"},
	}, read)
}

func TestTimesThatAClockChangeSkipsOrRepeatsNeedAnOffset(t *testing.T) {
	for _, tc := range []struct {
		loc                              *time.Location
		day, clock, cause, before, after string
	}{
		{berlin, "2027-03-28", "02:30", "does not exist", "+01:00", "+02:00"},
		{berlin, "2027-10-31", "02:00", "happens twice", "+02:00", "+01:00"},
		{newYork, "2027-03-14", "02:00", "does not exist", "-05:00", "-04:00"},
		{newYork, "2027-11-07", "01:30", "happens twice", "-04:00", "-05:00"},
		{lordHowe, "2027-10-03", "02:15", "does not exist", "+10:30", "+11:00"},
		{lordHowe, "2027-04-04", "01:45", "happens twice", "+11:00", "+10:30"},
	} {
		wall := tc.day + "T" + tc.clock + ":00"
		eve, texts := at(wall+tc.before).Add(-6*time.Hour), []string{wall, tc.clock, "sun " + tc.clock}
		refusals := map[string][]string{tc.cause: texts, wall + tc.before + " or " + wall + tc.after: texts}
		wantRefusals(t, refusals, func(text string) error {
			_, err := Future(text, eve, tc.loc)
			return err
		})
		wantRefusals(t, refusals, func(text string) error {
			_, _, err := Range(text, eve.Add(12*time.Hour), tc.loc)
			return err
		})
	}
}

func TestRange(t *testing.T) {
	for want, texts := range map[string][]string{
		"2026-12-24T00:00+01:00 2026-12-25T00:00+01:00": {"2026-12-24", "24 dec", "dec 24 2026", "Thu, Dec 24th"},
		"2027-01-05T00:00+01:00 2027-01-06T00:00+01:00": {"yesterday", "tue"},
		"2027-01-06T00:00+01:00 2027-01-07T00:00+01:00": {"today", "wednesday", "6 jan"},
		"2026-12-31T00:00+01:00 2027-01-01T00:00+01:00": {"thursday"},
		"2026-11-01T00:00+01:00 2026-12-01T00:00+01:00": {"2026-11", "nov 2026", "November"},
		"2026-12-28T00:00+01:00 2027-01-04T00:00+01:00": {"last week", "Last  Week"},
		"2026-12-01T00:00+01:00 2027-01-01T00:00+01:00": {"last month"},
		"2026-03-29T00:00+01:00 2026-03-30T00:00+02:00": {"2026-03-29"},
		"2026-10-25T00:00+02:00 2026-10-26T00:00+01:00": {"25 oct"},
		"2027-01-06T13:00+01:00":                        {"2h", "2 hours ago", "1pm", "2027-01-06 13:00", "2027-01-06T12:00:00Z"},
		"2027-01-05T16:00+01:00":                        {"16:00", "yesterday 4pm"},
		"2026-12-30T15:00+01:00":                        {"7d", "7 days ago"},
		"2027-01-06T15:00+01:00":                        {"now", "15:00"},
	} {
		ends := strings.Fields(want)
		for _, text := range texts {
			start, end, err := Range(text, now, berlin)
			if err != nil {
				t.Error(err)
			}
			wantTime(t, text+": start", start, ends[0])
			wantTime(t, text+": end", end, ends[len(ends)-1])
		}
	}
}

func TestRangeOfADayWithoutAMidnight(t *testing.T) {
	start, end, err := Range("2024-09-08", now, santiago)
	if err != nil {
		t.Fatal(err)
	}
	wantTime(t, "start", start, "2024-09-08T01:00-03:00")
	wantTime(t, "end", end, "2024-09-09T00:00-03:00")
}

func TestRangeRefusals(t *testing.T) {
	wantRefusals(t, ambiguities, func(text string) error {
		_, _, err := Range(text, now, berlin)
		return err
	})
}

func FuzzDates(f *testing.F) {
	addSeeds(f, futures)
	addSeeds(f, ambiguities)
	f.Fuzz(func(t *testing.T, text string) {
		if start, end, err := Range(text, now, lordHowe); err == nil && end.Before(start) {
			t.Errorf("%q runs backwards, from %s to %s", text, start, end)
		}
		got, err := Future(text, now, lordHowe)
		if err != nil {
			return
		}
		if again, err := Future(got.Format(time.RFC3339Nano), now, newYork); err != nil || !again.Equal(got) {
			t.Errorf("%q is %s, which reads back as %s, %v", text, got, again, err)
		}
	})
}
