package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// ConfigFlag is the flag that every program takes.
type ConfigFlag struct {
	Config string `env:"BELAY_CONFIG" placeholder:"FILE" help:"The YAML config."`
}

// With opens the config that the flag names, for the length of run.
func (f ConfigFlag) With(run func(*Process) error) error {
	if f.Config == "" {
		return errors.New("give the config with --config FILE or BELAY_CONFIG")
	}
	process, err := Open(f.Config, NewLogger(os.Stderr), time.Now)
	if err != nil {
		return err
	}
	defer process.Close()
	return run(process)
}

// Main runs a program until SIGINT or SIGTERM, and exits with 1 if it fails. A second signal kills it at once.
func Main(run func(context.Context) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	if err := run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
