package slacksim

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
)

const interactionsPath = "/slack/interactions"

type (
	blockActions struct {
		Type        string `json:"type"`
		Token       string `json:"token"`
		APIAppID    string `json:"api_app_id"`
		TriggerID   string `json:"trigger_id"`
		ResponseURL string `json:"response_url,omitempty"`
		sender
		Channel   Channel        `json:"channel,omitzero"`
		Container clickContainer `json:"container"`
		Message   *wireMessage   `json:"message,omitempty"` // absent if the message is ephemeral
		Actions   []clickAction  `json:"actions"`
	}
	clickContainer struct {
		Type        string `json:"type"`
		MessageTS   string `json:"message_ts,omitempty"`
		ChannelID   string `json:"channel_id,omitempty"`
		IsEphemeral bool   `json:"is_ephemeral"`
	}
	clickAction struct {
		Type     string     `json:"type"`
		ActionID string     `json:"action_id"`
		BlockID  string     `json:"block_id"`
		Text     textObject `json:"text"`
		Value    string     `json:"value,omitempty"`
		ActionTS string     `json:"action_ts"`
	}
)

// Click presses a button, and says yes to its confirmation if it has one.
func (s *Server) Click(ctx context.Context, userID, channelID, ts, actionID string) (Ack, error) {
	request, err := s.ClickRequest(userID, channelID, ts, actionID)
	if err != nil {
		return Ack{}, err
	}
	return s.Send(ctx, request)
}

// ClickAsSeen presses a button as a client drew it, though the message may have changed since.
func (s *Server) ClickAsSeen(ctx context.Context, userID, channelID, ts string, button Button) (Ack, error) {
	request, err := s.clickRequest(userID, channelID, ts, func([]Button) (Button, error) { return button, nil })
	if err != nil {
		return Ack{}, err
	}
	return s.Send(ctx, request)
}

// ClickRequest returns a signed click on a button that the user sees now.
// Sent after the message has changed, it is the click of a stale client.
func (s *Server) ClickRequest(userID, channelID, ts, actionID string) (Request, error) {
	return s.clickRequest(userID, channelID, ts, func(buttons []Button) (Button, error) {
		if i := slices.IndexFunc(buttons, func(b Button) bool { return b.ActionID == actionID }); i >= 0 {
			return buttons[i], nil
		}
		return Button{}, fmt.Errorf("message %s in %s has no button %q", ts, channelID, actionID)
	})
}

func (s *Server) clickRequest(userID, channelID, ts string, choose func([]Button) (Button, error)) (Request, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.find(channelID, ts)
	if m == nil || !m.shownTo(userID) {
		return Request{}, fmt.Errorf("%s sees no message %s in %s", userID, ts, channelID)
	}
	button, err := choose(m.Buttons())
	if err != nil {
		return Request{}, err
	}
	payload, err := json.Marshal(s.clickPayload(userID, m, button))
	if err != nil {
		return Request{}, err
	}
	return s.signedForm(interactionsPath, url.Values{"payload": {string(payload)}}), nil
}

func (s *Server) press(button Button) clickAction {
	return clickAction{
		Type: "button", ActionID: button.ActionID, BlockID: button.BlockID, Value: button.Value,
		Text: textObject{Type: "plain_text", Text: button.Label, Emoji: new(true)}, ActionTS: s.nextTS(),
	}
}

func (s *Server) clickPayload(userID string, m *Message, button Button) blockActions {
	user, _ := s.user(userID)
	payload := blockActions{
		Type:        "block_actions",
		Token:       verificationToken,
		APIAppID:    AppID,
		TriggerID:   s.newTriggerID(userID),
		ResponseURL: s.issueResponseURL("actions", responseURL{userID: userID, channelID: m.Channel, clickedTS: m.TS}),
		sender:      s.sender(user, TeamID, s.grid.Enterprise), // the team is the app's, whoever clicks
		Channel:     Channel{ID: m.Channel, Name: s.names.channel(m.Channel)},
		Container:   clickContainer{Type: "message", MessageTS: m.TS, ChannelID: m.Channel, IsEphemeral: m.VisibleTo != ""},
		Actions:     []clickAction{s.press(button)},
	}
	if m.VisibleTo == "" {
		payload.Message = m.wire()
	}
	return payload
}
