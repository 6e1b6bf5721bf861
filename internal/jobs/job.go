// Package jobs takes a change from request to result. Service is the one door in, and authorises.
// Worker plans and applies. Both change a Job only through the pure transitions of acts.go,
// lifecycle.go and steps.go, and store it only through the ledger. Nothing here knows Slack or any provider.
package jobs

import (
	"slices"
	"strings"
	"time"

	"example.com/belay/internal/audit"
	"example.com/belay/internal/calendar"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
)

// State is where a job stands.
type State string

// The states.
const (
	Planning         State = "planning"
	AwaitingApproval State = "awaiting_approval"
	Waiting          State = "waiting" // for its time, its locks, or the end of a freeze
	Running          State = "running"
	NeedsAttention   State = "needs_attention" // the outcome is unknown, and a person must look
	Succeeded        State = "succeeded"
	Failed           State = "failed"
	Cancelled        State = "cancelled"
	Rejected         State = "rejected"
	Expired          State = "expired"
)

// Final reports whether a job can leave the state no more.
func (s State) Final() bool { return s == Succeeded || s.Retryable() }

// Retryable reports whether the state is final and short of the goal.
func (s State) Retryable() bool {
	return s == Failed || s == Cancelled || s == Rejected || s == Expired
}

// Words is the state as it reads in a sentence.
func (s State) Words() string {
	if s == NeedsAttention {
		return "in need of attention"
	}
	return strings.ReplaceAll(string(s), "_", " ")
}

// An Actor is a person, and where they acted.
type Actor struct {
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	Channel string `json:"channel,omitempty"`
	// TimeZone is the IANA name of the zone in which the person types dates. Empty means UTC.
	TimeZone string `json:"-"`
	// Clicked is set for a button. Buttons work wherever Belay had to post them; commands only in an environment's channels.
	Clicked bool `json:"-"`
	// Outsider is set if the request itself shows that it comes from another organisation.
	Outsider bool `json:"-"`
	// Terminal is set for someone at Belay's command line, whose Name is their account on that machine.
	Terminal bool `json:"terminal,omitempty"`
}

func (a Actor) String() string {
	switch {
	case a.Terminal:
		return a.Name + " at a terminal"
	case a.Name == "":
		return a.ID
	default:
		return "@" + a.Name
	}
}

// A Request asks for a verb to be run.
type Request struct {
	// Trigger is unique to one act of asking. The job's id derives from it, so a replay makes no second job.
	Trigger   string        `json:"trigger"`
	Requester Actor         `json:"requester"`
	ReplyTo   string        `json:"reply_to,omitempty"` // a secret address that reaches the requester
	Env       string        `json:"env"`                // may be empty in a new request, if the channel has only one
	Call      cloud.Call    `json:"call"`
	Reason    string        `json:"reason,omitempty"`
	Timeout   time.Duration `json:"timeout,omitempty"` // for all steps together; zero leaves each its own
	Supersede bool          `json:"supersede,omitempty"`
	Emergency bool          `json:"emergency,omitempty"`

	At         time.Time     `json:"at,omitzero"`         // when to start; zero is at once
	NextWindow bool          `json:"-"`                   // asks Submit to set At
	Zone       calendar.Zone `json:"zone,omitempty"`      // in which to show At
	For        time.Duration `json:"for,omitempty"`       // after which to undo it; zero is never
	FromForm   bool          `json:"from_form,omitempty"` // so nobody has seen it as a command
	Mandate    *Mandate      `json:"mandate,omitempty"`
	Run        *Run          `json:"run,omitempty"`
}

// An Act is something a person did to a job. The bot records acts, and only a worker decides what follows.
type Act struct {
	By   Actor     `json:"by"`
	At   time.Time `json:"at"`
	Note string    `json:"note,omitempty"`
}

// A Resolution is what a person found when Belay could not tell.
type Resolution struct {
	Act
	Found State `json:"found"`
}

