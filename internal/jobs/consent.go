package jobs

// The transitions that collect consent to a plan, and keep a job from starting. They are pure, like those of lifecycle.go.

import (
	"slices"
	"strings"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

// adopt takes a plan and what it needs, drops the consent that no longer counts, and reports whether the plan is the same as before.
func (j *Job) adopt(now time.Time, plan cloud.Plan, c clearance) (unchanged bool) {
	previous := j.Plan
	j.Plan, j.Needs, j.Doubt, j.Behind = &plan, c.needs, c.doubt, ""
	if j.State != Running {
		j.recovered()
	}
	if c.glassVoid {
		j.voidGlass(now, "whoever declared it no longer has the break_glass role")
	}
	remarks := strings.Join(slices.Concat(c.needs.Notes, c.needs.Warnings, []string{j.Drift()}), " ")
	switch {
	case previous == nil:
		j.record(now, Actor{}, "planned", strings.TrimSpace(summary(plan)+". "+remarks))
	case previous.Hash() != plan.Hash():
		j.Replaced, j.Approvals = previous, nil
		j.record(now, Actor{}, "plan_changed", strings.TrimSpace(summary(plan)+" (was "+summary(*previous)+"); any approval is void. "+remarks))
		if !j.Emergency { // the button was pressed for one plan, and the flag given for whatever it takes
			j.voidGlass(now, "the plan has changed")
		}
	default:
		unchanged = true
	}
	for _, approval := range j.Approvals {
		if !j.InEmergency() && !slices.Contains(c.needs.Approvers, approval.By.ID) {
			j.Approvals = slices.DeleteFunc(slices.Clone(j.Approvals), func(a Act) bool { return a.By.ID == approval.By.ID })
			j.record(now, Actor{}, "approval_void", approval.By.String()+" may no longer approve this")
		}
	}
	return unchanged
}

// ask begins a round of approvals, with no lock held.
func (j *Job) ask(now time.Time, hold string) {
	j.Steps, j.Current, j.QueuedAt, j.Held = nil, 0, time.Time{}, hold
	j.Round, j.AskedAt, j.ExpiresAt = j.Round+1, now, now.Add(j.Needs.ApprovalExpiry)
	if !j.At.IsZero() && !j.Restores() && j.startBy().Before(j.ExpiresAt) {
		j.ExpiresAt = j.startBy()
	}
	j.RemindAt = j.ExpiresAt.Add(-j.ExpiresAt.Sub(now) / 4)
	j.enter(now, AwaitingApproval, strings.TrimSpace("needs "+answer.Count(j.Needs.Approvals, "approval")+". "+j.Needs.Shortfall()))
	j.await(now)
}

// await sleeps until it is time to remind the approvers, which is with a quarter of the time left, and then until expiry.
func (j *Job) await(now time.Time) {
	switch j.Reminded = !now.Before(j.RemindAt); {
	case !j.Reminded:
		j.Due = j.RemindAt
	case j.Restores():
		j.Due = time.Time{}
	default:
		j.Due = j.ExpiresAt
	}
	if j.Early = now.Before(j.At); j.Early && j.At.Before(j.Due) {
		j.Due = j.At // from when it can become an emergency
	}
}

// approvedByNewcomer reports whether someone has approved who was no approver when the job last asked the policy.
func (j *Job) approvedByNewcomer() bool {
	return slices.ContainsFunc(j.approvers(), func(user string) bool { return !slices.Contains(j.Needs.Approvers, user) })
}

// hold keeps an approved job from starting. It gives up its locks meanwhile, so that it blocks no emergency.
func (j *Job) hold(now time.Time, why string) {
	j.Steps, j.Current, j.QueuedAt, j.Behind, j.ExpiresAt = nil, 0, time.Time{}, "", j.startBy()
	if j.State != Waiting || j.Held != why {
		j.Held = why
		j.enter(now, Waiting, why)
	}
	j.Due = now.Add(holdPoll)
}

func (j *Job) approved() bool { return j.InEmergency() || j.Missing() == 0 }

// Missing is the least number of approvals that the job still needs.
func (j *Job) Missing() int { return j.Needs.Missing(j.approvers()) }

// startBy counts from the last consent, not from whenever a worker saw it, so that an outage cannot revive an old decision.
// A deferred job's counts from its time.
func (j *Job) startBy() time.Time {
	if !j.At.IsZero() {
		return j.At.Add(j.Needs.StartWithin)
	}
	moments := []time.Time{j.CreatedAt}
	if j.Run != nil {
		moments[0] = j.Run.Due
	}
	for _, approval := range j.Approvals {
		moments = append(moments, approval.At)
	}
	if j.InEmergency() {
		moments = append(moments, j.Glass.At)
	}
	return slices.MaxFunc(moments, time.Time.Compare).Add(j.Needs.StartWithin)
}
