// Package world is everything around Belay, simulated on loopback: a Slack workspace, a cloud,
// and a config file that points at them. The demo and the tests share it.
package world

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/belay/internal/sim/gcesim"
	"example.com/belay/internal/sim/slacksim"
)

// The people, whose names are their roles in prod. The guest has none.
const (
	Operator = "U0OPERATOR"
	Approver = "U0APPROVER"
	Lead     = "U0LEAD0000" // operator, approver and admin
	Viewer   = "U0VIEWER00"
	Guest    = "U0GUEST000"
)

// The channels. The bot has not been invited to the private one, and no environment may be used in the random one.
const (
	ProdChannel    = "C0PROD0000"
	PrivateChannel = "C0PRIVATE0"
	RandomChannel  = "C0RANDOM00"
	AuditChannel   = "C0AUDIT000"
)

// Where prod's groups are.
const (
	Project = "acme-prod"
	Zone    = "europe-west1-b"
	Region  = "europe-west1"
)

//go:embed belay.yaml
var configTemplate string

// Options describe a World.
type Options struct {
	Dir       string // takes the config and its secrets
	RedisAddr string
	Now       func() time.Time // nil means time.Now
	// Pace is how long a VM takes to come or go, and an operation to take effect.
	Pace       time.Duration
	Unverified gcesim.Unverified
}

// A World is running until Close.
type World struct {
	Slack      *slacksim.Server
	GCE        *gcesim.Server
	ConfigPath string
	// Secrets holds every credential in the world, so that a test can look for them where they must not be.
	Secrets []string

	servers []*httptest.Server
}

// Start serves the simulators and writes the config.
func Start(options Options) (*World, error) {
	w := &World{ConfigPath: filepath.Join(options.Dir, "belay.yaml")}
	key, botToken, signingSecret := rand.Text()+rand.Text(), "xoxb-"+rand.Text(), rand.Text()

	slackURL := w.serve(func(url string) http.Handler {
		w.Slack = slacksim.New(slacksim.Config{
			URL: url, BotToken: botToken, SigningSecret: signingSecret, Now: options.Now,
			Users: []slacksim.User{
				{ID: Operator, Name: "operator"}, {ID: Approver, Name: "approver"}, {ID: Lead, Name: "lead"},
				{ID: Viewer, Name: "viewer"}, {ID: Guest, Name: "guest"},
			},
			Channels: []slacksim.Channel{
				{ID: ProdChannel, Name: "prod"}, {ID: PrivateChannel, Name: "private", Private: true, BotAbsent: true},
				{ID: RandomChannel, Name: "random"}, {ID: AuditChannel, Name: "audit"},
			},
		})
		return w.Slack
	})
	gceURL := w.serve(func(url string) http.Handler {
		w.GCE = newGCE(url, options)
		return w.GCE
	})

	w.Secrets = []string{key, botToken, signingSecret, "PRIVATE KEY"}
	config := strings.NewReplacer("$DIR", options.Dir, "$REDIS", options.RedisAddr, "$SLACK", slackURL, "$GCE", gceURL).Replace(configTemplate)
	var err error
	for name, content := range map[string]string{
		"belay.yaml": config, "key": key, "bot-token": botToken, "signing-secret": signingSecret, "gce.json": string(w.GCE.Credentials()),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(options.Dir, name), []byte(content), 0o600))
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func newGCE(url string, options Options) *gcesim.Server {
	gce := gcesim.New(gcesim.Config{
		URL: url, Projects: []string{Project}, Now: options.Now,
		OperationTime: options.Pace, VMTime: options.Pace, Unverified: options.Unverified,
	})
	for _, group := range []gcesim.Group{
		{Name: "web", Location: Zone, Template: "web-v41", Size: 2},
		{Name: "batch", Location: Zone, Template: "batch-v7", Size: 3},
		{Name: "db-main", Location: Zone, Template: "db-v3", Size: 2},
		{Name: "api", Location: Region, Template: "api-v12", Size: 3},
	} {
		group.Project = Project
		gce.AddGroup(group)
	}
	return gce
}

// serve starts a simulator that needs to know its own address.
func (w *World) serve(build func(url string) http.Handler) (url string) {
	server := httptest.NewUnstartedServer(nil)
	url = "http://" + server.Listener.Addr().String()
	server.Config.Handler = build(url)
	server.Start()
	w.servers = append(w.servers, server)
	return url
}

// EditConfig replaces a piece of the config, for the programs that start afterwards.
func (w *World) EditConfig(old, replacement string) error {
	config, err := os.ReadFile(w.ConfigPath)
	if err != nil {
		return err
	}
	if !strings.Contains(string(config), old) {
		return errors.New("the config has no " + old)
	}
	return os.WriteFile(w.ConfigPath, []byte(strings.Replace(string(config), old, replacement, 1)), 0o600)
}

// Close stops the simulators.
func (w *World) Close() {
	for _, server := range w.servers {
		server.CloseClientConnections()
		server.Close()
	}
}
