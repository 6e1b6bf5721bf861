// Command belay-bot receives Slack's commands and clicks, and stores them for the workers.
package main

import (
	"context"

	"github.com/alecthomas/kong"

	"example.com/belay/internal/app"
)

func main() {
	var flags struct {
		app.ConfigFlag
		Listen    string `default:":8080"    help:"Where to serve Slack's requests."`
		OpsListen string `placeholder:"ADDR" help:"Where to serve /healthz, /readyz and /metrics. Off unless given."`
	}
	kong.Parse(&flags, kong.Name("belay-bot"), kong.Description("Receive Slack's commands and clicks, and store them for the workers."))
	app.Main(func(ctx context.Context) error {
		return flags.With(func(p *app.Process) error { return p.RunBot(ctx, flags.Listen, flags.OpsListen) })
	})
}
