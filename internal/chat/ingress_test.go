package chat_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/chat"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/sim/apptest"
	"example.com/belay/internal/sim/reference"
	"example.com/belay/internal/sim/slacksim"
	"example.com/belay/internal/sim/world"
)

var contains = apptest.Contains

func newRig(t *testing.T) *apptest.Rig {
	t.Helper()
	t.Parallel()
	return apptest.New(t, apptest.Options{})
}

func signed(r *apptest.Rig, path, body string) slacksim.Request {
	return r.Slack.Sign(slacksim.Request{Path: path, Body: []byte(body), Header: http.Header{}}, time.Now())
}

func TestOnlySignedWellFormedRequestsGetIn(t *testing.T) {
	r := newRig(t)
	genuine := r.Slack.SlashRequest(world.Operator, world.ProdChannel, "mig resize web 4")
	altered, unsigned := genuine, genuine
	altered.Body = []byte(strings.Replace(string(genuine.Body), "web+4", "web+9", 1))
	unsigned.Header = http.Header{}
	probe := unsigned
	probe.Body = []byte(string(genuine.Body) + "&ssl_check=1")

	for name, tc := range map[string]struct {
		request slacksim.Request
		want    int
	}{
		"altered":          {altered, 401},
		"unsigned":         {unsigned, 401},
		"stale":            {r.Slack.Sign(genuine, time.Now().Add(-6*time.Minute)), 401},
		"from the future":  {r.Slack.Sign(genuine, time.Now().Add(6*time.Minute)), 401},
		"too large":        {signed(r, "/slack/commands", string(genuine.Body)+strings.Repeat("x", 1<<20)), 413},
		"no trigger":       {signed(r, "/slack/commands", "user_id=U0OPERATOR&channel_id=C0PROD0000&text=mig+resize+web+4"), 400},
		"payload not JSON": {signed(r, "/slack/interactions", "payload=%7B"), 400},
		"ssl_check":        {probe, 200},
		"ops route":        {signed(r, "/metrics", ""), 404},
	} {
		if ack, err := r.Slack.Send(t.Context(), tc.request); ack.Status != tc.want || err != nil {
			t.Errorf("%s: status %d (%v), want %d", name, ack.Status, err, tc.want)
		}
	}
	contains(t, r.Say(world.Operator, "job list"), "There are none")
}

func TestURLVerification(t *testing.T) {
	r := newRig(t)
	ack, err := r.Slack.Send(t.Context(), signed(r, "/slack/events", `{"type":"url_verification","challenge":"abc123"}`))
	if string(ack.Body) != "abc123" || err != nil {
		t.Errorf("body %q, %v", ack.Body, err)
	}
}

// The recordings' response URLs are pointed at loopback first.
func TestRecordedRequestsAreUnderstood(t *testing.T) {
	r := newRig(t)
	for name, want := range map[string]string{"slash_command.form": "/weather help", "slash_command_grid.form": "/hello help flags"} {
		recorded := signed(r, "/slack/commands", string(reference.Read(t, "slack/inbound/"+name)))
		ack, _ := r.Slack.Send(t.Context(), recorded) // the simulator does not know these people, so it cannot show the reply
		contains(t, string(ack.Body), want)
	}
	for _, name := range []string{"block_actions_message", "block_actions_grid", "block_actions_view", "view_submission_org", "view_closed"} {
		payload := strings.ReplaceAll(string(reference.Read(t, "slack/inbound/"+name+".json")), "https://hooks.slack.com", r.BotURL)
		if ack, err := r.Slack.Send(t.Context(), signed(r, "/slack/interactions", "payload="+url.QueryEscape(payload))); ack.Status != 200 {
			t.Errorf("%s: status %d, %v", name, ack.Status, err)
		}
	}
}

func TestResponderCallsOnlySlackAndKeepsItsURLSecret(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a reply went to another host") }))
	defer elsewhere.Close()
	slack := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	responder := chat.NewResponder(chat.Config{APIURL: cloud.URL(slack.URL + "/api")})
	expectRefusal := func(host string) {
		t.Helper()
		err := responder.Reply(t.Context(), "/belay "+host+"/marked", answer.Doc{Title: "x"}, false)
		if err == nil || strings.Contains(err.Error(), "marked") {
			t.Errorf("error = %v", err)
		}
	}
	expectRefusal(elsewhere.URL)
	expectRefusal(slack.URL)
	slack.Close()
	expectRefusal(slack.URL)
}
