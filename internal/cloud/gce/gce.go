// Package gce is the provider for Google Compute Engine.
package gce

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	compute "google.golang.org/api/compute/v0.beta"
	"google.golang.org/api/option"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/secret"
)

// Provider is this provider's key in an environment's config.
const Provider = "gce"

const (
	googleEndpoint = "https://compute.googleapis.com"
	tokenTimeout   = 15 * time.Second
)

// Config is an environment's gce section.
type Config struct {
	Project     string      `yaml:"project" required:""`
	Projects    []string    `yaml:"projects"` // others that a command may name
	Zone        Zone        `yaml:"zone"`     // empty: commands must say where
	Credentials Credentials `yaml:"credentials" required:""`
	Endpoint    Endpoint    `yaml:"endpoint"` // empty: Google's
}

// Credentials is a reference to a service account's key, or "default" for Application Default Credentials.
type Credentials string

const defaultCredentials Credentials = "default"

// UnmarshalText accepts "default" or a secret reference.
func (c *Credentials) UnmarshalText(text []byte) error {
	if *c = Credentials(text); *c == defaultCredentials {
		return nil
	}
	return new(secret.Ref).UnmarshalText(text)
}

// An Endpoint is the scheme and host of the API.
type Endpoint cloud.URL

// UnmarshalText refuses a path, which the client adds.
func (e *Endpoint) UnmarshalText(text []byte) error {
	if err := (*cloud.URL)(e).UnmarshalText(text); err != nil {
		return err
	}
	if parsed, _ := url.Parse(string(*e)); parsed.Path != "" {
		return errors.New("give the scheme and host only, as in " + googleEndpoint)
	}
	return nil
}

// Scopes lists what an environment with this config covers.
func (c Config) Scopes() []string {
	var scopes []string
	for _, project := range c.projects() {
		scopes = append(scopes, c.scope(project))
	}
	return scopes
}

// scope is the same through each of Google's host names, so that locks and protection hold across them.
func (c Config) scope(project string) string {
	endpoint := string(c.Endpoint)
	if endpoint == "" || strings.HasSuffix(endpoint, ".googleapis.com") {
		endpoint = googleEndpoint
	}
	return endpoint + "/projects/" + project
}

func (c Config) projects() []string { return append([]string{c.Project}, c.Projects...) }

func (c Config) allows(project string) error {
	if !slices.Contains(c.projects(), project) {
		return cloud.Errorf("This environment does not cover the project %s. It covers %s.", project, strings.Join(c.projects(), ", "))
	}
	return nil
}

// Kinds lists what the provider manages.
func Kinds() cloud.Catalogue { return cloud.Catalogue{migVerbs()} }

// A Client is one environment's connection to GCE.
type Client struct {
	config Config
	api    *compute.Service
}

// Open loads the credentials. It makes no call, unless they are Application Default Credentials.
func Open(ctx context.Context, config Config) (*Client, error) {
	plain := cloud.NewHTTPClient()
	// Tokens are fetched outside any call's context, for as long as the client lives.
	forTokens := context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout})
	tokens, err := tokenSource(forTokens, config.Credentials)
	if err != nil {
		return nil, err
	}
	plain.Transport = &oauth2.Transport{Source: tokens, Base: plain.Transport}
	endpoint := string(cmp.Or(config.Endpoint, googleEndpoint)) + "/compute/beta/"
	api, err := compute.NewService(ctx, option.WithHTTPClient(plain), option.WithEndpoint(endpoint))
	if err != nil {
		return nil, err
	}
	return &Client{config: config, api: api}, nil
}

func tokenSource(ctx context.Context, credentials Credentials) (oauth2.TokenSource, error) {
	if credentials == defaultCredentials {
		return google.DefaultTokenSource(ctx, compute.ComputeScope)
	}
	key, err := secret.Ref(credentials).Resolve()
	if err != nil {
		return nil, err
	}
	account, err := google.JWTConfigFromJSON([]byte(key), compute.ComputeScope)
	if err != nil {
		// The decoder's own error may quote the key.
		return nil, &secret.Error{Ref: secret.Ref(credentials), Cause: "is not the JSON key of a service account"}
	}
	return account.TokenSource(ctx), nil
}

// Op implements cloud.Client.
func (c *Client) Op(name string) cloud.Op { return cmp.Or(c.migOp(name)) }
