package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"example.com/belay/internal/config"
	"example.com/belay/internal/policy"
)

// ConfigFlag is the flag that every program takes.
type ConfigFlag struct {
	Config string `env:"BELAY_CONFIG" placeholder:"FILE" help:"The YAML config."`
}

var errNoConfig = errors.New("give the config with --config FILE or BELAY_CONFIG")

// Check loads the config and returns its policy. It reads no secret, and uses no network.
func (f ConfigFlag) Check() (policy.Policy, error) {
	if f.Config == "" {
		return nil, errNoConfig
	}
	loaded, err := config.Load(f.Config, Catalogue())
	if err != nil {
		return nil, err
	}
	return policyOf(loaded), nil
}

// With opens the config that the flag names, for the length of run.
func (f ConfigFlag) With(run func(*Process) error) error {
	if f.Config == "" {
		return errNoConfig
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
