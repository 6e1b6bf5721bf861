package gcesim_test

import (
	"net/http"
	"testing"

	"google.golang.org/api/googleapi"

	"example.com/belay/internal/sim/fault"
	"example.com/belay/internal/sim/gcesim"
)

// refusalOf sends a request that the real client would not.
func (c *cloud) refusalOf(client *http.Client, method, path string) error {
	reply, err := client.Do(must(http.NewRequestWithContext(c.t.Context(), method, c.url+path, nil)))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	return googleapi.CheckResponse(reply)
}

func TestBadRequestsAreRefused(t *testing.T) {
	const groups = "shop/zones/" + zone + "/instanceGroupManagers"
	c := newCloud(t, gcesim.Unverified{})
	for _, test := range []struct {
		method, path string
		status       int
		reason       string
	}{
		{"GET", "unknown/aggregated/instanceGroupManagers", 404, "notFound"},
		{"GET", "shop/zones/" + region + "/instanceGroupManagers", 400, "invalid"},
		{"GET", "shop/regions/" + zone + "/instanceGroupManagers", 400, "invalid"},
		{"GET", "shop/regions/" + region + "/instanceGroupManagers/web", 404, "notFound"},
		{"GET", groups + "/Web", 400, "invalid"},
		{"GET", groups + "?maxResults=501", 400, "invalid"},
		{"GET", groups + "?pageToken=d2Vi", 400, "invalid"},
		{"GET", groups + "?filter=targetSize%3D2", 400, "invalid"},
		{"GET", groups + "/web/listErrors?filter=name%3Dweb", 400, "invalid"},
		{"POST", groups + "/web/resize", 400, "required"},
		{"POST", groups + "/web/resize?size=two", 400, "invalid"},
		{"POST", groups + "/web/resize?size=4001", 400, "invalid"},
		{"DELETE", groups + "/web?requestId=job-1", 400, "invalid"},
		{"DELETE", groups + "/web?requestId=urn:uuid:" + requestID, 400, "invalid"},
		{"DELETE", groups + "/web?requestId=00000000-0000-0000-0000-000000000000", 400, "invalid"},
	} {
		t.Run(test.path, func(t *testing.T) {
			wantRefusal(t, c.refusalOf(c.client, test.method, "/compute/v1/projects/"+test.path), test.status, test.reason)
		})
	}
	equal(t, "mutations", len(c.Mutations()), 0)
}

func TestInjectedErrorsHaveGooglesBodies(t *testing.T) {
	for status, reason := range map[int]string{403: "forbidden", 429: "rateLimitExceeded", 500: "backendError"} {
		c := newCloud(t, gcesim.Unverified{})
		c.Faults.Add(fault.Rule{Status: status, Times: 1}) // not spent on the token request
		wantRefusal(t, errorOf(c.get()), status, reason)
	}
}
