package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/jobs"
)

// A look is how a state appears at a glance. The words are there for those who cannot see the icon.
type look struct{ icon, words string }

var looks = map[jobs.State]look{
	jobs.Planning:         {"🔍", "Planning"},
	jobs.AwaitingApproval: {"✋", "Needs approval"},
	jobs.Waiting:          {"🕓", "Waiting"},
	jobs.Running:          {"⏳", "Running"},
	jobs.NeedsAttention:   {"🚨", "Needs attention"},
	jobs.Succeeded:        {"✅", "Succeeded"},
	jobs.Failed:           {"❌", "Failed"},
	jobs.Cancelled:        {"🛑", "Cancelled"},
	jobs.Rejected:         {"🚫", "Rejected"},
	jobs.Expired:          {"⌛", "Expired"},
}

// Job renders a job's message: what changes, what it costs, where it stands, and what to do next.
// It depends on the job alone, so an unchanged job needs no edit.
func Job(job *jobs.Job, slash string) Message {
	p := jobPage{job: job, slash: slash}
	p.heading()
	p.plan()
	p.people()
	p.status()
	p.whatNext()
	p.addButtons()
	p.note(p.footnote())
	return p.message(headline(job))
}

// Bare renders only a job's state, for when Slack refuses the full message. It offers no approval of a plan that it does not show.
func Bare(job *jobs.Job, slash string) Message {
	var p page
	p.line(plain(headline(job)+". Slack refused the full message; see "), code(slash+" job show "+job.ID))
	return p.message(headline(job))
}

// headline has only names from the catalogue and the config, so it is safe wherever Slack reads markup.
func headline(job *jobs.Job) string {
	return fmt.Sprintf("%s: %s %s in %s (job %s)", looks[job.State].words, job.Call.Kind, job.Call.Verb, job.Env, job.ID)
}

type jobPage struct {
	page
	job   *jobs.Job
	slash string
}

func (p *jobPage) heading() {
	job, look := p.job, looks[p.job.State]
	what, where := job.Call.Command, job.Env
	if job.Plan != nil {
		what = job.Call.Verb + " " + job.Plan.Target.Kind + " " + job.Plan.Target.Name
		where += " · " + job.Plan.Target.Location
	}
	p.line(plain(look.icon+" "), bold(look.words+": "+what))
	p.line(plain(where))
}

func (p *jobPage) plan() {
	plan := p.job.Plan
	if plan == nil {
		return
	}
	if p.job.Replaced != nil && !p.job.State.Final() {
		p.line(plain("⚠️ "), bold("The plan changed"), plain(" because live state did, so no earlier approval counts. "+difference(*p.job.Replaced, *plan)))
	}
	for _, change := range plan.Changes {
		p.line(plain(change.Field+"  "), bold(change.From+" → "+change.To))
	}
	if !p.job.State.Final() || len(plan.Steps) == 0 {
		p.line(plain(strings.Join(plan.Impact, " ")))
	}
	if p.job.State.Final() {
		return
	}
	if len(plan.Deletes) > 0 {
		p.line(bold("Deletes"), plain("  "+answer.Some(plan.Deletes, jobs.DeletesShown)))
	}
	for _, warning := range plan.Warnings {
		p.line(plain("⚠️ " + warning))
	}
	if plan.NoUndo != "" {
		p.line(bold("Cannot be undone."), plain(" "+plan.NoUndo))
	}
}

// difference says how a plan differs from the one it replaces.
func difference(old, now cloud.Plan) string {
	var was []string
	if old.Target.ID != now.Target.ID {
		was = append(was, "it was for another "+old.Target.Kind+" of the same name")
	}
	for _, change := range old.Changes {
		if !slices.Contains(now.Changes, change) {
			was = append(was, "it was "+change.String())
		}
	}
	added := slices.DeleteFunc(slices.Clone(now.Deletes), func(name string) bool { return slices.Contains(old.Deletes, name) })
	if len(added) > 0 {
		was = append(was, "it did not delete "+answer.Some(added, jobs.DeletesShown))
	}
	spared := slices.DeleteFunc(slices.Clone(old.Deletes), func(name string) bool { return slices.Contains(now.Deletes, name) })
	if len(spared) > 0 {
		was = append(was, "it also deleted "+answer.Some(spared, jobs.DeletesShown))
	}
	if old.Risk != now.Risk {
		was = append(was, "its risk was "+string(old.Risk))
	}
	if len(was) == 0 {
		return "Its steps are different."
	}
	return "Before, " + strings.Join(was, "; ") + "."
}

