package chat_test

import (
	"context"
	"testing"
	"time"

	"example.com/belay/internal/sim/world"
)

func TestRefreshOfASocketLosesNothing(t *testing.T) {
	r := newRig(t)
	r.Must(r.UseSocketMode())
	bot, err := r.Open().NewBot()
	r.Must(err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	stopped := make(chan error)
	go func() { stopped <- bot.Socket.Run(ctx) }()
	awaitSockets := func(n int) { r.Must(r.Await(ctx, func() bool { return r.Slack.Sockets() == n })) }
	askOnEach := func() {
		for range 3 {
			contains(t, r.Say(world.Operator, "whoami"), "You are @operator")
		}
	}

	awaitSockets(2)
	for range 3 {
		closeOld := r.Slack.RefreshSocket()
		askOnEach()
		awaitSockets(3) // the new one is open before the old one closes
		askOnEach()
		closeOld()
		askOnEach()
	}
	stop()
	r.Must(<-stopped)
	if bot.Ingress != nil || bot.Socket.Connected() {
		t.Error("the bot serves HTTP, or is still connected")
	}
}
