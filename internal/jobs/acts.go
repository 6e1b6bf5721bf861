package jobs

// The transitions that record what a person did. They are pure, and never change a job's state.

import (
	"slices"
	"time"

	"example.com/belay/internal/policy"
)

func (j *Job) approve(now time.Time, by Actor, planHash string) error {
	if slices.Contains(j.approvers(), by.ID) {
		return policy.Refusef("You have already approved job %s.", j.ID)
	}
	if err := j.openToVotes(now, planHash); err != nil {
		return err
	}
	j.Approvals = append(j.Approvals, Act{By: by, At: now})
	switch {
	case j.Needs.OnlyConfirmation:
		j.acted(now, by, "confirmed", j.Doubt)
	case j.AskedBy(by.ID):
		j.acted(now, by, "self_approved", "they approved their own request, as self_approve allows")
	default:
		j.acted(now, by, "approved", "")
	}
	return nil
}

func (j *Job) approvers() []string {
	users := make([]string, len(j.Approvals))
	for i, approval := range j.Approvals {
		users[i] = approval.By.ID
	}
	return users
}

func (j *Job) reject(now time.Time, by Actor, planHash, reason string) error {
	if err := j.openToVotes(now, planHash); err != nil {
		return err
	}
	j.Rejection = &Act{By: by, At: now, Note: reason}
	j.acted(now, by, "voted_against", reason)
	return nil
}

func (j *Job) stalePlan() error {
	return policy.Refusef("The plan of job %s has changed since you saw it. Read the new one, then decide.", j.ID)
}

func (j *Job) openToVotes(now time.Time, planHash string) error {
	switch {
	case j.State.Final() || j.Rejection != nil || j.Cancel != nil:
		return j.tooLate()
	case j.Plan == nil || planHash != j.Plan.Hash():
		return j.stalePlan()
	case j.State != AwaitingApproval || j.approved():
		return policy.Refusef("Job %s already has the approvals it needs. To stop it, cancel it.", j.ID)
	case !now.Before(j.ExpiresAt) && !j.Restores():
		return policy.Refusef("The time to approve job %s has run out.", j.ID)
	}
	return nil
}

func (j *Job) cancel(now time.Time, by Actor, note string) error {
	switch {
	case j.State == NeedsAttention:
		return policy.Refusef("Job %s has stopped already, with its outcome unknown. Look at the cloud, then use job resolve.", j.ID)
	case j.State.Final() || j.Rejection != nil || j.Cancel != nil:
		return j.tooLate()
	}
	j.Cancel = &Act{By: by, At: now, Note: note}
	j.acted(now, by, "cancel_requested", note)
	return nil
}

// supersede cancels a job that holds a lock, unless it has a call in flight.
func (j *Job) supersede(now time.Time, by *Job) error {
	if j.State == Running && j.callInFlight(now) {
		return policy.Refusef("Job %s has a call in flight.", j.ID)
	}
	return j.cancel(now, by.Requester, "superseded by job "+by.ID)
}

func (j *Job) resolve(now time.Time, by Actor, found State, note string) error {
	switch {
	case j.State != NeedsAttention:
		return policy.Refusef("Job %s is %s. Only one that needs attention can be resolved.", j.ID, j.State.Words())
	case j.Resolution != nil:
		return policy.Refusef("%s has already resolved job %s.", j.Resolution.By, j.ID)
	}
	j.Resolution = &Resolution{Act: Act{By: by, At: now, Note: note}, Found: found}
	j.acted(now, by, "resolved", string(found)+": "+note)
	return nil
}

func (j *Job) tooLate() error {
	if j.State.Final() {
		return policy.Refusef("Job %s has already ended: %s.", j.ID, j.State)
	}
	return policy.Refusef("Job %s is already stopping.", j.ID)
}

func (j *Job) acted(now time.Time, by Actor, event, detail string) {
	j.Due = now
	j.record(now, by, event, detail)
}
