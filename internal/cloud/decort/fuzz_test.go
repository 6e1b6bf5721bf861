package decort

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/belay/internal/cloud"
)

// FuzzReplies gives one body to every decoder. None may panic, repeat a credential, or take what is not a list for an empty one.
func FuzzReplies(f *testing.F) {
	const credential = "k3y"
	for _, seed := range []string{
		`[{"id":1,"name":"lab","status":"CREATED","resourceLimits":{"CU_C":-1,"CU_M":1536.5,"CU_D":0,"CU_DM":null},"vms":null,"secret":"k3y"}]`,
		`{"data":[{"id":1,"description":"x [belay:abc]","def_net_id":-1}],"entryCount":1}`, `{"data":null,"entryCount":0}`,
		`{"id":1,"Resources":{"Current":{"cpu":2},"Reserved":{"cpu":4}}}`, `{"Consumed":{"ram":1e3,"seps":{}},"reserved":null}`,
		`{'id': 1, 'secret': 'k3y'}`, `"Not signed in as k3y"`, `"bad \u006b3y"`, "<html>authkey=k3y</html>", "e30.eyJleHAiOjF9.c2ln",
		"true", "101", " null\n", "{}", "[null]", "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		list, listErr := decode[page[group]]("rg/list", body)
		one, getErr := decode[group]("rg/get", body)
		use, useErr := decode[usage]("rg/getResourceConsumption", body)
		_, idErr := decode[int]("rg/create", body)
		_, doneErr := decode[bool]("rg/delete", body)
		for _, err := range []error{listErr, getErr, useErr, idErr, doneErr} {
			if err != nil && (cloud.AsError(err).Class != cloud.Unknown || notFound(err) || strings.Contains(err.Error(), credential)) {
				t.Errorf("an unreadable reply gave %#v", err)
			}
		}
		if start := bytes.TrimSpace(body); listErr == nil && start[0] != '[' && !hasCount(start) {
			t.Errorf("%q passed for a list", body)
		}
		for _, g := range append(list.items, one) {
			for _, q := range quotas {
				if limit := q.in(g.Limits); (limit < 0 && limit != unlimited) || q.against(use, g) == "" {
					t.Errorf("the %s quota reads as %v", q.flag, limit)
				}
			}
		}

		text := reply{status: http.StatusConflict, body: body}.explanation(credential)
		if strings.Contains(text, credential) || utf8.RuneCountInString(text) > maxExplanation+1 {
			t.Errorf("the explanation is %q", text)
		}
		if _, isJWT := expiryOf(string(body)); isJWT && bytes.ContainsAny(body, " \r\n") {
			t.Errorf("%q passed for a JWT", body)
		}
	})
}

func hasCount(body []byte) bool {
	var counted struct{ EntryCount json.RawMessage }
	return json.Unmarshal(body, &counted) == nil && counted.EntryCount != nil
}

func TestExplanationStopsShortOfASecret(t *testing.T) {
	for _, tail := range []string{`{"id": 1, "secret": "%s"}`, "secret %s", "authkey=%s", "Bearer %s", "password: %s", "%s0123456789abcdef"} {
		body := "Group is busy: " + fmt.Sprintf(tail, "marked")
		if text := (reply{body: []byte(body)}).explanation("k3y"); text != "Group is busy" {
			t.Errorf("%s gave %q", body, text)
		}
	}
}
