package jobs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/belay/internal/audit"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// Guard runs a call within the person's rate limit, and audits it if it is refused.
// The call adds to the entry what it learns, such as the environment.
func (s *Service) Guard(ctx context.Context, by Actor, command string, call func(refusal *audit.Entry) error) error {
	entry := audit.Entry{Event: "refused", Actor: by.ID, ActorName: by.Name, Channel: by.Channel, Command: command}
	wait, err := s.Store.Spend(ctx, store.Budget{Name: "commands:" + by.ID, Limit: s.commandsPerMinute, Window: time.Minute}, s.Now())
	if err != nil {
		return err
	}
	if wait == 0 {
		if _, err = s.Admit(ctx, by); err == nil {
			err = call(&entry)
		}
	} else {
		err = policy.Refusef("You have reached the limit of %d commands a minute. Try again in %d s.", s.commandsPerMinute, wait/time.Second+1)
		// One entry a minute records a flood without letting it fill the chain.
		if again, _ := s.Store.Spend(ctx, store.Budget{Name: "flood:" + by.ID, Limit: 1, Window: time.Minute}, s.Now()); again > 0 {
			return err
		}
	}

	if refusal, refused := errors.AsType[policy.Refusal](err); refused {
		entry.Time, entry.Outcome, entry.Detail = s.Now(), "refused", refusal.Error()
		if err := s.Audit.Commit(ctx, store.Write{}, entry); err != nil {
			s.Log.ErrorContext(ctx, "could not audit a refusal", "job", entry.Job, "actor", by.ID, "command", command, "detail", entry.Detail, "error", err)
		}
	}
	return err
}

// NoteRead audits a look from a terminal, which no chat service has a record of.
func (s *Service) NoteRead(ctx context.Context, by Actor, command string) error {
	return s.Audit.Commit(ctx, store.Write{}, audit.Entry{Time: s.Now(), Event: "read", Actor: by.ID, ActorName: by.Name, Channel: by.Channel, Command: command})
}

// Authorise returns the environment that a command means, if the person has a role in it.
func (s *Service) Authorise(ctx context.Context, by Actor, envName string, role policy.Role, refusal *audit.Entry) (policy.Environment, error) {
	env, err := s.PolicyFor(ctx, by).One(by.Channel, envName)
	if err != nil {
		return env, err
	}
	refusal.Env = env.Name
	return env, env.Require(by.ID, role)
}

// authorise returns a read or a change as it may run: with its environment, and the time of its window.
func (s *Service) authorise(ctx context.Context, request Request, refusal *audit.Entry) (Request, error) {
	env, err := s.PolicyFor(ctx, request.Requester).One(request.Requester.Channel, request.Env)
	if err != nil {
		return request, err
	}
	request.Env, refusal.Env, refusal.Reason = env.Name, env.Name, request.Reason
	kind, verb, _ := s.Catalogue.Find(request.Call.Kind, request.Call.Verb)
	if err := MayAsk(env, kind, verb, request); err != nil || !request.NextWindow {
		return request, err
	}
	if request.At = s.Freezes.NextWindow(env.Name, s.Now()); request.At.IsZero() {
		return request, policy.Refusef("%s has no maintenance windows in Belay's config. Give --at a time.", env.Name)
	}
	return request, nil
}

// MayAsk refuses a read or a change that may not even be planned.
func MayAsk(env policy.Environment, kind cloud.Kind, verb cloud.Verb, request Request) error {
	err := env.Require(request.Requester.ID, policy.Viewer)
	if verb.Plan != nil {
		err = mayRequest(env, request)
	}
	if _, configured := env.Scopes[kind.Provider]; err == nil && !configured {
		return policy.Refusef("%s has no %s section in Belay's config, so %s commands cannot run there.", env.Name, kind.Provider, kind.Name)
	}
	return err
}

func mayRequest(env policy.Environment, request Request) error {
	if request.Emergency && (request.NextWindow || !request.At.IsZero()) {
		return policy.Refusef("An emergency is now, so it takes no --at or --in.")
	}
	if request.Emergency {
		return mayBreakGlass(env, request.Requester, request.Reason)
	}
	return env.Require(request.Requester.ID, policy.Operator)
}

// A Ref names a job, and optionally the environment that the person believes it is in.
type Ref struct{ ID, Env string }

// withJob guards a call about one job, which the person must at least be allowed to view from where they are.
func (s *Service) withJob(ctx context.Context, by Actor, command string, ref Ref, call func(*Job, policy.Environment) error) error {
	id := ref.ID
	return s.Guard(ctx, by, command+" "+id, func(refusal *audit.Entry) error {
		job, err := load(ctx, s.records, id)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return policy.Refusef("There is no job %s. job list shows the recent ones.", id)
		case store.Unreadable(err):
			refusal.Job = id
			return policy.Refusef("Belay will not use the record of this job. %v.", err)
		case err != nil:
			return err
		}
		refusal.Env, refusal.Job, refusal.State = job.Env, job.ID, string(job.State)

		rules := s.PolicyFor(ctx, by, job.Requester.ID)
		env, err := rules.Find(s.governing(job))
		if !by.Clicked {
			env, err = rules.One(by.Channel, s.governing(job))
		}
		if err != nil {
			return err
		}
		if !env.Grants(by.ID, policy.Viewer) {
			if env.Undecided() != nil {
				return env.Require(by.ID, policy.Viewer)
			}
			return policy.Refusef("You have no role in %s. Whoever runs Belay can give one to your id, %s.", env.Name, by.ID)
		}
		if ref.Env != "" && !strings.EqualFold(ref.Env, env.Name) {
			return policy.Refusef("Job %s is in %s, not %s.", job.ID, env.Name, ref.Env)
		}
		return call(job, env)
	})
}

// governing names the job's environment or, if the config has lost that, one whose resources the job may have locked.
func (s *Service) governing(job *Job) string {
	if !slices.Contains(s.Policy.Names(), job.Env) && job.Plan != nil {
		for _, env := range s.Policy {
			if env.Covers(job.Plan.Target.Scope) {
				return env.Name
			}
		}
	}
	return job.Env
}

func ownerOrAdmin(job *Job, env policy.Environment, by Actor) error {
	if env.Includes([]policy.MemberID{policy.MemberID(job.Requester.ID)}, by.ID) || env.Grants(by.ID, policy.Admin) {
		return nil
	}
	return policy.Refusef("Job %s belongs to %s. Only they or an admin of %s can do that; an operator can send a new command, with --supersede to take over.",
		job.ID, job.Requester, env.Name)
}

// Viewable returns the environments of the channel, or the one named, that a person may view.
func (s *Service) Viewable(ctx context.Context, by Actor, envName string, refusal *audit.Entry) (policy.Policy, error) {
	here, err := s.PolicyFor(ctx, by).In(by.Channel, envName)
	if err != nil {
		return nil, err
	}
	first := here[0]
	here = slices.DeleteFunc(here, func(env policy.Environment) bool { return !env.Grants(by.ID, policy.Viewer) })
	if len(here) == 0 {
		refusal.Env = first.Name
		return nil, first.Require(by.ID, policy.Viewer)
	}
	return here, nil
}
