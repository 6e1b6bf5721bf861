package schedule

// What people do to schedules.

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/audit"
	"example.com/belay/internal/jobs"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// maxPerEnvironment bounds the work of a list.
const maxPerEnvironment = 200

// Add stores a schedule. One for a change waits for the approval that its OpenJob collects.
// The request's Requester is whoever adds it, and owns it unless owner is given.
func (b *Book) Add(ctx context.Context, d Definition, owner policy.MemberID) (s *Schedule, err error) {
	by, now := d.Request.Requester, b.jobs.Now()
	err = b.jobs.Guard(ctx, by, "schedule add "+string(d.Name), func(refusal *audit.Entry) error {
		env, err := b.jobs.Authorise(ctx, by, d.Request.Env, policy.Operator, refusal)
		if err != nil {
			return err
		}
		d.Request.Env = env.Name
		s = &Schedule{Definition: d, AddedBy: by, AddedAt: now, State: Active, Cursor: now}
		if owner != "" && string(owner) != by.ID {
			s.Request.Requester = jobs.Actor{ID: string(owner), Channel: by.Channel}
		}
		if err := cmp.Or(b.mayOwn(ctx, s), b.hasRoomFor(ctx, s)); err != nil {
			return err
		}
		s.record(now, by, "added", s.When()+", owned by "+s.Request.Requester.String())
		if b.reads(s) {
			return b.commit(ctx, s)
		}
		mandate := d.Request
		mandate.Mandate, s.State = &jobs.Mandate{Schedule: string(s.Name), When: s.When()}, Pending
		return b.refuseIfOvertaken(s, b.launch(ctx, s, mandate, func(string) {}))
	})
	return s, err
}

func (b *Book) reads(s *Schedule) bool {
	_, verb, _ := b.jobs.Catalogue.Find(s.Request.Call.Kind, s.Request.Call.Verb)
	return verb.Read != nil
}

func (b *Book) mayOwn(ctx context.Context, s *Schedule) error {
	env, err := b.environment(ctx, s)
	if err != nil {
		return err
	}
	if !s.belongsTo(env, s.AddedBy) {
		return policy.Refusef("Only an admin of %s can give a schedule to someone else, or to a group that they are not in.", env.Name)
	}
	if err := b.ownerMay(ctx, s); err != nil && s.Request.Requester.ID != s.AddedBy.ID {
		return policy.Refusef("%s could not run it: a person needs the role for its command, and a group needs it for every member.", s.Request.Requester)
	} else if err != nil {
		return err
	}
	return nil
}

func (b *Book) environment(ctx context.Context, s *Schedule) (policy.Environment, error) {
	return b.jobs.PolicyFor(ctx, s.Request.Requester).Find(s.Request.Env)
}

// ownerMay refuses a command that the owner could not give.
func (b *Book) ownerMay(ctx context.Context, s *Schedule) error {
	env, err := b.environment(ctx, s)
	if err != nil {
		return err
	}
	kind, verb, _ := b.jobs.Catalogue.Find(s.Request.Call.Kind, s.Request.Call.Verb)
	_, err = b.jobs.Admit(ctx, s.Request.Requester)
	return cmp.Or(err, jobs.MayAsk(env, kind, verb, s.Request))
}

func (s *Schedule) owner() []policy.MemberID {
	return []policy.MemberID{policy.MemberID(s.Request.Requester.ID)}
}

func (s *Schedule) belongsTo(env policy.Environment, by jobs.Actor) bool {
	return env.Includes(s.owner(), by.ID) || env.Grants(by.ID, policy.Admin)
}

func (b *Book) hasRoomFor(ctx context.Context, s *Schedule) error {
	names, err := b.jobs.Store.Redis.SMembers(ctx, listKey(s.Request.Env)).Result()
	switch {
	case slices.Contains(names, string(s.Name)):
		return policy.Refusef("%s already has a schedule called %s. To change it, remove it and add it again.", s.Request.Env, s.Name)
	case len(names) >= maxPerEnvironment:
		return policy.Refusef("%s is at its limit of %d schedules.", s.Request.Env, maxPerEnvironment)
	}
	return err
}

// commit stores what a person did.
func (b *Book) commit(ctx context.Context, s *Schedule) error {
	write, err := b.put(s)
	if err != nil {
		return err
	}
	return b.jobs.Commit(ctx, "the schedule "+string(s.Name), "schedule list", write, s.entries...)
}

func (b *Book) refuseIfOvertaken(s *Schedule, err error) error {
	if err != nil && unlessOvertaken(err) == nil {
		return policy.Refusef("Something else changed the schedule %s at the same moment. See schedule list, then try again.", s.Name)
	}
	return err
}

// List returns the schedules that a person may view from a channel, by name.
func (b *Book) List(ctx context.Context, by jobs.Actor, envName string) (all []*Schedule, err error) {
	err = b.jobs.Guard(ctx, by, "schedule list", func(refusal *audit.Entry) error {
		envs, err := b.jobs.Viewable(ctx, by, envName, refusal)
		if err == nil {
			all, err = b.In(ctx, envs.Names())
		}
		return err
	})
	return all, err
}

// In returns the schedules of some environments, by name. It authorises nothing.
func (b *Book) In(ctx context.Context, envs []string) (all []*Schedule, err error) {
	for _, env := range envs {
		its, err := b.all(ctx, env)
		if err != nil {
			return nil, err
		}
		all = append(all, its...)
	}
	slices.SortFunc(all, func(a, b *Schedule) int { return cmp.Compare(a.id(), b.id()) })
	return all, nil
}

