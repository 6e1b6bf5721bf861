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
	PlanHash string // of the plan that the message showed; for Continue, the section that it showed waiting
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
		if prompt := click.prompt(); prompt != nil {
			return Reply{Prompt: prompt}, nil
		}
		if err := reason(click.Reason).Validate(); err != nil {
			return Reply{}, slip{fmt.Errorf("the reason: %w", err)}
		}
		again := retryArgs{jobArgs: jobArgs{ID: jobID(click.Job)}}
		switch click.Button {
		case "approve":
			return Reply{}, r.service.Approve(ctx, origin.Actor, ref, click.PlanHash)
		case "reject":
			return Reply{}, r.service.Reject(ctx, origin.Actor, ref, click.PlanHash, click.Reason)
		case "emergency":
			return Reply{}, r.service.BreakGlass(ctx, origin.Actor, ref, click.PlanHash, click.Reason)
		case "continue":
			return Reply{}, r.service.Continue(ctx, origin.Actor, ref, click.PlanHash)
		case "review":
			return Reply{}, r.service.Review(ctx, origin.Actor, ref, "")
		case "cancel":
			return Reply{}, r.service.Cancel(ctx, origin.Actor, ref, "")
		case "retry":
			return r.retry(ctx, origin, again)
		case "undo":
			return r.undo(ctx, origin, again)
		}
		return Reply{}, slip{fmt.Errorf("this release of Belay has no button “%s”", click.Button)}
	})
}

func (c Click) prompt() *Prompt {
	switch {
	case c.Asked:
		return nil
	case c.Button == "reject":
		return &Prompt{Title: "Reject this change", Text: "Job " + c.Job + " will end, and nothing will be changed.", Submit: "Reject"}
	case c.Button == "emergency":
		return &Prompt{
			Title: "Declare an emergency", Submit: "Run it now",
			Text: "Job " + c.Job + " will pass approvals, freezes and windows. This is announced in the audit channel, and a second person must review it.",
		}
	}
	return nil
}
