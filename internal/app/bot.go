package app

import (
	"context"

	"golang.org/x/sync/errgroup"

	"example.com/belay/internal/chat"
	"example.com/belay/internal/commands"
	"example.com/belay/internal/jobs"
)

// NewBot returns the handler of Slack's requests. It reads no cloud credentials.
func (p *Process) NewBot() (*chat.Ingress, error) {
	people, err := chat.NewDirectory(p.config.Slack, p.Store, p.Log, p.Now)
	if err != nil {
		return nil, p.config.Locate(err)
	}
	deps := p.Deps
	deps.Directory = people
	runner := commands.NewRunner(jobs.NewService(deps, p.config.Limits.Jobs), p.Catalogue, p.Log)
	handler, err := chat.NewHandler(p.config.Slack, runner, people, p.Store.Keys, p.Log, p.Now)
	if err != nil {
		return nil, p.config.Locate(err)
	}
	ingress, err := chat.NewIngress(p.config.Slack, handler)
	return ingress, p.config.Locate(err)
}

// RunBot serves until ctx ends, then finishes the requests in hand. An empty opsAddr serves no probes.
func (p *Process) RunBot(ctx context.Context, addr, opsAddr string) error {
	ingress, err := p.NewBot()
	if err != nil {
		return err
	}
	defer ingress.Wait()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.serve(ctx, "slack", addr, ingress) })
	group.Go(func() error { return p.serveOps(ctx, opsAddr) })
	return group.Wait()
}