// A Ref names a schedule, and its environment if the channel has several.
type Ref struct {
	Name Name
	Env  string
}

// Show returns a schedule.
func (b *Book) Show(ctx context.Context, by jobs.Actor, ref Ref) (found *Schedule, err error) {
	err = b.with(ctx, by, "show", ref, func(s *Schedule) error {
		found = s
		return nil
	})
	return found, err
}

// Pause stops a schedule from making runs. One that is under way goes on.
func (b *Book) Pause(ctx context.Context, by jobs.Actor, ref Ref, reason string) error {
	return b.with(ctx, by, "pause", ref, func(s *Schedule) error {
		if s.State != Active {
			return policy.Refusef("The schedule %s is %s.", s.Name, s.State)
		}
		s.State, s.PausedBy = Paused, answer.Row{Details: []string{by.String(), reason}}.Line()
		s.record(b.jobs.Now(), by, "paused", reason)
		return b.commit(ctx, s)
	})
}

// Resume makes runs from now on. Those of the pause are not made up.
func (b *Book) Resume(ctx context.Context, by jobs.Actor, ref Ref) (resumed *Schedule, err error) {
	err = b.with(ctx, by, "resume", ref, func(s *Schedule) error {
		if s.State != Paused {
			return policy.Refusef("The schedule %s is %s, not paused.", s.Name, s.State)
		}
		s.State, s.PausedBy, s.Failures, s.Cursor, resumed = Active, "", 0, b.jobs.Now(), s
		s.record(b.jobs.Now(), by, "resumed", "")
		return b.commit(ctx, s)
	})
	return resumed, err
}

// RunNow makes one run outside the schedule's times, and returns its job's id, or "" for a read.
func (b *Book) RunNow(ctx context.Context, by jobs.Actor, ref Ref, trigger string) (jobID string, err error) {
	err = b.with(ctx, by, "run", ref, func(s *Schedule) error {
		if _, err := b.jobs.Authorise(ctx, by, s.Request.Env, policy.Operator, new(audit.Entry)); err != nil {
			return err
		}
		if err := b.settle(ctx, s); err != nil {
			return err
		}
		switch {
		case s.State == Pending:
			return policy.Refusef("The schedule %s is not approved yet.", s.Name)
		case s.OpenJob != "":
			return policy.Refusef("The last run of %s, job %s, has not ended.", s.Name, s.OpenJob)
		}
		s.record(b.jobs.Now(), by, "run_by_hand", "")
		err := b.run(ctx, s, b.jobs.Now(), trigger, by.ID)
		jobID = s.OpenJob
		return b.refuseIfOvertaken(s, err)
	})
	return jobID, err
}

// Remove deletes a schedule. A run that is under way goes on, and the second half of a timed one still comes.
func (b *Book) Remove(ctx context.Context, by jobs.Actor, ref Ref, reason string) error {
	var mandate string
	err := b.with(ctx, by, "remove", ref, func(s *Schedule) error {
		if s.Standing.ByConfig {
			return policy.Refusef("The schedule %s is in Belay's config. Take it out there, or pause it.", s.Name)
		}
		if s.State == Pending {
			mandate = s.OpenJob
		}
		s.record(b.jobs.Now(), by, "removed", reason)
		return b.jobs.Commit(ctx, "the schedule "+string(s.Name), "schedule list", b.erase(s.Request.Env, s.Name, s.version), s.entries...)
	})
	if err == nil && mandate != "" {
		_ = b.jobs.Cancel(ctx, by, jobs.Ref{ID: mandate}, "its schedule was removed") // left alone, it approves nothing and expires
	}
	return err
}

// with guards a verb about one schedule. Every verb but show is for its owner or an admin.
func (b *Book) with(ctx context.Context, by jobs.Actor, verb string, ref Ref, act func(*Schedule) error) error {
	return b.jobs.Guard(ctx, by, "schedule "+verb+" "+string(ref.Name), func(refusal *audit.Entry) error {
		env, err := b.jobs.Authorise(ctx, by, ref.Env, policy.Viewer, refusal)
		if err != nil {
			return err
		}
		s, err := b.load(ctx, env.Name+"/"+string(ref.Name))
		switch {
		case errors.Is(err, store.ErrNotFound):
			names := b.jobs.Store.Redis.SMembers(ctx, listKey(env.Name)).Val() // only for the hint
			return policy.Refusef("%s has no schedule called %s.%s", env.Name, ref.Name, answer.DidYouMean(string(ref.Name), names))
		case store.Unreadable(err) && verb == "remove":
			s.Name, s.Request.Env = ref.Name, env.Name
		case store.Unreadable(err):
			return policy.Refusef("Belay will not use the record of this schedule. An admin can remove it. %v.", err)
		case err != nil:
			return err
		}
		if env, err = b.jobs.PolicyFor(ctx, by, s.Request.Requester.ID).Find(env.Name); err != nil {
			return err
		}
		if verb != "show" && !s.belongsTo(env, by) {
			return policy.Refusef("The schedule %s belongs to %s. Only they or an admin of %s can %s it.", s.Name, s.Request.Requester, env.Name, verb)
		}
		return act(s)
	})
}
