package slacksim_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"example.com/belay/internal/sim/fault"
	"example.com/belay/internal/sim/slacksim"
)

func TestUpdateKeepsMetadataAndNotifiesNobody(t *testing.T) {
	w := newWorkspace(t)
	ts := w.post(text("asked by <@"+operator+">"), approveButton(), jobMetadata("waiting"))
	changed := w.Changed()

	equal(t, w.tryUpdate(ts, text("<!here> running")), "")
	select {
	case <-changed:
	default:
		t.Error("the edit was not announced")
	}
	m := w.Messages(ops, approver)[0]
	equal(t, m.Metadata.EventPayload["state"], "waiting")
	equalList(t, m.Pings, operator)
	equalList(t, m.Buttons())

	equal(t, w.tryUpdate(ts, text("done"), jobMetadata("succeeded")), "")
	m = w.Messages(ops, approver)[0]
	equal(t, m.Metadata.EventPayload["state"], "succeeded")
	equal(t, m.Edits, 2)
	equal(t, m.Versions[1].Text, "<!here> running")
}

func TestEphemeralAndDirectMessagesReachOneUser(t *testing.T) {
	w := newWorkspace(t)
	_, err := w.api.PostEphemeral(ops, operator, text("only you"))
	must(t, err)
	equalList(t, w.screen(ops, operator), "only you")
	equalList(t, w.screen(ops, approver))

	equal(t, w.tryPost(approver, text("your turn")), "")
	equalList(t, w.screen(slacksim.DirectChannel(approver), approver), "your turn")
}

func TestBotLosesAndRegainsAChannel(t *testing.T) {
	w := newWorkspace(t)
	ts := w.post(text("hello"))
	w.SetBotPresent(ops, false)
	equal(t, w.tryPost(ops, text("again")), "not_in_channel")
	equal(t, w.tryUpdate(ts, text("edited")), "cant_update_message")
	w.SetBotPresent(ops, true)
	equal(t, w.tryUpdate(ts, text("edited")), "")
	w.DeleteMessage(ops, ts)
	equal(t, w.tryUpdate(ts, text("edited")), "message_not_found")
}

func TestRateLimitsSlide(t *testing.T) {
	w := newWorkspace(t)
	ts := w.post(text("first"))
	w.advance(20500 * time.Millisecond)
	for range 59 {
		w.post(text("more"))
	}
	_, _, err := w.api.PostMessage(ops, text("too many"))
	limited, ok := errors.AsType[*slack.RateLimitedError](err)
	if !ok {
		t.Fatalf("got %v, want a rate limit", err)
	}
	equal(t, limited.RetryAfter, 40*time.Second)
	equal(t, w.tryPost(other, text("another channel")), "")
	w.advance(limited.RetryAfter)
	w.post(text("room for one"))
	equal(t, w.tryPost(ops, text("but not two")), "slack rate limit exceeded, retry after 20s")

	for range 50 {
		equal(t, w.tryUpdate(ts, text("edit")), "")
	}
	equal(t, w.tryUpdate(ts, text("edit")), "slack rate limit exceeded, retry after 1m0s")
	equal(t, w.Calls()[len(w.Calls())-1].Error, "ratelimited")
}

func TestFailNextAppliesNothing(t *testing.T) {
	w := newWorkspace(t)
	w.FailNext("chat.postMessage", "is_archived", 2)
	for _, want := range []string{"is_archived", "is_archived", ""} {
		equal(t, w.tryPost(ops, text("hello")), want)
	}
	equalList(t, w.screen(ops, operator), "hello")
	equal(t, w.Calls()[0], slacksim.Call{Method: "chat.postMessage", Channel: ops, Error: "is_archived", At: time.Unix(1_800_000_000, 0)})
}

func TestPostWhoseReplyWasLostIsInHistory(t *testing.T) {
	w := newWorkspace(t)
	w.Faults.Add(fault.Rule{Times: 1, Applied: true, Status: http.StatusBadGateway})
	equal(t, strings.Contains(w.tryPost(ops, text("job"), jobMetadata("running")), "502"), true)

	auth, err := w.api.AuthTest()
	must(t, err)
	for _, all := range []bool{true, false} {
		page, err := w.api.GetConversationHistory(&slack.GetConversationHistoryParameters{ChannelID: ops, IncludeAllMetadata: all})
		must(t, err)
		equal(t, page.Messages[0].BotID, auth.BotID)
		equal(t, page.Messages[0].Metadata.EventPayload["state"] == "running", all)
	}
}

