package cloudstacksim

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"testing"
	"time"

	"example.com/belay/internal/sim/reference"
)

func TestSigningVectors(t *testing.T) {
	var vectors []struct {
		Name, Secret, Signature string
		Params                  map[string]string
	}
	if err := json.Unmarshal(reference.Read(t, "cloudstack/signing-vectors.json"), &vectors); err != nil || len(vectors) == 0 {
		t.Fatal("no vectors:", err)
	}
	for _, v := range vectors {
		sent := url.Values{}
		for name, value := range v.Params {
			sent.Set(name, value)
		}
		if got := sign(sent, v.Secret); got != v.Signature {
			t.Errorf("%s: signed %s, want %s", v.Name, got, v.Signature)
		}
	}
}

// unrecorded are the fields that a recording lacks for its age, or for the state that its resource was in.
var unrecorded = map[string][]string{
	"listRouters":      {"hostid", "hostname", "hypervisor", "podid", "podname"},
	"listZones":        {"allocationstate", "count"},
	"error-431":        {"uuidList", "cserrorcode"},
	"failed-job-entry": {"completed", "jobinstanceid", "jobinstancetype", "jobresulttype"},
	"listAsyncJobs":    {"cmd", "jobinstanceid", "jobinstancetype", "jobstatus"},
}

// numericIDs are the recordings from servers that had no UUIDs yet.
var numericIDs = []string{"listZones", "listPods", "listCapacity", "failed-job-entry"}

func TestRepliesHaveTheRecordedShape(t *testing.T) {
	s := New(Config{APIKey: "key", SecretKey: "secret", Pace: time.Hour})
	server := httptest.NewServer(s)
	defer server.Close()
	place := Place{"zone", "pod", "cluster"}
	s.AddHost(Host{Name: "full", IP: "192.0.2.1", Place: place, VMs: []VM{{Name: "vm"}, {Name: "router", Sort: Router}}})
	empty := s.AddHost(Host{Name: "empty", IP: "192.0.2.2", Place: place})
	s.AddMachine(Machine{URL: "http://192.0.2.3", Name: "new", Username: "root"})
	cluster := s.Clusters()[0]

	// like holds a reply to a recording, and returns what its envelope has.
	like := func(recording, query string) map[string]any {
		t.Helper()
		got := content(t, get(t, server.URL, query))
		if recording != "" {
			compareShape(t, recording, "", got, content(t, reference.Read(t, "cloudstack/"+recording+".json")))
		}
		return got
	}
	for _, command := range []string{"listHosts", "listZones", "listPods", "listClusters", "listCapacity", "listVirtualMachines", "listRouters"} {
		if len(like(command, "listall=true&command="+command)) == 0 {
			t.Errorf("%s is empty", command)
		}
	}
	like("empty-list", "command=listHosts&name=none")
	like("error-431", "command=listHosts&page=1")
	like("addHost", "command=addHost&hypervisor=KVM&username=root&url=http://192.0.2.3&zoneid="+cluster.ZoneID+"&podid="+cluster.PodID+"&clusterid="+cluster.ID)

	prepare := func() string {
		return "command=queryAsyncJobResult&jobid=" + like("", "command=prepareHostForMaintenance&id="+empty)["jobid"].(string)
	}
	query := prepare()
	like("listAsyncJobs", "command=listAsyncJobs")
	s.SetPace(0)
	like("prepareHostForMaintenance-job", query)
	like("failed-job-entry", prepare())
	like("success-string", "command=deleteHost&id="+empty)
}

func get(t *testing.T, base, query string) []byte {
	t.Helper()
	sent, _ := url.ParseQuery(query + "&apiKey=key&response=json&signatureversion=3&expires=2999-01-01T00:00:00Z")
	sent.Set("signature", sign(sent, "secret"))
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, base+Path+"?"+sent.Encode(), nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return body
}

// content takes off the envelope, if there is one.
func content(t *testing.T, body []byte) map[string]any {
	t.Helper()
	var outer map[string]any
	if err := json.Unmarshal(body, &outer); err != nil {
		t.Fatal(err)
	}
	for _, value := range outer {
		if inner, ok := value.(map[string]any); ok && len(outer) == 1 {
			return inner
		}
	}
	return outer
}

// compareShape demands that each field of got is in the recording, with the same JSON type.
func compareShape(t *testing.T, recording, field string, got, want any) {
	t.Helper()
	_, number := want.(float64)
	switch {
	case want == nil && slices.Contains(unrecorded[recording], field):
		return
	case number && slices.Contains(numericIDs, recording) && slices.Contains([]string{"id", "zoneid", "podid", "jobid", "accountid", "userid"}, field):
		want = ""
	}
	if reflect.TypeOf(got) != reflect.TypeOf(want) {
		t.Errorf("%s: %s is %#v, and was recorded as %#v", recording, field, got, want)
		return
	}
	switch got := got.(type) {
	case map[string]any:
		for name, value := range got {
			compareShape(t, recording, name, value, want.(map[string]any)[name])
		}
	case []any:
		compareShape(t, recording, field, got[0], want.([]any)[0])
	}
}
