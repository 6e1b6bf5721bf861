package jobs

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/belay/internal/store"
)

const (
	sweepEvery = 250 * time.Millisecond
	sweepLimit = 200
	// overdueAfter is longer than a wake-up takes when all is well: up to a second of rounding, and two polls.
	overdueAfter = 1500 * time.Millisecond
)

// Moving each job's time forward keeps other workers' sweeps from enqueuing it too.
var sweepScript = redis.NewScript(`
local overdue = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, ARGV[3])
for _, id in ipairs(overdue) do redis.call('ZADD', KEYS[1], ARGV[2], id) end
return overdue`)

// Sweep enqueues a wake-up for each job that is overdue, and returns their ids.
// That repairs lost enqueues and dead workers, which asynq alone takes a minute or two to notice.
func (w *Worker) Sweep(ctx context.Context) ([]string, error) {
	now := w.Now()
	overdue, err := sweepScript.Run(ctx, w.Store.Redis, []string{dueKey}, store.Millis(now.Add(-overdueAfter)), store.Millis(now), sweepLimit).StringSlice()
	if err != nil {
		return nil, err
	}
	for _, id := range overdue {
		if err := w.queue.wakeIfDue(ctx, id); err != nil {
			return nil, err
		}
	}
	return overdue, nil
}
