package gcesim_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/oauth2/google"
	"golang.org/x/oauth2/jwt"
	compute "google.golang.org/api/compute/v0.beta"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"example.com/belay/internal/sim/gcesim"
)

const (
	project   = "shop"
	zone      = "europe-west4-a"
	region    = "europe-west4"
	requestID = "d2b7c1f0-52a4-4c6e-9f1d-3a8e5b7c9d01"

	operationTime = 10 * time.Second
	vmTime        = 30 * time.Second
)

// A cloud is a simulator holding the zonal group "web" of two VMs, and the real client connected to it.
type cloud struct {
	*gcesim.Server
	t       *testing.T
	url     string
	client  *http.Client
	api     *compute.Service
	elapsed atomic.Int64
}

func newCloud(t *testing.T, unverified gcesim.Unverified) *cloud {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	c := &cloud{t: t, url: "http://" + server.Listener.Addr().String()}
	start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	c.Server = gcesim.New(gcesim.Config{
		URL:           c.url,
		Projects:      []string{project, "other"},
		Now:           func() time.Time { return start.Add(time.Duration(c.elapsed.Load())) },
		OperationTime: operationTime,
		VMTime:        vmTime,
		PageSize:      2,
		Unverified:    unverified,
	})
	server.Config.Handler = c.Server
	server.Start()
	t.Cleanup(server.Close)

	c.client = c.account().Client(t.Context())
	c.api = must(compute.NewService(t.Context(), option.WithHTTPClient(c.client), option.WithEndpoint(c.url+"/compute/beta/")))
	c.AddGroup(gcesim.Group{Project: project, Location: zone, Name: "web", Size: 2})
	return c
}

func (c *cloud) account() *jwt.Config {
	account := must(google.JWTConfigFromJSON(c.Credentials(), compute.ComputeScope))
	if account.TokenURL != c.url+"/token" {
		c.t.Fatalf("the credentials point at %q", account.TokenURL)
	}
	return account
}

func (c *cloud) pass(d time.Duration) { c.elapsed.Add(int64(d)) }

func (c *cloud) get() (*compute.InstanceGroupManager, error) {
	return c.api.InstanceGroupManagers.Get(project, zone, "web").Do()
}

func (c *cloud) resize(size int64) *compute.InstanceGroupManagersResizeCall {
	return c.api.InstanceGroupManagers.Resize(project, zone, "web", size)
}

func (c *cloud) delete() *compute.InstanceGroupManagersDeleteCall {
	return c.api.InstanceGroupManagers.Delete(project, zone, "web")
}

func (c *cloud) poll(op *compute.Operation) *compute.Operation {
	return must(c.api.ZoneOperations.Get(project, zone, op.Name).Do())
}

func (c *cloud) vms() []*compute.ManagedInstance {
	return must(c.api.InstanceGroupManagers.ListManagedInstances(project, zone, "web").Do()).ManagedInstances
}

func (c *cloud) wantActions(want string) {
	c.t.Helper()
	var actions []string
	for _, vm := range c.vms() {
		actions = append(actions, vm.CurrentAction)
	}
	equal(c.t, "actions", strings.Join(actions, " "), want)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantRefusal(t *testing.T, err error, status int, reason string) {
	t.Helper()
	refusal, ok := errors.AsType[*googleapi.Error](err)
	if !ok || refusal.Code != status || len(refusal.Errors) != 1 || refusal.Errors[0].Reason != reason {
		t.Errorf("got %v, want %d %s", err, status, reason)
	}
}

func wantFailure(t *testing.T, op *compute.Operation, status int64, code string) {
	t.Helper()
	if op.Status != "DONE" || op.HttpErrorStatusCode != status || op.Error == nil || op.Error.Errors[0].Code != code {
		t.Fatalf("got %s, want DONE with %d %s", must(op.MarshalJSON()), status, code)
	}
}
