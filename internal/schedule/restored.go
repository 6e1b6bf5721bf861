package schedule

import (
	"context"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/calendar"
)

// SkipPastDue passes over every due time up to now, after the store was put back from a backup: its runs may have been made.
func (b *Book) SkipPastDue(ctx context.Context) (skipped []*Schedule, err error) {
	all, err := b.In(ctx, b.jobs.Policy.Names())
	now := b.jobs.Now()
	for _, s := range all {
		if s.State != Active || now.Before(s.Next(s.Cursor, 1)[0]) {
			continue
		}
		first := s.Next(s.Cursor, 1)[0]
		runs := answer.Count(s.count(first, s.Cron.Prev(now, s.Zone.Location()), true), "run")
		s.Cursor = now
		s.remember(Result{Due: first, Words: "skipped " + runs + " after a restore"})
		s.report(now, "skipped", "Redis was restored from a backup, so Belay will not make up "+runs+" of "+s.What()+", the first due "+calendar.Format(first, s.Zone.Location())+".")
		if err := b.commit(ctx, s); err != nil {
			return skipped, err
		}
		skipped = append(skipped, s)
	}
	return skipped, err
}

// Overdue is how long the schedule that has waited longest for a worker has done so.
func (b *Book) Overdue(ctx context.Context) time.Duration {
	for _, first := range b.jobs.Store.Redis.ZRangeWithScores(ctx, dueKey, 0, 0).Val() {
		return max(b.jobs.Now().Sub(time.UnixMilli(int64(first.Score))), 0)
	}
	return 0
}
