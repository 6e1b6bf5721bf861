package slacksim

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const commandsPath = "/slack/commands"

// Slash types a command. The text is what follows the command's name, and Slack's escaping is applied to it.
func (s *Server) Slash(ctx context.Context, userID, channelID, typed string) (Ack, error) {
	return s.Send(ctx, s.SlashRequest(userID, channelID, s.Escape(typed)))
}

// Escape returns typed text as Slack puts it on the wire.
func (s *Server) Escape(typed string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.names.escapeTyped(typed)
}

// SlashRequest returns a signed command that carries wireText unchanged. The channel need not
// be one of the workspace's: commands also come from conversations that the bot cannot see.
func (s *Server) SlashRequest(userID, channelID, wireText string) Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	user, _ := s.user(userID)
	form := url.Values{
		"token":        {verificationToken},
		"api_app_id":   {AppID},
		"team_id":      {user.Team},
		"team_domain":  {teamDomain},
		"channel_id":   {channelID},
		"channel_name": {s.names.channel(channelID)},
		"user_id":      {userID},
		"user_name":    {s.names.user(userID)},
		"command":      {s.config.Command},
		"text":         {wireText},
		"response_url": {s.issueResponseURL("commands", responseURL{userID: userID, channelID: channelID})},
		"trigger_id":   {s.newTriggerID(userID)},
	}
	if user.Enterprise != "" {
		form.Set("enterprise_id", user.Enterprise)
		form.Set("enterprise_name", enterpriseName)
		form.Set("is_enterprise_install", strconv.FormatBool(s.grid.OrgWide))
	}
	return s.signedForm(commandsPath, form)
}

// showAck posts the body of a command's acknowledgement. Unless labelled as JSON it is shown as text.
func (s *Server) showAck(command Request, body []byte, isJSON bool) (*Message, error) {
	form, _ := url.ParseQuery(string(command.Body)) // a test may have spoiled it
	userID, channelID := form.Get("user_id"), form.Get("channel_id")

	var sent response
	if !isJSON {
		sent.Text = string(body)
	} else if err := json.Unmarshal(body, &sent); err != nil {
		return nil, fmt.Errorf("the acknowledgement is not a message: %w", err)
	}
	c, refused := sent.check()
	onlyReveals := refused != nil && refused.code == "no_text" && sent.public()
	if refused != nil && !onlyReveals {
		return nil, fmt.Errorf("the acknowledgement is not a message: %s", strings.TrimSpace(refused.code+" "+refused.detail))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	var shown Message
	if sent.public() {
		typed := strings.TrimSpace(form.Get("command") + " " + form.Get("text"))
		shown = s.post(Message{Channel: channelID, User: userID}, content{Version: Version{Text: typed}}).clone()
	}
	if !onlyReveals {
		shown = s.post(sent.place(userID, channelID), c).clone()
	}
	return &shown, nil
}
