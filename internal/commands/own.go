package commands

import (
	"context"

	"github.com/alecthomas/kong"
)

// own declares a verb that needs no cloud, and so is answered by the bot itself.
func own[A any](name, help, example string, run func(context.Context, Origin, A) (Reply, error)) verb {
	return verb{name: name, help: help, examples: []string{example}, prepare: func() (grammar, action) {
		args := new(A)
		return newGrammar(&noArgs{}, kong.Embed(args)), func(ctx context.Context, origin Origin) (Reply, error) { return run(ctx, origin, *args) }
	}}
}

type noArgs struct{}

func (noArgs) Validate() error { return nil }
