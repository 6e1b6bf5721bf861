package apptest

import (
	"encoding/json"
	"fmt"
	"strings"

	"example.com/belay/internal/sim/slacksim"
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
	for place, text := range map[string]string{"the log": r.Logged(), "Slack": string(slack), "Redis": r.dumpRedis()} {
		for _, secret := range append(secrets, r.Secrets...) {
			if strings.Contains(text, secret) {
				r.t.Errorf("%q is in %s", secret, place)
			}
		}
	}
}

func (r *Rig) dumpRedis() string {
	ctx, redis := r.t.Context(), r.Bot.Store.Redis
	var dump strings.Builder
	for _, key := range redis.Keys(ctx, "*").Val() {
		// Each read but the one for the key's type fails, and adds nothing.
		fmt.Fprintln(&dump, key, redis.Get(ctx, key).Val(), redis.HGetAll(ctx, key).Val(), redis.SMembers(ctx, key).Val(),
			redis.LRange(ctx, key, 0, -1).Val(), redis.ZRange(ctx, key, 0, -1).Val(), redis.XRange(ctx, key, "-", "+").Val())
	}
	return dump.String()
}
