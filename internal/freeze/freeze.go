// Package freeze knows when no change may start.
package freeze

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/calendar"
	"example.com/belay/internal/store"
)

// Config is the part of an environment that says when.
type Config struct {
	Freezes []Recurring     `yaml:"freezes"`
	Windows []calendar.Span `yaml:"windows"`
	// DisruptiveOnlyInWindows holds disruptive and destructive changes outside them.
	DisruptiveOnlyInWindows bool `yaml:"disruptive_only_in_windows"`
}

// A Recurring freeze comes from the config.
type Recurring struct {
	Reason string        `yaml:"reason" required:""`
	Span   calendar.Span `yaml:",inline"`
}

// A Freeze stops the changes of one environment from starting.
type Freeze struct {
	Env    string    `json:"env"`
	Reason string    `json:"reason"`
	By     string    `json:"by,omitempty"` // empty for one from the config
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"` // zero: until someone ends it
}

// Covers reports whether the freeze is in force at a time.
func (f Freeze) Covers(t time.Time) bool {
	return f.Reason != "" && !t.Before(f.Since) && (f.Until.IsZero() || t.Before(f.Until))
}

func (f Freeze) String() string {
	by, until := "its config", "until an admin ends it"
	if f.By != "" {
		by = f.By
	}
	if !f.Until.IsZero() {
		until = "until " + answer.ShortTime(f.Until)
	}
	return fmt.Sprintf("%s is frozen by %s %s: %s", f.Env, by, until, answer.Sentence(f.Reason))
}

// A Board holds every environment's freezes: those of the config, and the one that an admin may have started.
type Board struct {
	records store.Records[Freeze]
	configs map[string]Config
}

// NewBoard takes each environment's config by its name.
func NewBoard(s *store.Store, configs map[string]Config) Board {
	return Board{records: store.NewRecords[Freeze](s, "freeze", 1), configs: configs}
}

// Started returns the freeze that an admin has in force, if there is one, and the version to replace.
// A record that cannot be trusted counts as a freeze.
func (b Board) Started(ctx context.Context, env string, now time.Time) (started *Freeze, version int, err error) {
	stored, version, err := b.records.Get(ctx, env)
	switch {
	case store.Unreadable(err):
		return &Freeze{Env: env, By: "Belay", Reason: "the record of its freeze cannot be trusted"}, version, nil
	case errors.Is(err, store.ErrNotFound):
		return nil, 0, nil
	case err != nil || !stored.Covers(latest(now, stored.Since)): // another machine's clock may be ahead
		return nil, version, err
	}
	return &stored, version, nil
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Set returns the write that replaces a version of the environment's freeze. The zero Freeze ends it.
func (b Board) Set(env string, version int, freeze Freeze) (store.Write, error) {
	return b.records.Put(env, version, freeze)
}

// InForce lists the freezes that stop changes now.
func (b Board) InForce(ctx context.Context, env string, now time.Time) (freezes []Freeze, err error) {
	started, _, err := b.Started(ctx, env, now)
	if started != nil {
		freezes = append(freezes, *started)
	}
	for _, recurring := range b.configs[env].Freezes {
		if until, open := recurring.Span.At(now); open {
			freezes = append(freezes, Freeze{Env: env, Reason: recurring.Reason, Until: until})
		}
	}
	return freezes, err
}

// Coming lists the next occurrence of each freeze in the config.
func (b Board) Coming(env string, now time.Time) (freezes []Freeze) {
	for _, recurring := range b.configs[env].Freezes {
		since, until := recurring.Span.Next(now)
		freezes = append(freezes, Freeze{Env: env, Reason: recurring.Reason, Since: since, Until: until})
	}
	return freezes
}
