package apptest

import (
	"encoding/json"
	"strings"

	"example.com/belay/internal/sim/slacksim"
	"example.com/belay/internal/store/storetest"
)

// ExpectNoLeaks fails the test if a secret of the world, or one of these, is in a log, in Slack or readable in Redis.
func (r *Rig) ExpectNoLeaks(secrets ...string) {
	r.t.Helper()
	var messages []slacksim.Message
	for _, user := range r.Slack.Users() {
		messages = append(messages, r.Seen(user.ID)...)
	}
	slack, err := json.Marshal(messages)
	r.Must(err)
	for place, text := range map[string]string{"the log": r.Logged(), "Slack": string(slack), "Redis": storetest.Dump(r.t.Context(), r.Bot.Store)} {
		for _, secret := range append(secrets, r.Secrets...) {
			if strings.Contains(text, secret) {
				r.t.Errorf("%q is in %s", secret, place)
			}
		}
	}
}
