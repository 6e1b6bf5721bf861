// Package demo runs the real bot and the real worker against simulators, so that Belay can be tried with no accounts.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"time"

	"github.com/alicebob/miniredis/v2"

	"example.com/belay/internal/app"
	"example.com/belay/internal/sim/world"
)

// pace is slow enough to watch VMs come and go, and quick enough for a short tour.
const pace = 600 * time.Millisecond

// Options describe a run of the demo.
type Options struct {
	Once bool // stop after the tour
	Out  io.Writer
	// WorkerCommand starts a worker, given --config. It must end when its standard input does.
	WorkerCommand []string
}

// A stage is Belay and its simulated surroundings, all running.
type stage struct {
	*world.World
	bot    *app.Process
	worker *workerProcess
}

// Run plays the tour, then unless Once stays up until ctx ends.
func Run(ctx context.Context, options Options) error {
	dir, err := os.MkdirTemp("", "belay-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	embedded := miniredis.NewMiniRedis()
	embedded.ClockTTL(true)
	if err := embedded.Start(); err != nil {
		return err
	}
	defer embedded.Close()

	var s stage
	if s.World, err = world.Start(world.Options{Dir: dir, RedisAddr: embedded.Addr(), Pace: pace}); err != nil {
		return err
	}
	defer s.Close()

	if s.bot, err = app.Open(s.ConfigPath, app.NewLogger(io.Discard), time.Now); err != nil {
		return err
	}
	defer s.bot.Close()
	ingress, err := s.bot.NewBot()
	if err != nil {
		return err
	}
	bot := httptest.NewServer(ingress)
	defer bot.Close()
	s.Slack.Connect(bot.URL)

	s.worker = &workerProcess{command: append(options.WorkerCommand, "--config", s.ConfigPath)}
	if err := s.worker.start(); err != nil {
		return err
	}
	defer s.worker.kill()

	err = s.playTour(ctx, options.Out)
	switch {
	case errors.Is(err, context.Canceled) && !options.Once:
		return nil
	case err != nil:
		return fmt.Errorf("the tour failed: %w\nThe worker's log:\n%s", err, s.worker.kill())
	}
	return nil
}
