package app

import (
	"context"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/cloud/gce"
	"example.com/belay/internal/config"
)

// Catalogue lists every kind that Belay manages.
func Catalogue() cloud.Catalogue { return gce.Kinds() }

// A provider is one cloud as an environment configures it.
type provider struct {
	scopes []string
	open   func(context.Context) (cloud.Client, error)
}

func providers(env config.Environment) map[string]provider {
	configured := map[string]provider{}
	if c := env.GCE; c != nil {
		configured[gce.Provider] = provider{c.Scopes(), func(ctx context.Context) (cloud.Client, error) { return gce.Open(ctx, *c) }}
	}
	return configured
}
