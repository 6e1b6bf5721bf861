package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"example.com/belay/internal/chat/view"
	"example.com/belay/internal/commands"
	"example.com/belay/internal/jobs"
)

const (
	maxBody = 1 << 20
	// workBudget leaves a second of Slack's three for the network.
	workBudget = 2 * time.Second
)

// Ingress serves Slack's requests. Nothing is acknowledged before it is stored.
type Ingress struct {
	mux           *http.ServeMux
	signingSecret string
	runner        *commands.Runner
	responder     *Responder
	log           *slog.Logger
	replies       sync.WaitGroup
}

// NewIngress resolves the signing secret and returns the handler of the public routes.
func NewIngress(config Config, runner *commands.Runner, log *slog.Logger) (*Ingress, error) {
	signingSecret, err := config.SigningSecret.Resolve()
	if err != nil {
		return nil, err
	}
	in := &Ingress{mux: http.NewServeMux(), signingSecret: signingSecret, runner: runner, responder: NewResponder(config), log: log}
	in.mux.Handle("POST /slack/commands", in.verified(in.command))
	in.mux.Handle("POST /slack/interactions", in.verified(in.interaction))
	in.mux.Handle("POST /slack/events", in.verified(in.event))
	return in, nil
}

func (in *Ingress) ServeHTTP(w http.ResponseWriter, r *http.Request) { in.mux.ServeHTTP(w, r) }

// Wait returns once the replies to clicks that were already acknowledged have been sent.
func (in *Ingress) Wait() { in.replies.Wait() }

// verified lets through only a body that Slack signed in the last five minutes.
func (in *Ingress) verified(handle func(ctx context.Context, w http.ResponseWriter, body []byte) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The work is not cut short if Slack hangs up, which would leave a write in doubt.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), workBudget)
		defer cancel()

		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, "the body is over 1 MiB", http.StatusRequestEntityTooLarge)
			return
		}
		if form, _ := url.ParseQuery(string(body)); form.Get("ssl_check") == "1" {
			return // Slack's certificate probe may be unsigned, and nothing else in it is read
		}
		if err != nil || !in.signed(r.Header, body) {
			in.log.WarnContext(ctx, "refused a request with a wrong or stale signature", "path", r.URL.Path)
			http.Error(w, "the signature is wrong or stale", http.StatusUnauthorized)
			return
		}
		if err := handle(ctx, w, body); err != nil {
			in.log.WarnContext(ctx, "refused a malformed request", "path", r.URL.Path, "error", err)
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}
}

func (in *Ingress) signed(header http.Header, body []byte) bool {
	verifier, err := slack.NewSecretsVerifier(header, in.signingSecret)
	if err != nil {
		return false
	}
	_, _ = verifier.Write(body) // writes to a hash
	return verifier.Ensure() == nil
}

func (in *Ingress) command(ctx context.Context, w http.ResponseWriter, body []byte) error {
	form, err := url.ParseQuery(string(body))
	from := address{slash: form.Get("command"), responseURL: form.Get("response_url")}
	origin := commands.Origin{
		Actor:   jobs.Actor{ID: form.Get("user_id"), Name: form.Get("user_name"), Channel: form.Get("channel_id")},
		Trigger: form.Get("trigger_id"), ReplyTo: from.String(),
	}
	if err != nil || origin.Actor.ID == "" || origin.Actor.Channel == "" || origin.Trigger == "" {
		return errors.New("a command is a form with user_id, channel_id and trigger_id")
	}
	reply := in.runner.Run(ctx, origin, asTyped(form.Get("text")))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(response(render(reply, from.slash), reply.Share)) // if Slack has gone, there is nobody to tell
	return nil
}

func render(reply commands.Reply, slash string) view.Message {
	if reply.Job != nil {
		return view.Job(reply.Job, slash)
	}
	return view.Doc(reply.Doc, slash)
}

// A click is the little that Belay needs of an interaction. slack-go's type decodes the whole message too, and can fail on it.
type click struct {
	Type        string `json:"type"`
	TriggerID   string `json:"trigger_id"`
	ResponseURL string `json:"response_url"`
	User        struct {
		ID       string `json:"id"`
		Username string `json:"username"`
	} `json:"user"`
	Channel struct {
		ID string `json:"id"`
	} `json:"channel"`
	Actions []struct {
		ActionID string `json:"action_id"`
		Value    string `json:"value"`
	} `json:"actions"`
}

func (in *Ingress) interaction(ctx context.Context, _ http.ResponseWriter, body []byte) error {
	var clicked click
	form, _ := url.ParseQuery(string(body))
	if json.Unmarshal([]byte(form.Get("payload")), &clicked) != nil {
		return errors.New("an interaction is a form with JSON in payload")
	}
	if clicked.Type != "block_actions" || len(clicked.Actions) == 0 {
		return nil
	}
	button := view.ParseButton(clicked.Actions[0].Value)
	from := address{slash: cmp.Or(button.Slash, defaultSlash), responseURL: clicked.ResponseURL}
	origin := commands.Origin{
		Actor:   jobs.Actor{ID: clicked.User.ID, Name: clicked.User.Username, Channel: clicked.Channel.ID},
		Trigger: clicked.TriggerID, ReplyTo: from.String(),
	}
	reply := in.runner.Press(ctx, origin, commands.Click{Button: clicked.Actions[0].ActionID, Job: button.Job, PlanHash: button.PlanHash, Asked: true})
	if len(reply.Doc.Text) == 0 {
		return nil
	}
	// Slack shows nothing of a click's acknowledgement, so the reply goes separately and must not delay it.
	in.replies.Go(func() {
		ctx := context.WithoutCancel(ctx)
		if err := in.responder.send(ctx, from, render(reply, from.slash), false); err != nil {
			in.log.WarnContext(ctx, "could not reply to a click", "job", button.Job, "error", err)
		}
	})
	return nil
}

// event passes Slack's check of the URL. Belay subscribes to no events, so any other is only acknowledged.
func (in *Ingress) event(_ context.Context, w http.ResponseWriter, body []byte) error {
	var event struct {
		Challenge string `json:"challenge"`
	}
	if json.Unmarshal(body, &event) != nil {
		return errors.New("an event is JSON")
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, event.Challenge)
	return nil
}
