package calendar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRunsInARow(t *testing.T) {
	for _, tc := range []struct {
		name string
		cron Cron
		loc  *time.Location
		runs string
	}{
		{"weekdays", "0 20 * * 1-5", berlin, "2027-01-08T20:00+01:00 2027-01-11T20:00+01:00"},
		{"either day", "0 0 13 * 5", time.UTC, "2027-01-08T00:00Z 2027-01-13T00:00Z 2027-01-15T00:00Z"},
		{"both days", "0 0 */2 * 5", time.UTC, "2027-01-01T00:00Z 2027-01-15T00:00Z"},
		{"leap day", "0 0 29 2 *", berlin, "2092-02-29T00:00+01:00 2096-02-29T00:00+01:00 2104-02-29T00:00+01:00"},
		{"longest gap", "0 0 29 2 */7", time.UTC, "2088-02-29T00:00Z 2128-02-29T00:00Z"},
		{"skipped", "30 2 * * *", berlin, "2027-03-27T02:30+01:00 2027-03-28T03:00+02:00 2027-03-29T02:30+02:00"},
		{"skipped", "30 2 * * *", newYork, "2027-03-13T02:30-05:00 2027-03-14T03:00-04:00 2027-03-15T02:30-04:00"},
		{"skipped", "15 2 * * *", lordHowe, "2027-10-02T02:15+10:30 2027-10-03T02:30+11:00 2027-10-04T02:15+11:00"},
		{"several skipped", "0,30 2,3 * * *", berlin, "2027-03-27T03:30+01:00 2027-03-28T03:00+02:00 2027-03-28T03:30+02:00"},
		{"repeated", "30 2 * * *", berlin, "2027-10-30T02:30+02:00 2027-10-31T02:30+02:00 2027-11-01T02:30+01:00"},
		{"repeated", "30 1 * * *", newYork, "2027-11-06T01:30-04:00 2027-11-07T01:30-04:00 2027-11-08T01:30-05:00"},
		{"repeated", "45 1 * * *", lordHowe, "2027-04-03T01:45+11:00 2027-04-04T01:45+11:00 2027-04-05T01:45+10:30"},
		{"stepped hours are fixed", "0 */2 * * *", berlin, "2027-10-31T02:00+02:00 2027-10-31T04:00+01:00"},
		{"rhythm in spring", "30 * * * *", berlin, "2027-03-28T01:30+01:00 2027-03-28T03:30+02:00"},
		{"rhythm in spring", "30 * * * *", newYork, "2027-03-14T01:30-05:00 2027-03-14T03:30-04:00"},
		{"rhythm in spring", "*/15 * * * *", lordHowe, "2027-10-03T01:45+10:30 2027-10-03T02:30+11:00"},
		{"rhythm in autumn", "30 * * * *", berlin, "2027-10-31T02:30+02:00 2027-10-31T02:30+01:00 2027-10-31T03:30+01:00"},
		{"rhythm in autumn", "@hourly", newYork, "2027-11-07T01:00-04:00 2027-11-07T01:00-05:00 2027-11-07T02:00-05:00"},
		{"rhythm in autumn", "*/15 * * * *", lordHowe, "2027-04-04T01:45+11:00 2027-04-04T01:30+10:30 2027-04-04T01:45+10:30"},
	} {
		t.Run(tc.name+" in "+tc.loc.String(), func(t *testing.T) {
			runs := strings.Fields(tc.runs)
			for i, later := range runs[1:] {
				earlier, justBefore := runs[i], at(later).Add(-time.Nanosecond)
				wantTime(t, "next from a run", tc.cron.Next(at(earlier), tc.loc), later)
				wantTime(t, "next from just before", tc.cron.Next(justBefore, tc.loc), later)
				wantTime(t, "prev at a run", tc.cron.Prev(at(later), tc.loc), later)
				wantTime(t, "prev from just before", tc.cron.Prev(justBefore, tc.loc), earlier)
			}
		})
	}
}

func TestAnInvalidCronHasNoRuns(t *testing.T) {
	for _, c := range []Cron{"", "TZ=", "0 0 30 2 *"} {
		wantTime(t, "next", c.Next(now, berlin), "")
		wantTime(t, "prev", c.Prev(now, berlin), "")
	}
}

// choice is the values of a cron field. None is a wildcard.
type choice []int

func (c choice) has(value int) bool { return len(c) == 0 || slices.Contains(c, value) }