func (p *jobPage) people() {
	spans := []span{plain("Asked by "), mention(p.job.Requester.ID)}
	for _, approval := range p.job.Approvals {
		spans = append(spans, plain(" · approved by "), mention(approval.By.ID), plain(" "), clock(approval.At))
	}
	p.line(spans...)
	p.quote(p.job.Reason)
}

func (p *jobPage) status() {
	job := p.job
	switch job.State {
	case jobs.AwaitingApproval:
		missing := job.Needs.Approvals - len(job.Approvals)
		p.line(plain(fmt.Sprintf("This is %s, and needs %s by ", riskWords(job.Plan.Risk), answer.Count(missing, "approval"))), clock(job.ExpiresAt), plain("."))
		if len(job.Needs.Approvers) < job.Needs.Approvals {
			p.line(plain(fmt.Sprintf("⚠️ %s has only %s besides the person who asked.", job.Env, answer.Count(len(job.Needs.Approvers), "approver"))))
		}
	case jobs.Waiting:
		if job.Behind != "" {
			p.line(plain("It is behind job "), code(job.Behind), plain(", and plans again when its turn comes."))
		}
	case jobs.Running:
		p.steps()
		if job.Cancel != nil {
			p.line(plain("Cancelling, once it is clear what was applied."))
		}
	default:
		p.line(plain(job.Outcome))
	}
	if job.Trouble != "" {
		p.line(plain("↻ " + job.Trouble + " Trying again."))
	}
}

func riskWords(risk cloud.Risk) string {
	if risk == cloud.Routine {
		return "a change"
	}
	return string(risk)
}

func (p *jobPage) steps() {
	for i, run := range p.job.Steps {
		switch {
		case run.Done():
			p.line(plain("✓ " + run.Title))
		case i != p.job.Current:
			p.line(plain("○ " + run.Title))
		case run.Accepted:
			p.line(plain("▸ " + run.Title + ": accepted"))
		case run.Sends > 1:
			p.line(plain(fmt.Sprintf("▸ %s: attempt %d", run.Title, run.Sends)))
		default:
			p.line(plain("▸ " + run.Title))
		}
		if i == p.job.Current && run.Progress.Phase == cloud.Working {
			if run.Progress.Total > 0 {
				p.line(plain(fmt.Sprintf("%s %s · %s", bar(run.Progress), run.Counted(), answer.Duration(run.SeenAt.Sub(run.Since)))))
			}
			p.line(plain(run.Progress.Note))
		}
	}
}

func bar(progress cloud.Progress) string {
	const width = 8
	full := min(max(progress.Count*width/progress.Total, 0), width)
	return strings.Repeat("▓", full) + strings.Repeat("░", width-full)
}

func (p *jobPage) whatNext() {
	job := p.job
	if job.State == jobs.NeedsAttention {
		p.line(plain("Belay sends nothing more, and keeps the resource locked. Look at the cloud, then say what you found:"))
		p.line(code(p.slash + " job resolve " + job.ID + ` succeeded --reason "…"`))
		p.line(code(p.slash + " job resolve " + job.ID + ` failed --reason "…"`))
	}
	if job.Plan == nil {
		return
	}
	applied := slices.ContainsFunc(job.Steps, func(run jobs.StepRun) bool { return run.Accepted && run.Progress.Phase != cloud.Failed })
	if job.Plan.Undo != nil && (applied || !job.State.Final()) {
		// The environment is spelled out, since this line gets copied to other channels.
		p.line(plain("Undo: "), code(p.slash+" "+job.Plan.Undo.Command+" --env "+job.Env))
	}
	if job.State != jobs.Succeeded || job.Plan.Harm != cloud.Destroy {
		for _, to := range job.Plan.Links {
			p.line(link(to))
		}
	}
}

func (p *jobPage) footnote() string {
	job, note := p.job, "job "+p.job.ID
	if job.RetryOf != "" {
		note += " · retry of " + job.RetryOf
	}
	if job.State.Final() && !job.StartedAt.IsZero() {
		note += " · ran for " + answer.Duration(max(job.FinishedAt.Sub(job.StartedAt), time.Second))
	}
	return note
}
