package view

import (
	"strings"

	"github.com/slack-go/slack"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/jobs"
)

func (p *jobPage) addButtons() {
	job := p.job
	switch {
	case job.State.Retryable():
		p.button("retry", "Retry")
	case job.State.Final(), job.State == jobs.NeedsAttention, job.Cancel != nil:
	case job.State == jobs.AwaitingApproval:
		approve := p.button("approve", "Approve").WithStyle(slack.StylePrimary)
		if job.Plan.Risk == cloud.Destructive {
			question := answer.Clip(job.Call.Command+" in "+job.Env+". "+strings.Join(job.Plan.Impact, " "), 300)
			approve.WithConfirm(slack.NewConfirmationBlockObject(label("Approve a destructive change?"), label(question), label("Approve"), label("Not yet")).WithStyle(slack.StyleDanger))
		}
		p.button("reject", "Reject").WithStyle(slack.StyleDanger)
		p.button("cancel", "Cancel")
	default:
		p.button("cancel", "Cancel")
	}
}

// A Button is what a button's value tells the bot.
type Button struct {
	Job   string
	Slash string // a click does not say what the slash command is called
	// PlanHash keeps a click on a stale message from approving a newer plan.
	PlanHash string
}

func (p *jobPage) button(actionID, text string) *slack.ButtonBlockElement {
	value := p.job.ID + " " + p.slash
	if p.job.State == jobs.AwaitingApproval {
		value += " " + p.job.Plan.Hash()
	}
	button := slack.NewButtonBlockElement(actionID, value, label(text))
	p.buttons = append(p.buttons, button)
	return button
}

// ParseButton reads the value of a button that Job rendered.
func ParseButton(value string) (button Button) {
	button.Job, value, _ = strings.Cut(value, " ")
	button.Slash, button.PlanHash, _ = strings.Cut(value, " ")
	return button
}