func (c choice) String() string {
	if len(c) == 0 {
		return "*"
	}
	var values []string
	for _, value := range c {
		values = append(values, strconv.Itoa(value))
	}
	return strings.Join(values, ",")
}

type oracle struct{ minutes, hours, days, months, weekdays choice }

func (o oracle) matches(wall time.Time) bool {
	weekday := int(wall.Weekday())
	byDate, byWeekday := o.days.has(wall.Day()), o.weekdays.has(weekday) || o.weekdays.has(weekday+7)
	day := byDate && byWeekday
	if len(o.days) > 0 && len(o.weekdays) > 0 {
		day = byDate || byWeekday
	}
	return day && o.minutes.has(wall.Minute()) && o.hours.has(wall.Hour()) && o.months.has(int(wall.Month()))
}

// runs watches the clock minute by minute. A fixed time is due when the clock first reaches or passes it.
func (o oracle) runs(from, to time.Time, loc *time.Location) (runs []time.Time) {
	wall := func(t time.Time) time.Time {
		_, offset := t.In(loc).Zone()
		return t.UTC().Add(time.Duration(offset) * time.Second)
	}
	unseen := wall(from)
	for t := from; t.Before(to); t = t.Add(time.Minute) {
		due := false
		for ; !unseen.After(wall(t)); unseen = unseen.Add(time.Minute) {
			due = due || o.matches(unseen)
		}
		if len(o.hours) == 0 {
			due = o.matches(wall(t))
		}
		if due {
			runs = append(runs, t)
		}
	}
	return runs
}

func TestNextAndPrevAgreeWithWatchingTheClock(t *testing.T) {
	changes := []struct {
		zone Zone
		at   string
	}{
		{"Europe/Berlin", "2027-03-28T01:00Z"}, {"Europe/Berlin", "2027-10-31T01:00Z"},
		{"America/New_York", "2027-03-14T07:00Z"}, {"America/New_York", "2027-11-07T06:00Z"},
		{"Australia/Lord_Howe", "2027-04-03T15:00Z"}, {"Australia/Lord_Howe", "2027-10-02T15:30Z"},
		{"America/Santiago", "2024-04-07T03:00Z"}, {"America/Santiago", "2024-09-08T04:00Z"}, // at midnight
		{"America/St_Johns", "2010-11-07T02:31Z"}, // back across midnight
		{"Pacific/Apia", "2011-12-30T10:00Z"},     // a whole day skipped
		{"UTC", "2028-02-29T00:00Z"},
	}
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, low, high int) choice {
			if rapid.Bool().Draw(t, "any "+name) {
				return nil
			}
			return rapid.SliceOfN(rapid.IntRange(low, high), 1, 6).Draw(t, name)
		}
		o := oracle{draw("minute", 0, 59), draw("hour", 0, 23), draw("day", 1, 28), draw("month", 1, 12), draw("weekday", 0, 7)}
		c := Cron(fmt.Sprint(o.minutes, o.hours, o.days, o.months, o.weekdays))
		seconds := rapid.SliceOfN(rapid.IntRange(-7200, 7200), 3, 3).Draw(t, "seconds from the change")
		for _, change := range changes {
			loc, from, to := change.zone.Location(), at(change.at).Add(-50*time.Hour), at(change.at).Add(50*time.Hour)
			runs := o.runs(from, to, loc)
			for _, s := range seconds {
				start := at(change.at).Add(time.Duration(s) * time.Second)
				i, _ := slices.BinarySearchFunc(runs, start.Add(1), time.Time.Compare)
				if next := c.Next(start, loc); i < len(runs) && !next.Equal(runs[i]) || i == len(runs) && next.Before(to) {
					t.Fatalf("%q in %s: next after %s is not %s", c, loc, start, next)
				}
				if prev := c.Prev(start, loc); i > 0 && !prev.Equal(runs[i-1]) || i == 0 && !prev.Before(from) {
					t.Fatalf("%q in %s: prev at %s is not %s", c, loc, start, prev)
				}
			}
		}
	})
}

func BenchmarkNext(b *testing.B) {
	for _, c := range []Cron{"* * * * *", "0 20 * * 1-5", "0 0 29 2 *"} {
		b.Run(c.Words(), func(b *testing.B) {
			for b.Loop() {
				c.Next(at("2028-03-01T00:00Z"), berlin)
			}
		})
	}
}
