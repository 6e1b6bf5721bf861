package jobs

// What the policy, the directory and the calendar say of a plan. It reads no cloud, and changes no job.

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
)

// fewApprovers is how many are looked up before they act, to learn whether a quorum can be reached at all.
const fewApprovers = 5

// A clearance is all that stands between a plan and its first step.
type clearance struct {
	needs policy.Decision
	// doubt says why someone must confirm a plan that is not the one agreed.
	doubt string
	// hold says why it may not start now, though approved.
	hold string
	// glassVoid is set if whoever declared the emergency has since lost the right to.
	glassVoid bool
	// contested is set if another job is ahead for the target.
	contested bool
}

// A vetting looks people up for one clearance.
type vetting struct {
	Directory
	maxAge time.Duration
}

func (v vetting) barred(ctx context.Context, user string) (bool, error) {
	if isGroup(user) {
		return false, nil
	}
	person, err := v.Person(ctx, user, v.maxAge)
	if err != nil {
		return false, policy.Undecided{Cause: err}
	}
	return person.Barred != "", nil
}

// clear judges a plan for a job, and fails with a policy.Refusal or a policy.Undecided if the policy says no or cannot say.
// With final, it takes nobody's rights from a cache.
func (l ledger) clear(ctx context.Context, job *Job, plan cloud.Plan, final bool) (c clearance, err error) {
	people, maxGroupsAge := vetting{l.Directory, personAge}, groupsAge
	if final {
		people.maxAge, maxGroupsAge = 0, 0
	}
	rules := l.rostered(ctx, maxGroupsAge, job.Requester.ID)
	if job.Restores() {
		return l.clearRestoration(rules, job, plan)
	}

	request := job.forPolicy()
	if job.Run != nil && job.Run.Standing.covers(plan) {
		request.Standing = job.Run.Standing.forPolicy()
	}
	if c.glassVoid, err = people.glassVoid(ctx, rules, request); err != nil {
		return c, err
	} else if c.glassVoid {
		request.BreaksGlass = ""
	}
	if gone, err := people.barred(ctx, request.User); err != nil || gone {
		return c, cmp.Or(err, policy.Refusef("The account of the person who asked may no longer use Belay."))
	}
	if c.needs, err = rules.Decide(request, plan); err != nil || request.BreaksGlass != "" {
		return c, err
	}
	if c.doubt = job.doubtOf(plan, l.Now()); c.doubt != "" {
		c.needs = c.needs.Confirmed(job.Owners())
	}
	if c.needs, err = people.vet(ctx, c.needs, job.approvers(), final); err != nil || job.Mandate != nil {
		return c, err
	}
	return c, l.addHold(ctx, &c, job, plan)
}

// doubtOf holds a deferred job to the plan that people saw when they left it for the night.
func (j *Job) doubtOf(plan cloud.Plan, now time.Time) string {
	if !j.At.IsZero() && !now.Before(j.At) && j.Plan != nil && j.Plan.Hash() != plan.Hash() {
		return "The plan is no longer the one that was agreed for this time."
	}
	return j.Doubt
}

func (v vetting) glassVoid(ctx context.Context, rules policy.Policy, request policy.Request) (bool, error) {
	env, err := rules.Find(request.Env)
	if err != nil || request.BreaksGlass == "" {
		return false, err
	}
	if !env.Grants(request.BreaksGlass, policy.BreakGlass) {
		return true, env.Undecided()
	}
	return v.barred(ctx, request.BreaksGlass)
}

// vet takes barred accounts out of the approvers: those who have approved, and before that, all of a few.
func (v vetting) vet(ctx context.Context, needs policy.Decision, approved []string, final bool) (policy.Decision, error) {
	all := !final && needs.Approvals > 0 && len(needs.Approvers) <= fewApprovers
	for _, user := range needs.Approvers {
		gave := slices.Contains(approved, user)
		if !gave && !all {
			continue
		}
		if gone, err := v.barred(ctx, user); gone {
			needs = needs.Without(user)
		} else if err != nil && gave {
			return needs, err
		}
	}
	return needs, nil
}

// addHold asks the calendar. Of a job that is not due yet, it only warns.
func (l ledger) addHold(ctx context.Context, c *clearance, job *Job, plan cloud.Plan) (err error) {
	disrupts := plan.Risk != cloud.Routine
	if l.Now().Before(job.At) {
		hold, err := l.Freezes.Hold(ctx, job.Env, job.At, disrupts)
		if hold != "" {
			c.needs.Warnings = append(c.needs.Warnings, "As things stand, it could not start at that time. "+hold)
		}
		return err
	}
	if c.hold, err = l.Freezes.Hold(ctx, job.Env, l.Now(), disrupts); err == nil && c.hold == "" && job.Run != nil {
		c.hold, err = l.shieldOver(ctx, job, plan)
	}
	return err
}

func (j *Job) forPolicy() policy.Request {
	request := policy.Request{
		Env: j.Env, User: j.Requester.ID, Channel: j.Requester.Channel, Call: j.Call, Reason: j.Reason, Scheduled: j.Run != nil || j.Mandate != nil,
		Starter: j.starter(),
	}
	if j.InEmergency() {
		request.BreaksGlass = j.Glass.By.ID
	}
	return request
}
