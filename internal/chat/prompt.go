package chat

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"example.com/belay/internal/chat/view"
	"example.com/belay/internal/commands"
	"example.com/belay/internal/jobs"
)

const (
	// pressReserve is left of the work budget for pressing the button without a reason, should the modal not open.
	pressReserve = 500 * time.Millisecond
	// responseURLLife is a little under Slack's 30 minutes.
	responseURLLife = 29 * time.Minute
)

// A pending click waits for its reason. It travels in the modal, sealed for the one user, since ReplyTo is a secret.
type pending struct {
	Click   commands.Click `json:"click"`
	Channel string         `json:"channel"` // a submission names none
	// Trigger is the click's, so that a modal which is submitted twice is one act.
	Trigger string    `json:"trigger"`
	ReplyTo string    `json:"reply_to"`
	At      time.Time `json:"at"`
}

func pendingLabel(userID string) string { return "prompt:" + userID }

func (h *Handler) openPrompt(ctx context.Context, origin commands.Origin, click commands.Click, prompt commands.Prompt) error {
	state, err := json.Marshal(pending{Click: click, Channel: origin.Actor.Channel, Trigger: origin.Trigger, ReplyTo: origin.ReplyTo, At: h.now()})
	if err != nil {
		return err
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-pressReserve))
		defer cancel()
	}
	sealed := base64.StdEncoding.EncodeToString(h.keys.Seal(pendingLabel(origin.Actor.ID), state))
	_, err = h.client.OpenViewContext(ctx, origin.Trigger, view.Prompt(prompt, sealed))
	if refusedWith(err, []string{"exchanged_trigger_id"}) {
		return nil // the click is a replay, and its modal was opened the first time
	}
	return err
}

func (h *Handler) unsealPending(userID, metadata string) (p pending, err error) {
	sealed, err := base64.StdEncoding.DecodeString(metadata)
	if err != nil {
		return p, err
	}
	state, err := h.keys.Unseal(pendingLabel(userID), sealed)
	if err != nil {
		return p, err
	}
	err = json.Unmarshal(state, &p)
	return p, err
}

// answerPrompt presses the button again. A refusal leaves the modal open, with what was typed.
func (h *Handler) answerPrompt(ctx context.Context, actor jobs.Actor, sent interaction) *slack.ViewSubmissionResponse {
	p, err := h.unsealPending(actor.ID, sent.View.PrivateMetadata)
	if err != nil {
		h.log.WarnContext(ctx, "refused a modal whose state cannot be read", "actor", actor.ID, "error", err)
		return complaint("Belay no longer knows what this is for, so nothing was done. Close it, and press the button again.")
	}
	p.Click.Asked, p.Click.Reason = true, strings.TrimSpace(sent.View.State.Values[view.Reason][view.Reason].Value)
	if p.Click.Reason == "" {
		return complaint("Give a reason.")
	}
	actor.Channel = p.Channel
	reply := h.runner.Press(ctx, commands.Origin{Actor: actor, Trigger: p.Trigger, ReplyTo: p.ReplyTo}, p.Click)
	switch to := parseAddress(p.ReplyTo); {
	case reply.Refused:
		return complaint(reply.Doc.Title + ". " + strings.Join(reply.Doc.Text, " "))
	case !silent(reply) && h.now().Sub(p.At) >= responseURLLife:
		return slack.NewUpdateViewSubmissionResponse(view.Modal(render(reply, to.slash)))
	default:
		h.replyLater(ctx, to, reply)
		return nil
	}
}

func complaint(text string) *slack.ViewSubmissionResponse {
	return slack.NewErrorsViewSubmissionResponse(map[string]string{view.Reason: text})
}
