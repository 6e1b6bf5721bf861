package cloudstack

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/sim/reference"
)

// replaying returns a client for which CloudStack gives one reply to every call.
func replaying(t *testing.T, status int, body string) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}))
	t.Cleanup(server.Close)
	hidden := secrets{"Key-1", "Secret-1", "a B~$"}
	return &Client{secrets: hidden, api: &signedCaller{
		http: cloud.NewHTTPClient(), url: server.URL, apiKey: hidden[0], secretKey: hidden[1], secrets: hidden, now: time.Now,
	}}
}

// recorded replays a recording as the reply to a command, since some are filed under another's key.
func recorded(t *testing.T, name, command string) *Client {
	t.Helper()
	body := reference.Read(t, "cloudstack/"+name+".json")
	var envelope map[string]json.RawMessage
	if err := json.Unmarshal(body, &envelope); err != nil {
		t.Fatal(err)
	}
	for _, inner := range envelope {
		if len(envelope) == 1 {
			body = inner
		}
	}
	return replaying(t, http.StatusOK, fmt.Sprintf(`{"%sresponse":%s}`, strings.ToLower(command), body))
}

func TestSigningVectors(t *testing.T) {
	var vectors []struct {
		Name, Secret, Signature string
		Params                  params
	}
	if err := json.Unmarshal(reference.Read(t, "cloudstack/signing-vectors.json"), &vectors); err != nil || len(vectors) == 0 {
		t.Fatal("no vectors:", err)
	}
	for _, v := range vectors {
		if got := v.Params.sign(v.Secret); got != v.Signature {
			t.Errorf("%s: signed %s, want %s", v.Name, got, v.Signature)
		}
	}
}

func TestRecordedHostIsDecoded(t *testing.T) {
	doc, err := recorded(t, "listHosts", "listHosts").listHosts(t.Context(), listArgs{})
	if want := "Up and Enabled 0 GiB of 8 GiB allocated 172.16.15.5 Sandbox-simulator/POD0/C0"; !strings.Contains(fmt.Sprint(doc.Rows), want) {
		t.Errorf("want %q in %v (%v)", want, doc.Rows, err)
	}
	add := addOp{onHost: onHost{client: recorded(t, "addHost", "addHost")}}
	if id, err := add.Start(t.Context(), cloud.Attempt{}); id != "d9960e4d-5da9-47be-af88-5cd19473b844" {
		t.Errorf("addHost gave %q, %v", id, err)
	}
	if hosts, err := recorded(t, "empty-list", "listHosts").hosts(t.Context(), params{}); len(hosts) > 0 || err != nil {
		t.Errorf("an empty list gave %v, %v", hosts, err)
	}
	deletion := deleteOp{onHost: onHost{client: recorded(t, "success-string", "deleteHost")}}
	if _, err := deletion.Start(t.Context(), cloud.Attempt{}); err != nil {
		t.Error(err)
	}
}

func TestRecordedPlacesAreDecoded(t *testing.T) {
	for command, want := range map[string]string{
		"listZones": "2 (Chicago)", "listPods": "2 (Dev Zone 2/Dev Pod 2)", "listClusters": "388a9023-f0a9-43f1-a962-b8689e0fca09 (SimZone1/POD0/SimCluster1)",
	} {
		places, err := list[place](t.Context(), recorded(t, command, command), command, params{})
		if len(places) < 2 || places[1].label() != want {
			t.Errorf("%s gave %v, %v", command, places, err)
		}
	}
}

func TestRecordedVMsAreDecoded(t *testing.T) {
	for command, want := range map[string]vm{
		"listVirtualMachines": {ID: "915653c4-298b-4d74-bdee-4ced282114f1", Name: "testDummyVM", State: "Running", Memory: "256", kind: userVM},
		"listRouters":         {ID: "634c57f2-5ea2-487b-a5d3-5bb5550de691", Name: "r-21786-VM", State: "Running", kind: router},
	} {
		if vms, err := recorded(t, command, command).vms(t.Context(), want.kind, params{}); len(vms) != 1 || vms[0] != want {
			t.Errorf("%s gave %v, %v", command, vms, err)
		}
	}
}

func TestRecordedJobsAreDecoded(t *testing.T) {
	for name, want := range map[string]int{"prepareHostForMaintenance-job": jobSucceeded, "job-success-bool": jobSucceeded, "failed-job-entry": jobFailed} {
		on := onHost{client: recorded(t, name, "queryAsyncJobResult")}
		job, err := on.jobOf(t.Context(), prepareCommand, cloud.Attempt{Receipt: "recorded"})
		if !job.is(want) || (want == jobFailed) != strings.Contains(job.failure(), "Internal error") {
			t.Errorf("%s gave %+v, %v", name, job, err)
		}
	}
	on := onHost{client: recorded(t, "listAsyncJobs", "listAsyncJobs"), Host: hostRef{ID: "some-host"}}
	if job, err := on.pendingJob(t.Context(), prepareCommand); job.ID != "" || err != nil {
		t.Errorf("a job that names no host was taken for ours: %+v, %v", job, err)
	}
}

func TestRecordedErrorIsDecoded(t *testing.T) {
	_, err := replaying(t, codeBadParameter, string(reference.Read(t, "cloudstack/error-431.json"))).api.Call(t.Context(), "deployVirtualMachine", nil)
	if got := cloud.AsError(err); got.Class != cloud.Permanent || !strings.Contains(got.Message, "431: Unable to find service offering: 104") {
		t.Errorf("got %+v", got)
	}
}