func TestHistoryPagesBackToOldest(t *testing.T) {
	w := newWorkspace(t)
	oldest := w.post(text("too old"))
	for _, s := range []string{"1", "2", "3"} {
		w.post(text("reply"), slack.MsgOptionTS(w.post(text(s))))
		w.post(text("ephemeral"), slack.MsgOptionPostEphemeral(operator))
	}
	var read []string
	query := &slack.GetConversationHistoryParameters{ChannelID: ops, Oldest: oldest, Limit: 2}
	for _, more := range []bool{true, false} {
		page, err := w.api.GetConversationHistory(query)
		must(t, err)
		equal(t, page.HasMore, more)
		for _, m := range page.Messages {
			read = append(read, m.Text)
		}
		query.Cursor = page.ResponseMetaData.NextCursor
		w.post(text("posted between pages"))
	}
	equalList(t, read, "3", "2", "1")
}

func TestLongPostIsCut(t *testing.T) {
	w := newWorkspace(t)
	w.post(text(strings.Repeat("é", 40_001)))
	equal(t, len([]rune(w.Messages(ops, operator)[0].Text)), 40_000)
}

// provokeRefusals makes each method refuse in every way that it can.
func provokeRefusals(t *testing.T, w *workspace) {
	t.Helper()
	hello, onlyOperator := text("hello"), slack.MsgOptionPostEphemeral(operator)
	ts := w.post(slack.MsgOptionBlocks(richText(slack.NewRichTextSectionTextElement("hello", nil))))
	long := mrkdwn(strings.Repeat("x", 3000), true)
	tooLong, invalid := slack.MsgOptionBlocks(long, long, long, long), slack.MsgOptionBlocks(mrkdwn("", true))
	authTest := func(token string) string {
		_, err := w.client(token).AuthTest()
		return codeOf(err)
	}
	history := func(query slack.GetConversationHistoryParameters) string {
		_, err := w.api.GetConversationHistory(&query)
		return codeOf(err)
	}

	equal(t, authTest(""), "not_authed")
	equal(t, authTest("xoxb-wrong"), "invalid_auth")

	equal(t, w.tryPost("C0MISSING", hello), "channel_not_found")
	equal(t, w.tryPost(private, hello), "channel_not_found")
	equal(t, w.tryPost(unjoined, hello), "not_in_channel")
	equal(t, w.tryPost(ops), "no_text")
	equal(t, w.tryPost(ops, invalid), "invalid_blocks")
	equal(t, w.tryPost(ops, tooLong), "msg_blocks_too_long")
	equal(t, w.tryPost(ops, hello, slack.MsgOptionTS("1.000000")), "cannot_reply_to_message")
	equal(t, w.tryPost(ops, hello, jobMetadata(strings.Repeat("x", 4000))), "metadata_too_large")
	equal(t, w.tryPost(ops, hello, slack.MsgOptionMetadata(slack.SlackMetadata{EventType: "job"})), "invalid_metadata_schema")

	equal(t, w.tryPost(private, hello, onlyOperator), "channel_not_found")
	equal(t, w.tryPost(unjoined, hello, onlyOperator), "not_in_channel")
	equal(t, w.tryPost(ops, tooLong, onlyOperator), "msg_too_long")
	equal(t, w.tryPost(ops, hello, slack.MsgOptionPostEphemeral("U0STRANGER")), "user_not_in_channel")

	equal(t, w.tryUpdate(w.post(hello, onlyOperator), hello), "message_not_found")
	equal(t, w.tryUpdate(ts), "no_text")
	equal(t, w.tryUpdate(ts, invalid), "invalid_blocks")
	equal(t, w.tryUpdate(ts, tooLong), "msg_too_long")
	equal(t, w.tryUpdate(ts, text(strings.Repeat("x", 4001))), "msg_too_long")
	equal(t, w.tryUpdate(ts, slack.MsgOptionBlocks(long)), "block_mismatch")

	equal(t, history(slack.GetConversationHistoryParameters{ChannelID: unjoined}), "not_in_channel")
	equal(t, history(slack.GetConversationHistoryParameters{ChannelID: ops, Oldest: "yesterday"}), "invalid_ts_oldest")
	equal(t, history(slack.GetConversationHistoryParameters{ChannelID: ops, Latest: "today"}), "invalid_ts_latest")
	equal(t, history(slack.GetConversationHistoryParameters{ChannelID: ops, Cursor: "next"}), "invalid_cursor")
}

func TestRefusalsChangeNothing(t *testing.T) {
	w := newWorkspace(t)
	provokeRefusals(t, w)
	_, err := w.api.GetEmoji()
	equal(t, codeOf(err), "unknown_method")
	equalList(t, w.screen(ops, approver), "hello")
}
