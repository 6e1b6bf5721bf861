package gcesim_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/belay/internal/sim/gcesim"
	"example.com/belay/internal/sim/reference"
)

// A shape gives the JSON type of every field in some documents, by path. Array indexes are left out.
type shape map[string]string

var scopeKey = regexp.MustCompile(`^(zones|regions)/.*`)

func (s shape) add(path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var array []json.RawMessage
	switch {
	case value[0] == '{' && json.Unmarshal(value, &object) == nil:
		s[path] = "object"
		for key, field := range object {
			s.add(path+"."+scopeKey.ReplaceAllString(key, "SCOPE"), field)
		}
	case value[0] == '[' && json.Unmarshal(value, &array) == nil:
		s[path] = "array"
		for _, item := range array {
			s.add(path+"[]", item)
		}
	case value[0] == '"':
		s[path] = "string"
	case value[0] == 't', value[0] == 'f':
		s[path] = "boolean"
	case value[0] == 'n':
		s[path] = "null"
	default:
		s[path] = "number"
	}
}

// recorded merges the shapes found in recordings, each under the path given for it.
func recorded(t *testing.T, sources map[string]string) shape {
	merged := shape{}
	for file, root := range sources {
		whole := shape{}
		whole.add("", reference.Read(t, "gce/"+file))
		for path, kind := range whole {
			if rest, ok := strings.CutPrefix(path, root); ok {
				merged[rest] = kind
			}
		}
	}
	return merged
}

func (c *cloud) shapeOf(t *testing.T, method, path string) shape {
	request := must(http.NewRequestWithContext(t.Context(), method, c.url+"/compute/v1/projects/shop/"+path, nil))
	reply, err := c.client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	equal(t, "status", reply.StatusCode, http.StatusOK)
	sent := shape{}
	sent.add("", must(io.ReadAll(reply.Body)))
	return sent
}

func TestRepliesHaveTheRecordedShape(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	c.AddGroup(gcesim.Group{Project: project, Location: region, Name: "api", Size: 3, AutoscalerMode: "ON"})
	c.AddGroup(gcesim.Group{Project: project, Location: zone, Name: "batch", Size: 1, AutoscalerMode: "ON"})
	c.FailNextOperation("RESOURCE_NOT_FOUND", "The resource was not found")
	failed := must(c.resize(3).RequestId(requestID).Do())
	c.pass(time.Minute)

	const zonal, regional = "zones/" + zone, "regions/" + region
	groups := map[string]string{
		"mig-aggregated.json":    ".items.SCOPE.instanceGroupManagers[]",
		"mig-regional-list.json": ".items[]",
	}
	for _, test := range []struct {
		method, path string
		sources      map[string]string
		unrecorded   []string // in the discovery document, but newer than the recording or absent from it
	}{
		{"GET", zonal + "/instanceGroupManagers/web", groups, nil},
		{"GET", regional + "/instanceGroupManagers/api", groups, nil},
		{"GET", regional + "/instanceGroupManagers", map[string]string{"mig-regional-list.json": ""}, []string{".items[].status.allInstancesConfig", ".items[].instanceLifecyclePolicy"}},
		{"GET", "zones/europe-west2-b/instanceGroupManagers", map[string]string{"mig-empty-list.json": ""}, nil},
		{"GET", "aggregated/instanceGroupManagers?filter=name%3Dweb", map[string]string{"mig-aggregated.json": ""}, nil},
		{"GET", zonal + "/autoscalers/batch-as", map[string]string{"autoscaler-get.json": ".body"}, []string{".autoscalingPolicy.mode"}},
		{"GET", zonal + "/operations/" + failed.Name, map[string]string{"operations-failed.json": "[]"}, nil},
		{"POST", zonal + "/instanceGroupManagers/web/resize?size=2", map[string]string{"operations-groups.json": "[]"}, nil},
		{
			"POST", zonal + "/instanceGroupManagers/web/listManagedInstances", map[string]string{"managed-instances.json": ""},
			[]string{".managedInstances[].id", ".managedInstances[].name", ".managedInstances[].version"},
		},
	} {
		t.Run(test.path, func(t *testing.T) {
			want, sent := recorded(t, test.sources), c.shapeOf(t, test.method, test.path)
			for _, path := range slices.Sorted(maps.Keys(sent)) {
				excused := slices.ContainsFunc(test.unrecorded, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
				if !excused && sent[path] != want[path] {
					t.Errorf("%s is sent as %s but recorded as %q", path, sent[path], want[path])
				}
			}
		})
	}
}

func TestLinksNameGoogleAndNotTheSimulator(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	equal(t, "selfLink", must(c.get()).SelfLink, "https://www.googleapis.com/compute/beta/projects/shop/zones/europe-west4-a/instanceGroupManagers/web")
}
