package jobs

// What the policy, the directory and the calendar say of a plan. It reads no cloud, and changes no job.

import (
	"context"
	"slices"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
)

// fewApprovers is how many are looked up before they act, to learn whether a quorum can be reached at all.
const fewApprovers = 5

// A clearance is all that stands between a plan and its first step.
type clearance struct {
	needs policy.Decision
	// hold says why it may not start now, though approved.
	hold string
	// glassVoid is set if whoever declared the emergency has since lost the right to.
	glassVoid bool
	// contested is set if another job is ahead for the target.
	contested bool
}

// clear judges a plan for a job, and fails with a policy.Refusal or a policy.Undecided if the policy says no or cannot say.
// With final, it takes nobody's rights from a cache.
func (l ledger) clear(ctx context.Context, job *Job, plan cloud.Plan, final bool) (c clearance, err error) {
	maxPersonAge, maxGroupsAge := personAge, groupsAge
	if final {
		maxPersonAge, maxGroupsAge = 0, 0
	}
	rules := l.rostered(ctx, maxGroupsAge)
	barred := func(user string) (bool, error) {
		person, err := l.Directory.Person(ctx, user, maxPersonAge)
		if err != nil {
			err = policy.Undecided{Cause: err}
		}
		return person.Barred != "", err
	}

	request := job.forPolicy()
	if request.BreaksGlass != "" {
		if c.glassVoid, err = glassVoid(rules, request, barred); err != nil {
			return c, err
		}
		if c.glassVoid {
			request.BreaksGlass = ""
		}
	}
	if gone, err := barred(request.User); err != nil {
		return c, err
	} else if gone {
		return c, policy.Refusef("The account of the person who asked may no longer use Belay.")
	}
	if c.needs, err = rules.Decide(request, plan); err != nil || request.BreaksGlass != "" {
		return c, err
	}
	for _, user := range c.needs.Approvers {
		gave := slices.Contains(job.approvers(), user)
		if !gave && (final || c.needs.Approvals == 0 || len(c.needs.Approvers) > fewApprovers) {
			continue
		}
		if gone, err := barred(user); gone {
			c.needs = c.needs.Without(user)
		} else if err != nil && gave {
			return c, err
		}
	}
	c.hold, err = l.holdOn(ctx, job.Env)
	return c, err
}

func glassVoid(rules policy.Policy, request policy.Request, barred func(string) (bool, error)) (bool, error) {
	env, err := rules.Find(request.Env)
	if err != nil {
		return false, err
	}
	if !env.Grants(request.BreaksGlass, policy.BreakGlass) {
		return true, env.Undecided()
	}
	return barred(request.BreaksGlass)
}

func (l ledger) holdOn(ctx context.Context, env string) (string, error) {
	freezes, err := l.Freezes.InForce(ctx, env, l.Now())
	if err != nil || len(freezes) == 0 {
		return "", err
	}
	return freezes[0].String(), nil
}

func (j *Job) forPolicy() policy.Request {
	request := policy.Request{Env: j.Env, User: j.Requester.ID, Channel: j.Requester.Channel, Call: j.Call, Reason: j.Reason}
	if j.InEmergency() {
		request.BreaksGlass = j.Glass.By.ID
	}
	return request
}
