package slacksim_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"example.com/belay/internal/sim/slacksim"
)

// connectVerifyingApp connects an app that passes on the requests that slack-go finds properly signed.
func (w *workspace) connectVerifyingApp() <-chan *http.Request {
	verified := make(chan *http.Request, 1)
	w.connect(func(reply http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		verifier, err := slack.NewSecretsVerifier(r.Header, secret)
		if err == nil {
			_, _ = verifier.Write(body)
			err = verifier.Ensure()
		}
		if err != nil {
			http.Error(reply, "bad signature", http.StatusUnauthorized)
			return
		}
		r = r.Clone(w.t.Context())
		r.Body = io.NopCloser(bytes.NewReader(body))
		verified <- r
	})
	return verified
}

func (w *workspace) slash(channel, typed string) slack.SlashCommand {
	w.t.Helper()
	verified := w.connectVerifyingApp()
	ack, err := w.Slash(w.t.Context(), operator, channel, typed)
	w.mustAccept(ack, err)
	command, err := slack.SlashCommandParse(<-verified)
	must(w.t, err)
	return command
}

func (w *workspace) click(ts string) slack.InteractionCallback {
	w.t.Helper()
	verified := w.connectVerifyingApp()
	ack, err := w.Click(w.t.Context(), approver, ops, ts, "approve")
	w.mustAccept(ack, err)
	callback, err := slack.InteractionCallbackParse(<-verified)
	must(w.t, err)
	return callback
}

func (w *workspace) mustAccept(ack slacksim.Ack, err error) {
	w.t.Helper()
	if err != nil || ack.Status != http.StatusOK || ack.Message != nil {
		w.t.Fatalf("got %+v, %v, want an empty 200", ack, err)
	}
}

// respond returns the code with which a response URL refused a message, if it did.
func (w *workspace) respond(responseURL string, message slack.WebhookMessage) string {
	w.t.Helper()
	err := slack.PostWebhookCustomHTTPContext(w.t.Context(), responseURL, w.http, &message)
	code := w.Calls()[len(w.Calls())-1].Error
	equal(w.t, err != nil, code != "")
	return code
}

func TestTypedTextIsEscaped(t *testing.T) {
	w := newWorkspace(t)
	for typed, want := range map[string]string{
		"a & <!channel>":                  "a &amp; &lt;!channel&gt;",
		"@approver, #ops @here @nobody":   "<@" + approver + "|approver>, <#" + ops + "|ops> <!here> @nobody",
		`"https://example.com/?a=1&b=2".`: `"<https://example.com/?a=1&amp;b=2>".`,
		"--host=kvm-07.example.com":       "--host=<http://kvm-07.example.com|kvm-07.example.com>",
		"ops@example.com":                 "<mailto:ops@example.com|ops@example.com>",
		"v1.2 10.0.0.1 db.internal a#ops": "v1.2 10.0.0.1 db.internal a#ops",
		"":                                "",
	} {
		equal(t, w.slash(ops, typed).Text, want)
	}
}

func TestSpoiledRequestsFailVerification(t *testing.T) {
	w := newWorkspace(t)
	w.connectVerifyingApp()
	request := w.SlashRequest(operator, ops, "help")
	altered := request
	altered.Body = bytes.Replace(request.Body, []byte(operator), []byte(approver), 1)
	var statuses []int
	for _, r := range []slacksim.Request{altered, w.Sign(request, time.Now().Add(-time.Hour)), request} {
		ack, err := w.Send(t.Context(), r)
		must(t, err)
		statuses = append(statuses, ack.Status)
	}
	equalList(t, statuses, http.StatusUnauthorized, http.StatusUnauthorized, http.StatusOK)
	equalList(t, w.screen(ops, operator))
}

