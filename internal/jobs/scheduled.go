package jobs

// What jobs do for schedules: one job collects a schedule's approval, and each run is another.

import (
	"context"
	"errors"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/audit"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// A Mandate marks a job that changes nothing, and only collects the approval of a schedule for its command.
type Mandate struct {
	Schedule string `json:"schedule"`
	When     string `json:"when"` // in words
}

// A Standing approval is what a Mandate collected, or what the config gives a schedule that is written there.
type Standing struct {
	ByConfig  bool         `json:"by_config,omitempty"`
	Job       string       `json:"job,omitempty"`
	Target    cloud.Target `json:"target,omitzero"`
	Risk      cloud.Risk   `json:"risk,omitempty"`
	Approvals []Act        `json:"approvals,omitempty"`
}

// covers holds for the very resource that was approved, and never for what is destructive.
func (s Standing) covers(plan cloud.Plan) bool {
	return plan.Risk != cloud.Destructive && (s.ByConfig || (plan.Target == s.Target && !plan.Risk.Above(s.Risk)))
}

// A Run marks a job that a schedule made.
type Run struct {
	Schedule string    `json:"schedule"`
	Due      time.Time `json:"due"`
	Standing Standing  `json:"standing"`
	Owners   []string  `json:"owners,omitempty"`  // the users to tell
	Starter  string    `json:"starter,omitempty"` // the user who ran it by hand
}

func (j *Job) starter() string {
	if j.Run == nil {
		return ""
	}
	return j.Run.Starter
}

// AskedBy reports whether the job is a user's own request.
func (j *Job) AskedBy(user string) bool { return user == j.Requester.ID || user == j.starter() }

// Owners lists the users who must hear of the job.
func (j *Job) Owners() []string {
	if j.Run != nil {
		return j.Run.Owners
	}
	return []string{j.Requester.ID}
}

// quiet holds for a run that has nothing to show, and never had.
func (j *Job) quiet() bool {
	if j.Run == nil || j.Run.Starter != "" || j.Restores() {
		return false
	}
	idle := j.Plan != nil && len(j.Plan.Steps) == 0 && j.Replaced == nil
	return j.State == Planning || (idle && (j.State == Waiting || j.State == Succeeded))
}

// asMandate keeps of a plan what every run will share, at the highest risk that a run can have without asking.
func asMandate(plan cloud.Plan, request Request, verb cloud.Verb) cloud.Plan {
	risk, what := cloud.Disruptive, request.Mandate.When+": "+request.Call.Command
	if request.For > 0 {
		what += ", for " + answer.Duration(request.For)
	} else if verb.Risk == cloud.Routine {
		risk = cloud.Routine
	}
	mandate := cloud.Plan{Links: plan.Links, Facts: plan.Facts, Impact: []string{"This approves every run. One whose plan is destructive will ask each time."}}
	mandate.Target, mandate.Members, mandate.Risk, mandate.Harm = plan.Target, plan.Members, risk, plan.Harm
	mandate.Changes = []cloud.FieldChange{{Field: "schedule " + request.Mandate.Schedule, From: "none", To: what}}
	return mandate
}

// Standing returns the approval that a mandate has collected.
func (j *Job) Standing() Standing {
	return Standing{Job: j.ID, Target: j.Plan.Target, Risk: j.Plan.Risk, Approvals: j.Approvals}
}

// Launch stores a job in one write with what called for it. It authorises nothing, since the worker
// judges the job like any other. If a guard of with fails, the error is a *store.ConflictError.
func (s *Service) Launch(ctx context.Context, request Request, with func(jobID string) (store.Write, []audit.Entry, error)) (job *Job, replay bool, err error) {
	return s.createWith(ctx, &Job{Request: request}, with)
}

// Job reads a job, for those who made it. It authorises nothing.
func (s *Service) Job(ctx context.Context, id string) (*Job, error) { return load(ctx, s.records, id) }

// skip ends a run that must not start, which is not a failure of its schedule.
func (j *Job) skip(now time.Time, why string) {
	j.Steps, j.Current, j.Skipped = nil, 0, true
	j.finish(now, Cancelled, "Skipped: "+why+" "+nothingChanged)
}

// shieldKey holds the timed and emergency jobs that have run on a resource.
func shieldKey(lock string) string { return store.Key("shield", lock) }

// incidentLife is how long an emergency that nobody signs off keeps schedules away.
const incidentLife = 24 * time.Hour

func (j *Job) raisesShield() bool { return j.State == Running && (j.For > 0 || j.InEmergency()) }

func raiseShield(write *store.Write, locks []string, jobID string) {
	for _, lock := range locks {
		write.Do("SADD", shieldKey(lock), jobID)
	}
}

// shieldOver says whose timed or emergency change a plan would disturb, or returns "".
func (l ledger) shieldOver(ctx context.Context, own *Job, plan cloud.Plan) (string, error) {
	for _, lock := range locksOf(plan) {
		ids, err := l.Store.Redis.SMembers(ctx, shieldKey(lock)).Result()
		if err != nil {
			return "", err
		}
		for _, id := range ids {
			if id == own.ID {
				continue
			}
			if what, err := l.shielding(ctx, id); err != nil || what != "" {
				return plan.Target.String() + " is under " + what, err
			}
			l.Store.Redis.SRem(ctx, shieldKey(lock), id) // if this fails, the next run looks again
		}
	}
	return "", nil
}

func (l ledger) shielding(ctx context.Context, id string) (string, error) {
	job, err := load(ctx, l.records, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return "", nil
	case store.Unreadable(err):
		return "the change of job " + id + ", whose record cannot be read.", nil
	case err != nil:
		return "", err
	case job.Unreviewed() && (!job.State.Final() || l.Now().Sub(job.FinishedAt) < incidentLife):
		return "the emergency change of " + job.Glass.By.String() + ", job " + id + ", until that is signed off or a day old.", nil
	case !job.State.Final():
		return "the timed change of " + job.Requester.String() + ", job " + id + ".", nil
	}
	return "", nil
}

func (s Standing) forPolicy() *policy.Standing {
	standing := &policy.Standing{ByConfig: s.ByConfig}
	for _, approval := range s.Approvals {
		standing.Approvers = append(standing.Approvers, approval.By.ID)
	}
	return standing
}
