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
	for _, env := range p.Policy {
		if groups := env.Groups(); len(groups) > 0 {
			p.Log.Warn("user groups grant no role: list their members by user id", "env", env.Name, "groups", groups)
		}
	}
	runner := commands.NewRunner(jobs.NewService(p.Deps, p.config.Limits.Jobs), p.Catalogue, p.Log)
	ingress, err := chat.NewIngress(p.config.Slack, runner, p.Log)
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
