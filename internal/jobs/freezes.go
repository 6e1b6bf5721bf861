package jobs

import (
	"context"
	"errors"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/audit"
	"example.com/belay/internal/freeze"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// StartFreeze stops an environment's changes from starting, until a time or, if that is zero, until EndFreeze.
// It replaces any freeze that an admin has in force.
func (s *Service) StartFreeze(ctx context.Context, by Actor, envName, reason string, until time.Time) (started freeze.Freeze, err error) {
	err = s.setFreeze(ctx, by, "freeze start", envName, reason, func(env string, _ *freeze.Freeze) (freeze.Freeze, error) {
		started = freeze.Freeze{Env: env, Reason: reason, By: by.String(), Since: s.Now(), Until: until}
		return started, nil
	})
	return started, err
}

// EndFreeze ends the freeze that an admin has in force, and returns those of the config that still are.
func (s *Service) EndFreeze(ctx context.Context, by Actor, envName, reason string) (ended freeze.Freeze, remaining []freeze.Freeze, err error) {
	err = s.setFreeze(ctx, by, "freeze end", envName, reason, func(env string, current *freeze.Freeze) (freeze.Freeze, error) {
		all, err := s.Freezes.InForce(ctx, env, s.Now())
		switch {
		case err != nil:
		case current != nil:
			ended, remaining = *current, all[min(1, len(all)):]
		case len(all) > 0:
			err = policy.Refusef("%s Only a change to the config ends that one; --emergency passes it.", all[0])
		default:
			err = policy.Refusef("%s is not frozen.", env)
		}
		return freeze.Freeze{}, err
	})
	return ended, remaining, err
}

func (s *Service) setFreeze(ctx context.Context, by Actor, command, envName, reason string, next func(env string, current *freeze.Freeze) (freeze.Freeze, error)) error {
	return s.Guard(ctx, by, command, func(refusal *audit.Entry) error {
		env, err := s.Authorise(ctx, by, envName, policy.Admin, refusal)
		if err != nil {
			return err
		}
		current, version, err := s.Freezes.Started(ctx, env.Name, s.Now())
		if err != nil {
			return err
		}
		set, err := next(env.Name, current)
		if err != nil {
			return err
		}
		write, err := s.Freezes.Set(env.Name, version, set)
		if err != nil {
			return err
		}

		entry := *refusal
		entry.Time, entry.Reason, entry.Event, entry.Detail = s.Now(), reason, "freeze_started", set.String()
		doc := answer.Doc{Title: "🧊 Freeze in " + env.Name, Text: []string{entry.Detail, "No change starts meanwhile. Those that are running finish."}}
		if set.Reason == "" {
			entry.Event, entry.Detail = "freeze_ended", by.String()+" ended the freeze of "+env.Name+", which was for: "+answer.Sentence(current.Reason)
			doc = answer.Doc{Title: "Freeze ended in " + env.Name, Text: []string{entry.Detail}}
		}
		s.Announce(&write, Bulletin{Doc: doc}, Bulletin{Doc: doc, Channel: s.homeChannel(by, env.Name)})
		return s.Commit(ctx, "the freeze of "+env.Name, "freeze list", write, entry)
	})
}

// homeChannel is where the people of an environment hear of what someone did.
func (s *Service) homeChannel(by Actor, envName string) string {
	if env, _ := s.Policy.Find(envName); by.Terminal {
		return string(env.Channels[0])
	}
	return by.Channel
}

// Commit stores a person's change to something other than a job. lookUp is the command that shows whether an unconfirmed one was made.
func (s *Service) Commit(ctx context.Context, what, lookUp string, write store.Write, entries ...audit.Entry) error {
	err := s.Audit.Commit(ctx, write, entries...)
	if _, overtaken := errors.AsType[*store.ConflictError](err); overtaken {
		return policy.Refusef("Something else changed %s at the same moment. See %s, then try again.", what, lookUp)
	}
	if err != nil {
		return &UnconfirmedError{What: what, LookUp: lookUp, Cause: err}
	}
	return nil
}

// ListFreezes returns those in force in the environments that a person may view from a channel, and those to come.
func (s *Service) ListFreezes(ctx context.Context, by Actor, envName string) (inForce, coming []freeze.Freeze, err error) {
	err = s.Guard(ctx, by, "freeze list", func(refusal *audit.Entry) error {
		envs, err := s.Viewable(ctx, by, envName, refusal)
		for _, env := range envs {
			freezes, err := s.Freezes.InForce(ctx, env.Name, s.Now())
			if err != nil {
				return err
			}
			inForce, coming = append(inForce, freezes...), append(coming, s.Freezes.Coming(env.Name, s.Now())...)
		}
		return err
	})
	return inForce, coming, err
}