func TestAckBecomesAMessage(t *testing.T) {
	for name, c := range map[string]struct {
		contentType, body, refusal string
		asker, others              []string
	}{
		"ephemeral":       {"application/json", `{"text":"hi","blocks":null}`, "", []string{"hi"}, nil},
		"unlabelled JSON": {"text/plain", `{"text":"hi"}`, "", []string{`{"text":"hi"}`}, nil},
		"in channel":      {"application/json", `{"text":"hi","response_type":"in_channel"}`, "", []string{"/belay help", "hi"}, []string{"/belay help", "hi"}},
		"only reveals":    {"application/json", `{"response_type":"in_channel"}`, "", []string{"/belay help"}, []string{"/belay help"}},
		"invalid":         {"application/json", `{"blocks":[{"type":"section"}]}`, "invalid_blocks", nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.connect(func(reply http.ResponseWriter, _ *http.Request) {
				reply.Header().Set("Content-Type", c.contentType)
				_, _ = io.WriteString(reply, c.body)
			})
			ack, err := w.Slash(t.Context(), operator, unjoined, "help")
			if c.refusal == "" {
				must(t, err)
				equal(t, w.Render(*ack.Message), c.asker[len(c.asker)-1])
			} else {
				equal(t, strings.Contains(codeOf(err), c.refusal), true)
			}
			equalList(t, w.screen(unjoined, operator), c.asker...)
			equalList(t, w.screen(unjoined, approver), c.others...)
		})
	}
}

func TestLateAckTimesOut(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.connect(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	if _, err := w.Slash(t.Context(), operator, ops, "help"); !errors.Is(err, slacksim.ErrTimeout) {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestResponseURLIsSpentOrExpires(t *testing.T) {
	w := newWorkspace(t)
	first, second := w.slash(private, "one"), w.slash(private, "two")
	equal(t, first.TriggerID == second.TriggerID, false)
	for _, want := range []string{"", "", "", "", "", "used_url"} {
		equal(t, w.respond(first.ResponseURL, slack.WebhookMessage{Text: "hi", ReplaceOriginal: true}), want)
	}
	equal(t, len(w.screen(private, operator)), 5)

	w.advance(29 * time.Minute)
	equal(t, w.respond(second.ResponseURL, slack.WebhookMessage{}), "no_text")
	equal(t, w.respond(second.ResponseURL, slack.WebhookMessage{Text: "shared", ResponseType: "in_channel"}), "")
	w.advance(time.Minute)
	equal(t, w.respond(second.ResponseURL, slack.WebhookMessage{Text: "late"}), "expired_url")
	equal(t, w.respond(second.ResponseURL+"x", slack.WebhookMessage{Text: "lost"}), "invalid_url")
	equalList(t, w.screen(private, approver), "shared")
}

func TestResponseToAClickReplacesTheMessageUnlessToldNotTo(t *testing.T) {
	w := newWorkspace(t)
	ts := w.post(approveButton())
	click := w.click(ts)
	action := click.ActionCallback.BlockActions[0]
	equalList(t, []string{click.User.ID, click.Channel.ID, click.Container.MessageTs, action.BlockID, action.Value}, approver, ops, ts, "decide", "job-1")

	equal(t, w.respond(click.ResponseURL, slack.WebhookMessage{Text: "not allowed"}), "")
	equalList(t, w.screen(ops, approver), "[Approve]", "not allowed")

	// slack-go always sends replace_original, so leaving it out takes a plain request.
	response, err := w.http.Post(click.ResponseURL, "application/json", strings.NewReader(`{"text":"replaced"}`))
	must(t, err)
	must(t, response.Body.Close())
	equalList(t, w.screen(ops, operator), "replaced")

	equal(t, w.respond(click.ResponseURL, slack.WebhookMessage{DeleteOriginal: true}), "")
	equalList(t, w.screen(ops, operator))
}

func TestOnlyAStaleClientClicksAButtonThatIsGone(t *testing.T) {
	w := newWorkspace(t)
	w.connectVerifyingApp()
	ts, hidden := w.post(approveButton()), w.post(approveButton(), slack.MsgOptionPostEphemeral(operator))
	stale, err := w.ClickRequest(approver, ops, ts, "approve")
	must(t, err)
	equal(t, w.tryUpdate(ts, text("cancelled")), "")

	for _, ts := range []string{ts, hidden} {
		if _, err := w.ClickRequest(approver, ops, ts, "approve"); err == nil {
			t.Errorf("clicked a button in %s that the user cannot see", ts)
		}
	}
	w.mustAccept(w.Send(t.Context(), stale))
}

func formOf(t *testing.T, body []byte) url.Values {
	t.Helper()
	form, err := url.ParseQuery(string(body))
	must(t, err)
	return form
}
