package app

import (
	"context"
	"fmt"
	"sync"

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

func (w *Worker) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	loops.Go(func() { w.Delivery.Run(ctx) })
	loops.Go(func() { w.Schedules.Run(ctx, w.Configured) })
	return w.Jobs.Run(ctx)
}