// A Job is the stored truth about one change.
type Job struct {
	ID string `json:"id"`
	Request
	CreatedAt  time.Time     `json:"created_at"`
	RetryOf    string        `json:"retry_of,omitempty"`
	Seed       string        `json:"seed,omitempty"`      // of a retry: the first job's id
	Inherited  []cloud.Step  `json:"inherited,omitempty"` // steps that the retried job had finished
	Undoes     *Reversal     `json:"undoes,omitempty"`
	Earlier    cloud.Earlier `json:"earlier,omitzero"`      // sections that the retried jobs had worked on
	RestoredBy string        `json:"restored_by,omitempty"` // the second half of this timed change
	SharesEnd  string        `json:"shares_end,omitempty"`  // of a retry: the second half that was still to come, and takes it back too

	State     State     `json:"state"`
	ChangedAt time.Time `json:"changed_at,omitzero"` // when it entered that state
	Due       time.Time `json:"due,omitzero"`        // when a worker should next look; zero if only a person can move it

	Plan      *cloud.Plan     `json:"plan,omitempty"`
	Replaced  *cloud.Plan     `json:"replaced,omitempty"` // the plan that live state overtook
	Needs     policy.Decision `json:"needs,omitzero"`
	Doubt     string          `json:"doubt,omitempty"`   // why it asks, though it was agreed or needs no approval
	Round     int             `json:"round,omitempty"`   // how often it has asked for approval
	Early     bool            `json:"early,omitempty"`   // it asks for approval before it is due
	AskedAt   time.Time       `json:"asked_at,omitzero"` // in this round
	RemindAt  time.Time       `json:"remind_at,omitzero"`
	Reminded  bool            `json:"reminded,omitempty"`  // in this round
	ExpiresAt time.Time       `json:"expires_at,omitzero"` // ends the wait for approvals, and then the wait to start

	Approvals  []Act       `json:"approvals,omitempty"` // of the present plan
	Glass      *Glass      `json:"glass,omitempty"`
	Rejection  *Act        `json:"rejection,omitempty"`
	Cancel     *Act        `json:"cancel,omitempty"`
	Resolution *Resolution `json:"resolution,omitempty"`

	Held     string    `json:"held,omitempty"`     // why it may not start yet, even if approved
	QueuedAt time.Time `json:"queued_at,omitzero"` // for its locks; zero while it is held
	Behind   string    `json:"behind,omitempty"`   // the job ahead of it for a lock

	StartedAt time.Time `json:"started_at,omitzero"`
	Steps     []StepRun `json:"steps,omitempty"`
	Current   int       `json:"current,omitempty"`

	FailedReads int    `json:"failed_reads,omitempty"` // in a row
	Trouble     string `json:"trouble,omitempty"`      // the error that is being retried
	Unwinding   string `json:"unwinding,omitempty"`    // why it will fail, once its cleanup steps have run

	Alerted    bool      `json:"alerted,omitempty"` // people were told that this restoration is stuck
	Skipped    bool      `json:"skipped,omitempty"` // a run that was not to start
	Outcome    string    `json:"outcome,omitempty"`
	FinishedAt time.Time `json:"finished_at,omitzero"`

	polling   bool          // Due was last set for a poll, which is yet to be paced
	version   int           // of the stored record
	events    []audit.Entry // made by transitions, and not yet committed
	notes     []note        // likewise
	bulletins []Bulletin    // likewise
}

// A StepRun is a step and what has become of it.
type StepRun struct {
	cloud.Step
	Cleanup    bool           `json:"cleanup,omitempty"`     // it is another step's OnCancel
	HandedOver bool           `json:"handed_over,omitempty"` // people were asked for the work at its person gate
	Continued  *Act           `json:"continued,omitempty"`   // through its person gate
	Since      time.Time      `json:"since,omitzero"`
	Intent     *Intent        `json:"intent,omitempty"`
	Sends      int            `json:"sends,omitempty"`
	Accepted   bool           `json:"accepted,omitempty"`
	Watched    bool           `json:"watched,omitempty"` // it was once seen at work, whoever began it
	Receipt    string         `json:"receipt,omitempty"`
	LastError  string         `json:"last_error,omitempty"` // of a send
	GaveUp     string         `json:"gave_up,omitempty"`    // why it will not be sent again
	Progress   cloud.Progress `json:"progress,omitzero"`
	SeenAt     time.Time      `json:"seen_at,omitzero"`   // when Progress last changed
	Furthest   int            `json:"furthest,omitempty"` // the highest count so far
	RoseAt     time.Time      `json:"rose_at,omitzero"`   // when it was reached
}

// An Intent is stored before each mutation, so that no call is made that recovery would not know of.
type Intent struct {
	Token    string    `json:"token"`
	NotAfter time.Time `json:"not_after"` // no call is begun or awaited later
	// InDoubt is set from before a call until it is known whether the cloud took it.
	InDoubt bool `json:"in_doubt,omitempty"`
	// Resent is set if an earlier call was still in doubt when the latest was made.
	Resent bool `json:"resent,omitempty"`
}

// InDoubt reports whether a call may have reached the cloud without the job knowing.
func (r *StepRun) InDoubt() bool { return r.Intent != nil && r.Intent.InDoubt }

// Done reports whether the step's result was read back.
func (r *StepRun) Done() bool { return r.Progress.Phase == cloud.Done }

func (r *StepRun) attempt() cloud.Attempt {
	attempt := cloud.Attempt{Sends: r.Sends, Accepted: r.Accepted, Receipt: r.Receipt, Since: r.Since, Last: r.Progress}
	if r.Intent != nil {
		attempt.Token = r.Intent.Token
	}
	return attempt
}

func (j *Job) step() *StepRun { return &j.Steps[j.Current] }

// planIsFixed reports whether the job is past planning again: recovery then continues the stored steps.
func (j *Job) planIsFixed() bool {
	return slices.ContainsFunc(j.Steps, func(r StepRun) bool {
		return r.Sends > 0 || r.Watched || r.Progress.Phase == cloud.Working || r.HandedOver
	})
}

// Applied reports whether the cloud took on any of the job's steps and was not seen to fail at it.
func (j *Job) Applied() bool {
	return slices.ContainsFunc(j.Steps, func(r StepRun) bool { return r.Accepted && r.Progress.Phase != cloud.Failed })
}

// locks lists the locks that the job holds or queues for.
func (j *Job) locks() []string {
	if (j.State != Waiting && j.State != Running && j.State != NeedsAttention) || j.QueuedAt.IsZero() {
		return nil
	}
	return locksOf(*j.Plan)
}

func locksOf(plan cloud.Plan) []string { return append([]string{plan.Target.Lock()}, plan.Locks...) }
