package slacksim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
)

// ErrNoModal reports that a user has no modal to submit.
var ErrNoModal = errors.New("no modal with a submit button is open")

type viewSubmission struct {
	Type string `json:"type"`
	sender
	Token     string    `json:"token"`
	APIAppID  string    `json:"api_app_id"`
	TriggerID string    `json:"trigger_id"`
	View      *wireView `json:"view"`
}

// Submit fills in the user's modal and submits it. value gives what is typed into the input with a block id.
func (s *Server) Submit(ctx context.Context, userID string, value func(blockID string) string) (Ack, error) {
	request, err := s.SubmitRequest(userID, value)
	if err != nil {
		return Ack{}, err
	}
	return s.Send(ctx, request)
}

// SubmitRequest returns a signed submission, or the complaint with which a client would hold it back.
func (s *Server) SubmitRequest(userID string, value func(blockID string) string) (Request, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.modals[userID]
	if m.Submit == "" {
		return Request{}, ErrNoModal
	}
	view := s.wireView(userID, m)
	for _, input := range m.inputs {
		typed := value(input.BlockID)
		if err := input.accept(typed); err != nil {
			return Request{}, err
		}
		view.State.Values[input.BlockID] = map[string]inputValue{input.Element.ActionID: input.state(typed)}
	}
	// Unlike a click, a submission names the user's own workspace as the team.
	user, _ := s.user(userID)
	payload, err := json.Marshal(viewSubmission{
		Type: "view_submission", sender: s.sender(user, user.Team, user.Enterprise),
		Token: verificationToken, APIAppID: AppID, TriggerID: s.newTriggerID(userID), View: view,
	})
	if err != nil {
		return Request{}, err
	}
	return s.signedForm(interactionsPath, url.Values{"payload": {string(payload)}}), nil
}

// answerSubmission does to a modal what the acknowledgement of its submission asks. It ignores other interactions.
func (s *Server) answerSubmission(request Request, body []byte, isJSON bool) error {
	var submitted viewSubmission
	form, _ := url.ParseQuery(string(request.Body))
	_ = json.Unmarshal([]byte(form.Get("payload")), &submitted) // a test may have spoiled it

	s.mu.Lock()
	defer s.mu.Unlock()
	userID := submitted.User.ID
	m, open := s.modals[userID]
	if !open || submitted.Type != "view_submission" || submitted.View == nil || submitted.View.ID != m.ID {
		return nil
	}
	answer := struct {
		Action string            `json:"response_action"`
		Errors map[string]string `json:"errors"`
		View   json.RawMessage   `json:"view"`
	}{}
	if len(bytes.TrimSpace(body)) == 0 {
		answer.Action = "clear"
	} else if !isJSON || json.Unmarshal(body, &answer) != nil {
		return errors.New("the acknowledgement of a submission is empty or JSON")
	}
	switch answer.Action {
	case "clear":
		delete(s.modals, userID)
	case "errors":
		for blockID := range answer.Errors {
			if !slices.ContainsFunc(m.inputs, func(b inputBlock) bool { return b.BlockID == blockID }) {
				return fmt.Errorf("an error is for %q, which is not an input", blockID)
			}
		}
		m.Errors = answer.Errors
		s.modals[userID] = m
	case "update":
		if _, refused := s.showView(userID, m.ID, answer.View); refused != nil {
			return fmt.Errorf("the acknowledgement is not a view: %s %s", refused.code, refused.detail)
		}
	default:
		return fmt.Errorf("unsupported response_action %q", answer.Action)
	}
	s.announceChange()
	return nil
}
