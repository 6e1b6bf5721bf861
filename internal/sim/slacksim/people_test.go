package slacksim_test

import (
	"encoding/json"
	"slices"
	"testing"

	"example.com/belay/internal/sim/reference"
	"example.com/belay/internal/sim/slacksim"
)

const sre = "S0SRE0000"

// expectRecorded fails for each field of ours that a recording lacks.
func expectRecorded(t *testing.T, ours json.RawMessage, recording string, except ...string) {
	t.Helper()
	recorded := fields("", reference.Read(t, "slack/"+recording))
	for _, field := range without(fields("", ours), except...) {
		if !slices.Contains(recorded, field) {
			t.Errorf("%s has no %s", recording, field)
		}
	}
}

func TestPeopleAndGroupsHaveOnlyRecordedFields(t *testing.T) {
	w := newWorkspace(t)
	w.SetGrid(slacksim.Grid{Enterprise: "E0GRID"})
	w.SetUser(slacksim.User{ID: operator, TimeZone: "Europe/Berlin", Stranger: true})
	w.SetGroup(sre, "sre", operator)
	expectRecorded(t, w.callJSON("users.info", `{"user":"`+operator+`"}`), "shapes/users.info.json")
	expectRecorded(t, w.callJSON("usergroups.list", `{"include_users":true}`), "shapes/usergroups.list.json")
	expectRecorded(t, w.MembersChanged(sre, []string{operator}, []string{approver}).Body, "shapes/SubteamMembersChangedPayload.json")
	expectRecorded(t, w.callJSON("auth.test", `{}`), "shapes/auth.test.json")
}

func TestGroupMembersAreRateLimitedAndHiddenWhenDisabled(t *testing.T) {
	w := newWorkspace(t)
	w.SetGroup(sre, "sre", operator)
	members, err := w.api.GetUserGroupMembers(sre)
	must(t, err)
	equalList(t, members, operator)

	w.DisableGroup(sre)
	for range 20 {
		_, _ = w.api.GetUserGroupMembers(sre)
	}
	equal(t, w.Calls()[19].Error, "no_such_subteam")
	equal(t, w.Calls()[20].Error, "ratelimited")
}
