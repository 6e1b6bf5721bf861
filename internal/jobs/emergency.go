package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// unreviewedKey holds an environment's emergency jobs that nobody has signed off, by age.
func unreviewedKey(env string) string { return store.Key("jobs", "unreviewed", env) }

// Glass is the record of an emergency, in which a job passes freezes, windows and approvals.
type Glass struct {
	Act
	// Void is set once it passes nothing: its giver lost the role, or pressed the button for a plan that has since changed.
	Void   bool `json:"void,omitempty"`
	Review *Act `json:"review,omitempty"`
}

// InEmergency reports whether the job passes freezes, windows and approvals.
func (j *Job) InEmergency() bool { return j.Glass != nil && !j.Glass.Void }

// Unreviewed reports whether an emergency still waits for a second person's sign-off.
func (j *Job) Unreviewed() bool { return j.Glass != nil && j.Glass.Review == nil }

// Blocked reports whether an emergency would let the job go on.
func (j *Job) Blocked() bool {
	return (j.State == AwaitingApproval || j.Held != "") && !j.State.Final() && !j.InEmergency() && j.Cancel == nil && j.Rejection == nil &&
		!j.Early && j.Mandate == nil && !j.Restores()
}

// BreakGlass lets a job that waits for approval or for a freeze go ahead with the plan that has that hash.
func (s *Service) BreakGlass(ctx context.Context, by Actor, ref Ref, planHash, reason string) error {
	return s.withJob(ctx, by, "job emergency", ref, func(job *Job, env policy.Environment) error {
		if err := mayBreakGlass(env, by, reason); err != nil {
			return err
		}
		return s.act(ctx, job, func(job *Job) error {
			switch {
			case job.State == AwaitingApproval && job.Early:
				return policy.Refusef("Job %s is not due until %s, and an emergency is now. Send the command again with --emergency.", job.ID, answer.ShortTime(job.At))
			case job.State == AwaitingApproval && job.Restores():
				return policy.Refusef("Job %s ends a timed change, and takes no emergency. Send %s with --emergency.", job.ID, job.Call.Command)
			case job.State == AwaitingApproval && job.Mandate != nil:
				return policy.Refusef("Job %s asks for the approval of a schedule, which no emergency gives.", job.ID)
			case !job.Blocked():
				return policy.Refusef("Job %s is %s, and no approval, freeze or window holds it up.", job.ID, job.State.Words())
			case planHash != "" && planHash != job.Plan.Hash():
				return job.stalePlan()
			}
			job.breakGlass(s.Now(), by, reason)
			return nil
		})
	})
}

func mayBreakGlass(env policy.Environment, by Actor, reason string) error {
	if err := env.Require(by.ID, policy.BreakGlass); err != nil || reason != "" {
		return err
	}
	return policy.Refusef("An emergency needs a reason, for whoever reviews it: add --reason to the command, or to job emergency.")
}

func (j *Job) breakGlass(now time.Time, by Actor, reason string) {
	j.Glass = &Glass{Act: Act{By: by, At: now, Note: reason}}
	j.acted(now, by, "emergency", reason)
	j.bulletins = append(j.bulletins, Bulletin{Doc: answer.Doc{
		Title:    fmt.Sprintf("🚨 Emergency in %s: %s", j.Env, j.Call.Command),
		Text:     []string{fmt.Sprintf("%s let job %s pass approvals, freezes and windows: “%s”", by, j.ID, reason), "It stays unreviewed until an approver or admin signs it off."},
		Commands: []string{"job review " + j.ID},
	}})
}

func (j *Job) voidGlass(now time.Time, why string) {
	if j.InEmergency() {
		j.Glass = &Glass{Act: j.Glass.Act, Void: true, Review: j.Glass.Review}
		j.record(now, Actor{}, "emergency_void", why)
	}
}

// Review records a second person's sign-off of an emergency.
func (s *Service) Review(ctx context.Context, by Actor, ref Ref, note string) error {
	return s.withJob(ctx, by, "job review", ref, func(job *Job, env policy.Environment) error {
		if !env.Grants(by.ID, policy.Admin) {
			if err := env.Require(by.ID, policy.Approver); err != nil {
				return err
			}
		}
		return s.act(ctx, job, func(job *Job) error { return job.review(s.Now(), by, note) })
	})
}

func (j *Job) review(now time.Time, by Actor, note string) error {
	switch {
	case j.Glass == nil:
		return policy.Refusef("Job %s was no emergency, so there is nothing to review.", j.ID)
	case j.Glass.Review != nil:
		return policy.Refusef("%s has already signed off job %s.", j.Glass.Review.By, j.ID)
	case by.ID == j.Glass.By.ID || j.AskedBy(by.ID):
		return policy.Refusef("An emergency is signed off by a second person, who had no part in it.")
	case !j.State.Final():
		return policy.Refusef("Job %s is still %s. Review it once it has ended.", j.ID, j.State.Words())
	}
	j.Glass.Review = &Act{By: by, At: now, Note: note}
	j.record(now, by, "reviewed", cmp.Or(note, "signed off"))
	return nil
}
