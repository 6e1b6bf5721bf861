package slacksim_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/slack-go/slack"

	"example.com/belay/internal/sim/slacksim"
)

const (
	token, secret                 = "xoxb-test", "signing-secret"
	operator, approver            = "U0OPERATOR", "U0APPROVER"
	ops, other, unjoined, private = "C0OPS0000", "C0OTHER00", "C0UNJOINED", "C0PRIVATE"
)

// A workspace is a simulator on a loopback port, with a real client and a clock that moves only when told.
type workspace struct {
	*slacksim.Server
	t       *testing.T
	url     string
	http    *http.Client
	api     *slack.Client
	elapsed atomic.Int64
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	w := &workspace{t: t, url: "http://" + server.Listener.Addr().String()}
	w.Server = slacksim.New(slacksim.Config{
		URL: w.url, BotToken: token, SigningSecret: secret,
		Users: []slacksim.User{{ID: operator, Name: "operator"}, {ID: approver, Name: "approver"}},
		Channels: []slacksim.Channel{
			{ID: ops, Name: "ops"},
			{ID: other, Name: "other"},
			{ID: unjoined, Name: "unjoined", BotAbsent: true},
			{ID: private, Name: "private", BotAbsent: true, Private: true},
		},
		Now: func() time.Time { return time.Unix(1_800_000_000, w.elapsed.Load()) },
	})
	server.Config.Handler = w.Server
	server.Start()
	t.Cleanup(server.Close)
	w.http = server.Client()
	w.api = w.client(token)
	return w
}

func (w *workspace) client(token string) *slack.Client {
	return slack.New(token, slack.OptionAPIURL(w.url+"/api/"), slack.OptionHTTPClient(w.http))
}

func (w *workspace) advance(d time.Duration) { w.elapsed.Add(int64(d)) }

func (w *workspace) connect(app http.HandlerFunc) {
	server := httptest.NewServer(app)
	w.t.Cleanup(server.Close)
	w.Connect(server.URL)
}

func (w *workspace) post(options ...slack.MsgOption) (ts string) {
	w.t.Helper()
	_, ts, err := w.api.PostMessage(ops, options...)
	must(w.t, err)
	return ts
}

func (w *workspace) tryPost(channel string, options ...slack.MsgOption) (code string) {
	_, _, err := w.api.PostMessage(channel, options...)
	return codeOf(err)
}

func (w *workspace) tryUpdate(ts string, options ...slack.MsgOption) (code string) {
	_, _, _, err := w.api.UpdateMessage(ops, ts, options...)
	return codeOf(err)
}

// screen returns the messages of a channel as a user reads them.
func (w *workspace) screen(channel, viewer string) []string {
	var screen []string
	for _, m := range w.Messages(channel, viewer) {
		screen = append(screen, w.Render(m))
	}
	return screen
}

func codeOf(err error) string {
	if refused, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		return refused.Err
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func text(s string) slack.MsgOption { return slack.MsgOptionText(s, false) }

func plain(s string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, s, false, false)
}

func mrkdwn(s string, verbatim bool) slack.Block {
	return slack.NewSectionBlock(slack.NewTextBlockObject(slack.MarkdownType, s, false, verbatim), nil, nil)
}

func richText(elements ...slack.RichTextSectionElement) slack.Block {
	return slack.NewRichTextBlock("", slack.NewRichTextSection(elements...))
}

func approveButton() slack.MsgOption {
	return slack.MsgOptionBlocks(slack.NewActionBlock("decide", slack.NewButtonBlockElement("approve", "job-1", plain("Approve"))))
}

func jobMetadata(state string) slack.MsgOption {
	var metadata slack.SlackMetadata
	_ = json.Unmarshal([]byte(`{"event_type":"job","event_payload":{"state":"`+state+`"}}`), &metadata)
	return slack.MsgOptionMetadata(metadata)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func equalList[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
