package jobs

// Notes carry what one job found to a later one, as from a drain to its resume. They are written in the job's own commit.

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/store"
)

// A note with no value is to be forgotten.
type note struct{ key, value string }

func noteKey(key string) string { return store.Key("note", key) }

func (j *Job) remember(run *StepRun) {
	for key, value := range run.Remember {
		j.notes = append(j.notes, note{key, value})
	}
}

func (j *Job) forget(run *StepRun) {
	for _, key := range run.Forget {
		j.notes = append(j.notes, note{key: key})
	}
}

func (l ledger) writeNotes(write *store.Write, notes []note) {
	for _, n := range notes {
		if key := noteKey(n.key); n.value == "" {
			write.Do("DEL", key)
		} else {
			write.Do("SET", key, string(l.Store.Keys.Seal(key, []byte(n.value))))
		}
	}
}

func (l ledger) recall(ctx context.Context, key string) (string, error) {
	sealed, err := l.Store.Redis.Get(ctx, noteKey(key)).Bytes()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	if err != nil {
		return "", &cloud.Error{Class: cloud.Transient, Message: "Belay could not read its store.", Cause: err}
	}
	value, err := l.Store.Unseal(ctx, noteKey(key), sealed)
	if err != nil {
		return "", &cloud.Error{Message: "Belay's note of an earlier job on this resource was altered.", Cause: err}
	}
	return string(value), nil
}

func (j *Job) seed() string { return cmp.Or(j.Seed, j.ID) }
