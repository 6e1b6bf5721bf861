package slacksim_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"example.com/belay/internal/sim/slacksim"
)

func question() slack.ModalViewRequest {
	input := slack.NewInputBlock("why", plain("Why"), nil, slack.NewPlainTextInputBlockElement(nil, "why").WithMaxLength(5))
	return slack.ModalViewRequest{Type: slack.VTModal, Title: plain("Question"), Submit: plain("Send"), Blocks: slack.Blocks{BlockSet: []slack.Block{input}}}
}

func (w *workspace) trigger() string {
	return formOf(w.t, w.SlashRequest(operator, ops, "help").Body).Get("trigger_id")
}

func (w *workspace) tryOpen(trigger string, view slack.ModalViewRequest) (code string) {
	_, err := w.api.OpenView(trigger, view)
	return codeOf(err)
}

func typing(text string) func(string) string { return func(string) string { return text } }

func TestTriggerOpensOneModalWithinThreeSeconds(t *testing.T) {
	w := newWorkspace(t)
	first, second := w.trigger(), w.trigger()
	w.advance(3*time.Second - 1)
	equal(t, w.tryOpen(first, question()), "")
	equal(t, w.tryOpen(first, question()), "exchanged_trigger_id")
	w.advance(1)
	equal(t, w.tryOpen(second, question()), "expired_trigger_id")
	equal(t, w.tryOpen("1.2.3", question()), "invalid_trigger_id")
}

func TestModalLimits(t *testing.T) {
	w := newWorkspace(t)
	for detail, spoil := range map[string]func(*slack.ModalViewRequest){
		"25 characters in title":              func(v *slack.ModalViewRequest) { v.Title = plain(strings.Repeat("é", 25)) },
		"25 characters in submit":             func(v *slack.ModalViewRequest) { v.Submit = plain(strings.Repeat("x", 25)) },
		"3001 characters in private_metadata": func(v *slack.ModalViewRequest) { v.PrivateMetadata = strings.Repeat("x", 3001) },
		"needs submit":                        func(v *slack.ModalViewRequest) { v.Submit = nil },
		"101 blocks": func(v *slack.ModalViewRequest) {
			for range 100 {
				v.Blocks.BlockSet = append(v.Blocks.BlockSet, slack.NewDividerBlock())
			}
		},
	} {
		view := question()
		spoil(&view)
		equal(t, w.tryOpen(w.trigger(), view), "invalid_arguments")
		if calls := w.Calls(); !strings.Contains(calls[len(calls)-1].Detail, detail) {
			t.Errorf("want %q in %+v", detail, calls[len(calls)-1])
		}
	}
}

func TestUpdateChecksTheHash(t *testing.T) {
	w := newWorkspace(t)
	opened, err := w.api.OpenView(w.trigger(), question())
	must(t, err)
	update := func() string {
		_, err := w.api.UpdateView(question(), "", opened.Hash, opened.ID)
		return codeOf(err)
	}
	equal(t, update(), "")
	equal(t, update(), "hash_conflict")
	w.CloseModal(operator)
	equal(t, update(), "not_found")
}

func TestAcknowledgementDecidesWhatBecomesOfAModal(t *testing.T) {
	w := newWorkspace(t)
	equal(t, w.tryOpen(w.trigger(), question()), "")
	submit := func(typed, ack string) error {
		w.connect(func(rw http.ResponseWriter, _ *http.Request) {
			rw.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(rw, ack)
		})
		_, err := w.Submit(t.Context(), operator, typing(typed))
		return err
	}
	equal(t, codeOf(submit("", "")), "0 characters in why, must be 1 to 5")
	equal(t, codeOf(submit("a", `{"response_action":"errors","errors":{"what":"x"}}`)), `an error is for "what", which is not an input`)
	must(t, submit("a", `{"response_action":"errors","errors":{"why":"Say more."}}`))
	modal, _ := w.Modal(operator)
	equal(t, modal.Errors["why"], "Say more.")
	must(t, submit("more", ""))
	_, open := w.Modal(operator)
	equal(t, open, false)
}

func TestSubmissionsHaveOnlyRecordedFields(t *testing.T) {
	w := newWorkspace(t)
	expect := func(recording string) {
		t.Helper()
		equal(t, w.tryOpen(w.trigger(), question()), "")
		request, err := w.SubmitRequest(operator, typing("yes"))
		must(t, err)
		ours := []byte(formOf(t, request.Body).Get("payload"))
		// These depend on the view, and the Connect recording leaves out what is false.
		expectRecorded(t, ours, "inbound/"+recording, ".view.blocks", ".view.state.values", ".view.title", ".view.submit", ".view.clear_on_close", ".view.notify_on_close")
	}
	expect("view_submission.json")
	w.SetUser(slacksim.User{ID: operator, Team: "T0OTHER", Enterprise: "E0OTHER"})
	expect("view_submission_connect.json")
	w.SetGrid(slacksim.Grid{Enterprise: "E0OTHER", OrgWide: true})
	expect("view_submission_org.json")
}
