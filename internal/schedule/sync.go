package schedule

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"example.com/belay/internal/jobs"
	"example.com/belay/internal/store"
)

// Sync adds, changes and removes the schedules of the config. One that is unchanged keeps its place and its pause.
func (b *Book) Sync(ctx context.Context, configured []Definition) error {
	stored, err := b.In(ctx, b.jobs.Policy.Names())
	for _, s := range stored {
		if s.Standing.ByConfig && !slices.ContainsFunc(configured, func(d Definition) bool { return d.id() == s.id() }) {
			s.record(b.jobs.Now(), jobs.Actor{}, "removed", "it is no longer in the config")
			err = errors.Join(err, b.jobs.Audit.Commit(ctx, b.erase(s.Request.Env, s.Name, s.version), s.entries...))
		}
	}
	for _, d := range configured {
		err = errors.Join(err, b.sync(ctx, d))
	}
	return err
}

func (b *Book) sync(ctx context.Context, d Definition) error {
	old, err := b.load(ctx, d.id())
	if errors.Is(err, store.ErrUnknownFormat) || (old.Standing.ByConfig && same(old.Definition, d)) {
		return nil
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrForged) {
		return err
	}
	now := b.jobs.Now()
	s := &Schedule{Definition: d, AddedAt: now, Standing: jobs.Standing{ByConfig: true}, State: Active, Cursor: now, version: old.version}
	if old.Standing.ByConfig {
		s.State, s.PausedBy, s.OpenJob, s.History = old.State, old.PausedBy, old.OpenJob, old.History
	}
	s.record(now, jobs.Actor{}, "added", s.When()+", owned by "+s.Request.Requester.String()+", from the config")
	write, err := b.put(s)
	if err != nil {
		return err
	}
	return b.jobs.Audit.Commit(ctx, write, s.entries...)
}

func same(a, b Definition) bool {
	encodedA, _ := json.Marshal(a) // as they are stored
	encodedB, _ := json.Marshal(b)
	return bytes.Equal(encodedA, encodedB)
}
