package jobs

import (
	"slices"
	"strings"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/audit"
)

// maxDetail keeps a cloud that answers with a whole page from filling the chain.
const maxDetail = 2000

// entry describes an event in the job's life. An empty actor is Belay itself.
func (j *Job) entry(now time.Time, actor Actor, event, detail string) audit.Entry {
	entry := audit.Entry{
		Time: now, Event: event, Actor: actor.ID, ActorName: actor.Name, Channel: actor.Channel,
		Env: j.Env, Job: j.ID, State: string(j.Stage()), Command: j.Call.Command, Reason: j.Reason, Detail: answer.Clip(detail, maxDetail),
	}
	entry.Requester = j.Requester.idAndName()
	if j.Plan != nil {
		entry.Target, entry.Plan, entry.PlanHash = j.Plan.Target.String(), answer.Clip(summary(*j.Plan), maxDetail), j.Plan.Hash()
	}
	approvals := j.Approvals
	if j.Run != nil && j.Plan != nil && j.Run.Standing.covers(*j.Plan) {
		approvals = slices.Concat(j.Run.Standing.Approvals, approvals)
	}
	for _, approval := range approvals {
		entry.Approvers = append(entry.Approvers, approval.By.idAndName())
	}
	for _, run := range j.Steps {
		if run.Receipt != "" {
			entry.Operations = append(entry.Operations, run.Receipt)
		}
	}
	if event == string(j.State) && (j.State.Final() || j.State == NeedsAttention) {
		entry.Outcome = event
	}
	return entry
}

func (a Actor) idAndName() string { return strings.TrimSpace(a.ID + " " + a.Name) }

func (j *Job) record(now time.Time, actor Actor, event, detail string) {
	j.events = append(j.events, j.entry(now, actor, event, detail))
}
