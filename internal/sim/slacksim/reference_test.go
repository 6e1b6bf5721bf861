package slacksim_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"example.com/belay/internal/sim/reference"
	"example.com/belay/internal/sim/slacksim"
)

type methodReference struct {
	Errors   []string
	Examples map[string]json.RawMessage
}

func readMethod(t *testing.T, method string) methodReference {
	t.Helper()
	var documented methodReference
	must(t, json.Unmarshal(reference.Read(t, "slack/webapi/"+method+".json"), &documented))
	return documented
}

// fields returns the sorted paths of all the values in a JSON document.
func fields(path string, raw json.RawMessage) []string {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	var paths []string
	switch {
	case json.Unmarshal(raw, &object) == nil:
		for name, value := range object {
			paths = append(paths, fields(path+"."+name, value)...)
		}
	case json.Unmarshal(raw, &list) == nil:
		for _, value := range list {
			paths = append(paths, fields(path+"[]", value)...)
		}
	default:
		return []string{path}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func without(paths []string, prefixes ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	})
}

func TestSignatureMatchesSlacksExample(t *testing.T) {
	var vector struct {
		Secret          string `json:"signing_secret"`
		Timestamp       int64  `json:"timestamp,string"`
		Body, Signature string
	}
	must(t, json.Unmarshal(reference.Read(t, "slack/signature_vector.json"), &vector))
	server := slacksim.New(slacksim.Config{SigningSecret: vector.Secret})
	signed := server.Sign(slacksim.Request{Body: []byte(vector.Body)}, time.Unix(vector.Timestamp, 0))
	equal(t, signed.Header.Get("X-Slack-Signature"), vector.Signature)
}

func TestCommandHasTheRecordedFields(t *testing.T) {
	recorded := formOf(t, reference.Read(t, "slack/inbound/slash_command.form"))
	ours := formOf(t, newWorkspace(t).SlashRequest(operator, ops, "help").Body)
	equalList(t, slices.Sorted(maps.Keys(ours)), without(slices.Sorted(maps.Keys(recorded)), "enterprise_")...)
}

func TestClickHasTheRecordedFields(t *testing.T) {
	w := newWorkspace(t)
	clickFields := func(ts string) []string {
		request, err := w.ClickRequest(operator, ops, ts, "approve")
		must(t, err)
		return fields("", []byte(formOf(t, request.Body).Get("payload")))
	}
	onEphemeral := fields("", reference.Read(t, "slack/inbound/block_actions_message.json"))
	equalList(t, clickFields(w.post(approveButton(), slack.MsgOptionPostEphemeral(operator))), without(onEphemeral, ".state")...)

	var envelope struct{ Payload json.RawMessage }
	must(t, json.Unmarshal(reference.Read(t, "slack/socket/interactive.json"), &envelope))
	equalList(t, clickFields(w.post(approveButton())), fields("", envelope.Payload)...)
}

func TestRepliesHaveTheDocumentedFields(t *testing.T) {
	w := newWorkspace(t)
	args := `{"channel":"` + ops + `","user":"` + operator + `","text":"hi","limit":1,"ts":"` + w.post(text("one")) + `"}`
	w.post(text("two"))
	// These come only with features that are not simulated.
	absent := []string{".message.attachments", ".message.username", ".message.subtype", ".pin_count"}
	for _, method := range []string{"auth.test", "chat.postMessage", "chat.postEphemeral", "chat.update", "conversations.history"} {
		ours := fields("", w.callJSON(method, args))
		for _, field := range without(fields("", readMethod(t, method).Examples["success"]), absent...) {
			if !slices.Contains(ours, field) {
				t.Errorf("%s: the reply lacks %s", method, field)
			}
		}
	}
}

func TestErrorCodesAreDocumented(t *testing.T) {
	w := newWorkspace(t)
	provokeRefusals(t, w)
	for _, call := range w.Calls() {
		if call.Error != "" && !slices.Contains(readMethod(t, call.Method).Errors, call.Error) {
			t.Errorf("%s has no error %s", call.Method, call.Error)
		}
	}
}
