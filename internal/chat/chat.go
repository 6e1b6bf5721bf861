// Package chat is all that knows Slack: requests coming in, and messages going out.
package chat

import (
	"cmp"
	"net/http"
	"time"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/secret"
)

const slackAPI = "https://slack.com/api"

// Config is the slack section.
type Config struct {
	BotToken      secret.Ref `yaml:"bot_token"      required:""` // used by workers
	SigningSecret secret.Ref `yaml:"signing_secret" required:""` // used by bots
	APIURL        cloud.URL  `yaml:"api_url"`                    // empty: Slack's
	// AuditChannel takes the messages that cannot be posted where they belong.
	AuditChannel policy.ChannelID `yaml:"audit_channel" required:""`
}

func (c Config) apiURL() string { return string(cmp.Or(c.APIURL, slackAPI)) + "/" }

// Limits are the rates that Slack allows the app, across all workers. Zero takes Slack's own.
type Limits struct {
	UpdatesPerMinute         uint `yaml:"slack_updates_per_minute"`           // default 50
	PostsPerChannelPerMinute uint `yaml:"slack_posts_per_channel_per_minute"` // default 60
}

// newHTTPClient has a timeout, which slack-go's default lacks, and follows no redirect with a secret in hand.
func newHTTPClient() *http.Client {
	client := cloud.NewHTTPClient()
	client.Timeout = 10 * time.Second
	return client
}
