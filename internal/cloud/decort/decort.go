// Package decort is a provider.
package decort

import "example.com/belay/internal/cloud"

// Provider is this provider's key in an environment's config.
const Provider = "decort"

// Config is an environment's decort section.
type Config struct{}

// Scopes lists what an environment with this config covers.
func (c Config) Scopes() []string { return nil }

// Kinds lists what the provider manages.
func Kinds() cloud.Catalogue { return nil }

// A Client is one environment's connection.
type Client struct{}

// Open loads the credentials. It makes no call.
func Open(Config) (*Client, error) { return new(Client), nil }

// Op implements cloud.Client.
func (c *Client) Op(string) cloud.Op { return nil }
