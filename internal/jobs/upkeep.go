package jobs

// What keeps the store small and the trail honest, apart from any one job.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/audit"
	"example.com/belay/internal/metrics"
	"example.com/belay/internal/store"
)

const (
	upkeepEvery     = 10 * time.Second
	checkpointEvery = time.Hour
	expireLimit     = 500
)

var (
	// finishedKey holds "ENV ID" for each final job that may expire, by when it ended.
	finishedKey   = store.Key("finished")
	checkpointKey = store.Key("audit", "announced")
	configKey     = store.Key("audit", "config")
)

// Upkeep does one round of it.
func (w *Worker) Upkeep(ctx context.Context) error {
	return errors.Join(w.expire(ctx), w.checkpoint(ctx), w.noteConfig(ctx))
}

// expire deletes jobs that ended long ago. Their audit entries stay.
func (w *Worker) expire(ctx context.Context) error {
	old, err := w.Store.Due(ctx, finishedKey, w.Now().Add(-w.keepJobs), expireLimit)
	if err != nil || len(old) == 0 {
		return err
	}
	var write store.Write
	for _, member := range old {
		var env, id string
		_, _ = fmt.Sscan(member, &env, &id) // one that does not scan is only dropped
		write.Do("ZREM", finishedKey, member)
		if job, err := load(ctx, w.records, id); err == nil && job.expendable() {
			w.records.DeleteIn(&write, id)
			write.Do("ZREM", listKey(env, true), id)
			if job.Plan != nil {
				for _, lock := range locksOf(*job.Plan) {
					write.Do("SREM", shieldKey(lock), id)
				}
			}
			write.Do("ZADD", progressKey, "0", id) // so that delivery forgets its message
		} else if err != nil && !errors.Is(err, store.ErrNotFound) && !store.Unreadable(err) {
			return err
		}
	}
	return w.Store.Apply(ctx, write)
}

func (j *Job) expendable() bool { return j.State.Final() && !j.Unreviewed() }

// checkpoint puts the signed head of the chain where Redis's keeper cannot reach, if it has moved.
func (w *Worker) checkpoint(ctx context.Context) error {
	if wait, err := w.Store.Spend(ctx, store.Budget{Name: "checkpoint", Limit: 1, Window: checkpointEvery}, w.Now()); err != nil || wait > 0 {
		return err
	}
	head, err := w.Audit.Checkpoint(ctx)
	if broken, ok := errors.AsType[*audit.BrokenError](err); ok {
		w.alarm(ctx, "audit chain", "The audit chain does not verify: "+broken.Error()+".")
	}
	if err != nil || head.Seq == 0 || w.Store.Redis.Get(ctx, checkpointKey).Val() == fmt.Sprint(head.Seq) {
		return err
	}
	var write store.Write
	write.Do("SET", checkpointKey, fmt.Sprint(head.Seq))
	w.Announce(&write, Bulletin{Doc: answer.Doc{
		Title: fmt.Sprintf("Audit checkpoint at entry %d", head.Seq), Text: []string{head.String()},
		Footer: "Give it to belay audit verify --checkpoint, to find out whether the trail has since been cut short.",
	}})
	return w.Store.Apply(ctx, write)
}

// noteConfig audits a worker's config, once, if it differs from the last one noted.
func (w *Worker) noteConfig(ctx context.Context) error {
	if w.configNoted {
		return nil
	}
	last, err := w.Store.Redis.Get(ctx, configKey).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	if last != w.ConfigHash {
		write := store.Write{Guards: []store.Guard{{Read: store.Command{"GET", configKey}, Want: last}}}
		write.Do("SET", configKey, w.ConfigHash)
		err := w.Audit.Commit(ctx, write, audit.Entry{Time: w.Now(), Event: "config_loaded", Detail: "SHA-256 " + w.ConfigHash})
		if _, other := errors.AsType[*store.ConflictError](err); other {
			return nil // the next round looks again
		} else if err != nil {
			return err
		}
	}
	w.configNoted = true
	return nil
}

// Alarm tells people that something in the store failed its seal. It speaks of each thing once an hour.
func (d Deps) Alarm(ctx context.Context, what string) {
	d.alarm(ctx, what, what+" failed its MAC, and was not acted on. Someone has written to Redis, or a key was taken out of keys.")
}

func (d Deps) alarm(ctx context.Context, what, detail string) {
	if wait, _ := d.Store.Spend(ctx, store.Budget{Name: "alarm:" + what, Limit: 1, Window: time.Hour}, d.Now()); wait > 0 {
		return
	}
	metrics.Alerts.WithLabelValues(metrics.Alarm).Inc()
	d.Log.ErrorContext(ctx, "ALARM: "+detail, "alarm", "forged_record")
	var write store.Write
	d.Announce(&write, Bulletin{Doc: answer.Doc{Title: "🚨 Alarm: a stored record cannot be trusted", Text: []string{detail}, Commands: []string{"audit verify"}}})
	// If the chain itself is damaged, people must still hear.
	if d.Audit.Commit(ctx, write, audit.Entry{Time: d.Now(), Event: "alarm", Detail: detail}) != nil {
		_ = d.Store.Apply(ctx, write)
	}
}
