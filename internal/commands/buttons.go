package commands

import (
	"context"
	"fmt"

	"example.com/belay/internal/jobs"
)

// A Click is a press of a button on a job's message.
type Click struct {
	Button   string // its action id
	Job      string
	PlanHash string // of the plan that the message showed
	// Asked is set once a Prompt has been answered with Reason, or could not be shown.
	Asked  bool
	Reason string
}

// A Prompt asks for the reason of a click.
type Prompt struct {
	Title  string // up to 24 characters
	Text   string // what confirming will do
	Submit string // up to 24 characters
}

// MaxReason is the most characters that a reason may have.
const MaxReason = maxReason

// Press carries out a button of a job's message. The reply is empty if the message will tell the story.
func (r *Runner) Press(ctx context.Context, origin Origin, click Click) Reply {
	origin.Actor.Clicked = true
	ref := jobs.Ref{ID: click.Job}
	return r.perform(ctx, origin, func(ctx context.Context, origin Origin) (Reply, error) {
		switch click.Button {
		case "approve":
			return Reply{}, r.service.Approve(ctx, origin.Actor, ref, click.PlanHash)
		case "reject":
			if !click.Asked {
				return Reply{Prompt: &Prompt{Title: "Reject this change", Text: "Job " + click.Job + " will end, and nothing will be changed.", Submit: "Reject"}}, nil
			}
			return Reply{}, r.service.Reject(ctx, origin.Actor, ref, click.PlanHash)
		case "cancel":
			return Reply{}, r.service.Cancel(ctx, origin.Actor, ref, "")
		case "retry":
			return r.retry(ctx, origin, retryArgs{jobArgs: jobArgs{ID: jobID(click.Job)}})
		}
		return Reply{Doc: mistake(fmt.Errorf("this release of Belay has no button “%s”", click.Button))}, nil
	})
}
