package app

import (
	"io"

	"example.com/belay/internal/commands"
	"example.com/belay/internal/jobs"
	"example.com/belay/internal/terminal"
)

// NewSession returns the command line's way in. It needs none of Slack's or the clouds' secrets.
func (p *Process) NewSession(out io.Writer, asJSON bool) terminal.Session {
	service := jobs.NewService(p.Deps, p.config.Limits.Jobs)
	return terminal.Session{Service: service, Runner: commands.NewRunner(service, p.Catalogue, p.Log), Out: out, JSON: asJSON}
}
