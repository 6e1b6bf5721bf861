package app

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"example.com/belay/internal/chat"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/jobs"
	"example.com/belay/internal/schedule"
)

// A Worker runs jobs and keeps their messages up to date.
type Worker struct {
	Jobs       *jobs.Worker
	Delivery   *chat.Delivery
	Schedules  *schedule.Book
	Configured []schedule.Definition // the config's schedules
}

// NewWorker loads every cloud's credentials, so that a bad one stops start-up and not a job at night.
func (p *Process) NewWorker(ctx context.Context) (*Worker, error) {
	clients := jobs.Clients{}
	for _, name := range p.config.EnvironmentNames() {
		clients[name] = map[string]cloud.Client{}
		for key, provider := range providers(p.config.Environments[name], p.Now) {
			client, err := provider.open(ctx)
			if err != nil {
				return nil, p.config.Locate(fmt.Errorf("environments.%s.%s: %w", name, key, err))
			}
			clients[name][key] = client
		}
	}
	uploader, err := chat.NewUploader(p.config.Slack)
	if err != nil {
		return nil, p.config.Locate(err)
	}
	delivery, err := chat.NewDelivery(p.config.Slack, p.config.Limits.Slack, p.Store, p.Log, p.Now)
	if err != nil {
		return nil, p.config.Locate(err)
	}
	deps := p.Deps
	if deps.Directory, err = chat.NewDirectory(p.config.Slack, p.Store, p.Log, p.Now); err != nil {
		return nil, p.config.Locate(err)
	}
	return &Worker{
		Jobs: jobs.NewWorker(deps, p.config.Limits.Jobs, clients, chat.NewResponder(p.config.Slack), uploader), Delivery: delivery,
		Schedules: schedule.NewBook(jobs.NewService(deps, p.config.Limits.Jobs)), Configured: p.config.Schedules,
	}, nil
}

// RunWorker works until ctx ends, then gives its jobs back. An empty opsAddr serves no probes.
func (p *Process) RunWorker(ctx context.Context, opsAddr string) error {
	worker, err := p.NewWorker(ctx)
	if err != nil {
		return err
	}
	p.Log.InfoContext(ctx, "working", "environments", p.Policy.Names())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return worker.Jobs.Run(ctx) })
	group.Go(func() error {
		worker.Delivery.Run(ctx)
		return nil
	})
	group.Go(func() error {
		worker.Schedules.Run(ctx, worker.Configured)
		return nil
	})
	group.Go(func() error { return p.serveOps(ctx, opsAddr) })
	return group.Wait()
}
