package calendar

import (
	"testing"
)

var (
	weekend = Span{From: "0 16 * * fri", Until: "0 8 * * mon", Zone: "Europe/Berlin"}
	nightly = Span{From: "0 2 * * *", Until: "0 3 * * *", Zone: "Europe/Berlin"}
)

func TestSpanAt(t *testing.T) {
	for _, tc := range []struct {
		name    string
		span    Span
		at, end string
	}{
		{"before it opens", weekend, "2027-01-08T15:59:59+01:00", ""},
		{"as it opens", weekend, "2027-01-08T16:00+01:00", "2027-01-11T08:00+01:00"},
		{"before it closes", weekend, "2027-01-11T07:59:59+01:00", "2027-01-11T08:00+01:00"},
		{"as it closes", weekend, "2027-01-11T08:00+01:00", ""},
		{"over a clock change", weekend, "2027-03-27T12:00+01:00", "2027-03-29T08:00+02:00"},
		{"skipped whole", nightly, "2027-03-28T03:00+02:00", ""},
		{"in the repeated hour", nightly, "2027-10-31T02:30+01:00", "2027-10-31T03:00+01:00"},
		{"only the gap skipped", Span{From: "0 3 * * *", Until: "0 2 * * *", Zone: "Europe/Berlin"}, "2027-03-28T03:00+02:00", "2027-03-29T02:00+02:00"},
		{"over new year", Span{From: "0 0 20 dec *", Until: "0 0 4 jan *"}, "2027-01-01T00:00Z", "2027-01-04T00:00Z"},
		{"not set", Span{}, "2027-01-01T00:00Z", ""},
	} {
		end, open := tc.span.At(at(tc.at))
		wantTime(t, tc.name, end, tc.end)
		if open != (tc.end != "") {
			t.Errorf("%s: open is %t", tc.name, open)
		}
	}
}

func TestSpanNext(t *testing.T) {
	for _, tc := range []struct {
		name              string
		span              Span
		after, start, end string
	}{
		{"closed", weekend, "2027-01-06T00:00Z", "2027-01-08T16:00+01:00", "2027-01-11T08:00+01:00"},
		{"open", weekend, "2027-01-08T16:00+01:00", "2027-01-15T16:00+01:00", "2027-01-18T08:00+01:00"},
		{"skipped whole", nightly, "2027-03-27T12:00Z", "2027-03-29T02:00+02:00", "2027-03-29T03:00+02:00"},
		{"skipped in part", Span{From: nightly.From, Until: nightly.Until, Zone: "Australia/Lord_Howe"}, "2027-10-02T00:00Z", "2027-10-03T02:30+11:00", "2027-10-03T03:00+11:00"},
		{"not set", Span{}, "2027-01-01T00:00Z", "", ""},
	} {
		start, end := tc.span.Next(at(tc.after))
		wantTime(t, tc.name+": start", start, tc.start)
		wantTime(t, tc.name+": end", end, tc.end)
	}
}

func TestSpanWords(t *testing.T) {
	if got, want := weekend.Words(), "opens at 16:00 on Friday and closes at 08:00 on Monday (Europe/Berlin)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
