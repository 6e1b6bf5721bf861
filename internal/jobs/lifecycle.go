package jobs

// The transitions from a request to its first step, and those that end a job. They are pure:
// each takes the time and what was observed, changes the job, and sets when it is next due.

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
)

const nothingChanged = "Nothing was changed."

// react acts on what people and the clock have done, where that needs no word from the cloud.
// It reports whether it moved the job.
func (j *Job) react(now time.Time) bool {
	state := j.State
	switch {
	case state == NeedsAttention && j.Resolution != nil:
		j.finish(now, j.Resolution.Found, fmt.Sprintf("%s looked and found: %s (Belay did not read this back.)", j.Resolution.By, j.Resolution.Note))
	case state == NeedsAttention || state == Running || state.Final():
	case j.Rejection != nil:
		j.finish(now, Rejected, fmt.Sprintf("Rejected by %s. %s", j.Rejection.By, nothingChanged))
	case j.Cancel != nil:
		j.finish(now, Cancelled, j.cancelled()+" "+nothingChanged)
	case state == AwaitingApproval && j.approved():
		j.queue(now)
	case state == AwaitingApproval && !now.Before(j.ExpiresAt):
		j.finish(now, Expired, fmt.Sprintf("It was not approved within %s. %s", answer.Duration(j.Needs.ApprovalExpiry), nothingChanged))
	case state == Waiting && !now.Before(j.ExpiresAt):
		j.finish(now, Expired, fmt.Sprintf("It could not start within %s. %s", answer.Duration(j.Needs.StartWithin), nothingChanged))
	}
	return j.State != state
}

// planned takes a fresh plan: the first, or the one made again with the locks held.
// While another job is ahead for the target, a plan with nothing to change is not yet the answer.
func (j *Job) planned(now time.Time, plan cloud.Plan, needs policy.Decision, contested bool) {
	previous, held := j.Plan, j.locks()
	j.Plan, j.Needs, j.Behind = &plan, needs, ""
	unchanged := previous != nil && previous.Hash() == plan.Hash()
	if j.State != Running {
		j.recovered()
	}
	switch {
	case previous == nil:
		j.record(now, Actor{}, "planned", summary(plan))
	case !unchanged:
		j.Replaced, j.Approvals = previous, nil
		j.record(now, Actor{}, "plan_changed", summary(plan)+" (was "+summary(*previous)+"); any approval is void")
	}
	j.Approvals = slices.DeleteFunc(j.Approvals, func(a Act) bool { return !slices.Contains(needs.Approvers, a.By.ID) })

	switch {
	case len(plan.Steps) == 0 && !contested:
		j.Steps, j.Current = nil, 0
		j.finish(now, Succeeded, "There was nothing to change.")
	case !j.approved():
		j.Steps, j.Current, j.QueuedAt = nil, 0, time.Time{}
		j.Round, j.ExpiresAt = j.Round+1, now.Add(needs.ApprovalExpiry)
		j.enter(now, AwaitingApproval, "needs "+answer.Count(needs.Approvals, "approval"))
		j.Due = j.ExpiresAt
	case !slices.Equal(held, locksOf(plan)):
		j.queue(now)
	case j.State == Waiting || !unchanged:
		j.begin(now)
	default:
		j.Due = now
	}
}

// planFailed retries a plan that could not be made, or ends the job. Nothing has been sent yet.
func (j *Job) planFailed(now time.Time, err *cloud.Error) {
	j.FailedReads++
	if err.Class == cloud.Permanent || j.FailedReads >= maxAttempts {
		j.finish(now, Failed, err.Message+" "+nothingChanged)
		return
	}
	j.retryLater(now, err, j.FailedReads)
}

// refused ends a job whose plan the policy forbids.
func (j *Job) refused(now time.Time, plan cloud.Plan, refusal error) {
	j.Plan, j.Steps, j.Current = &plan, nil, 0
	j.record(now, j.Requester, "refused", refusal.Error())
	j.finish(now, Rejected, refusal.Error()+" "+nothingChanged)
}

func (j *Job) approved() bool { return len(j.Approvals) >= j.Needs.Approvals }

// queue joins the queues for the job's locks. Its time to start runs from the last approval, not from
// whenever a worker saw it, so that an outage cannot revive an old decision.
func (j *Job) queue(now time.Time) {
	cleared := j.CreatedAt
	if len(j.Approvals) > 0 {
		cleared = j.Approvals[len(j.Approvals)-1].At
	}
	j.Steps, j.Current = nil, 0
	j.QueuedAt, j.ExpiresAt = now, cleared.Add(j.Needs.StartWithin)
	j.enter(now, Waiting, "")
}

// blocked notes the job ahead. A job is woken when a lock is freed, so this poll is only a repair.
func (j *Job) blocked(now time.Time, ahead string) {
	j.Behind, j.Due = ahead, now.Add(lockPoll)
	if j.Supersede {
		j.Due = now.Add(minPoll) // to cancel the holder as soon as its call has landed
	}
}

func (j *Job) begin(now time.Time) {
	j.StartedAt, j.Steps = now, nil
	for _, step := range j.Plan.Steps {
		run := StepRun{Step: step}
		if slices.ContainsFunc(j.Inherited, func(done cloud.Step) bool { return done.Op == step.Op && bytes.Equal(done.Input, step.Input) }) {
			run.Progress = cloud.Progress{Phase: cloud.Done, Note: "Done by job " + j.RetryOf + "."}
		}
		j.Steps = append(j.Steps, run)
	}
	// The last step always runs, so that even a retry succeeds only on what it has read back.
	j.Steps[len(j.Steps)-1].Progress = cloud.Progress{}
	j.enter(now, Running, "")
	j.goToStep(now, 0)
}

func (j *Job) cancelled() string {
	if j.Cancel.Note == "" {
		return fmt.Sprintf("Cancelled by %s.", j.Cancel.By)
	}
	return fmt.Sprintf("Cancelled by %s (%s).", j.Cancel.By, j.Cancel.Note)
}

func (j *Job) enter(now time.Time, state State, detail string) {
	j.State, j.Due = state, now
	j.record(now, Actor{}, string(state), detail)
}

// finish ends the job, or with NeedsAttention parks it with its locks.
func (j *Job) finish(now time.Time, state State, outcome string) {
	j.recovered()
	j.enter(now, state, outcome)
	j.Outcome, j.FinishedAt, j.Behind, j.Due = outcome, now, "", time.Time{}
}

func (j *Job) retryLater(now time.Time, err *cloud.Error, attempt int) {
	j.Trouble, j.Due = err.Message, now.Add(backoff(j.ID, attempt, err.RetryAfter))
	if j.State == Running {
		if deadline := j.deadline(); deadline.After(now) && deadline.Before(j.Due) {
			j.Due = deadline
		}
	}
}

func (j *Job) recovered() { j.FailedReads, j.Trouble = 0, "" }
