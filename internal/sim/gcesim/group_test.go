package gcesim_test

import (
	"strings"
	"testing"
	"time"

	"example.com/belay/internal/sim/gcesim"
)

func TestResizeIsDoneBeforeItsVMsFollow(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	op := must(c.resize(4).RequestId(requestID).Do())
	equal(t, "status at first", op.Status, "PENDING")

	c.pass(operationTime / 2)
	equal(t, "status halfway", c.poll(op).Status, "RUNNING")
	equal(t, "size halfway", must(c.get()).TargetSize, 2)

	c.pass(operationTime / 2)
	equal(t, "status", c.poll(op).Status, "DONE")
	group := must(c.get())
	equal(t, "size", group.TargetSize, 4)
	equal(t, "creating", group.CurrentActions.Creating, 2)
	equal(t, "stable", group.Status.IsStable, false)

	c.pass(vmTime)
	c.wantActions("NONE NONE NONE CREATING")
	c.pass(vmTime)
	equal(t, "stable at last", must(c.get()).Status.IsStable, true)
	equal(t, "mutations", c.Mutations(), []gcesim.Mutation{{Method: "resize", Group: "web", RequestID: requestID, Size: 4}})
}

func TestChangesBehindTheClientsBack(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	c.pass(time.Hour)
	c.SetSize("web", 3)
	c.wantActions("NONE NONE CREATING")
	c.SetSize("web", 1)
	c.wantActions("NONE DELETING")
	c.SetSize("web", 2)
	c.wantActions("NONE DELETING CREATING")
	c.SetVMTime(0)
	c.wantActions("NONE NONE")

	state, _ := c.Group("web")
	vms := c.vms()
	equal(t, "state", state, gcesim.GroupState{
		Project: project, Location: zone, Name: "web", Template: "web-template", TargetSize: 2, Stable: true,
		VMs: []gcesim.VM{{Name: vms[0].Name, Action: "NONE", Template: "web-template"}, {Name: vms[1].Name, Action: "NONE", Template: "web-template"}},
	})
	c.RemoveGroup("web")
	wantRefusal(t, errorOf(c.get()), 404, "notFound")
	equal(t, "mutations", len(c.Mutations()), 0)
}

func TestQuotaHoldsVMsUntilItIsRaised(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	c.SetVMQuota(3)
	op := must(c.resize(4).Do())
	c.pass(time.Hour)
	equal(t, "operation error", c.poll(op).Error, nil)
	c.wantActions("NONE NONE NONE CREATING")
	stuck := c.vms()[3]
	equal(t, "last attempt", stuck.LastAttempt.Errors.Errors[0].Code, "QUOTA_EXCEEDED")
	equal(t, "status of an uncreated VM", stuck.InstanceStatus, "")

	c.SetVMQuota(0)
	c.wantActions("NONE NONE NONE CREATING")
	c.pass(vmTime)
	c.wantActions("NONE NONE NONE NONE")
	equal(t, "last attempt", c.vms()[3].LastAttempt, nil)

	old := must(c.api.InstanceGroupManagers.ListErrors(project, zone, "web").Do()).Items
	equal(t, "old error", old[0].Error.Code, "QUOTA_EXCEEDED")
	equal(t, "its VM", old[0].InstanceActionDetails.Instance, stuck.Instance)
	equal(t, "times", []string{old[0].Timestamp, old[1].Timestamp}, []string{"2026-03-02T02:01:10.000-07:00", "2026-03-02T02:02:10.000-07:00"})
}

func TestDeleteRunsUntilTheVMsAreGone(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	op := must(c.delete().RequestId(requestID).Do())
	wantRefusal(t, errorOf(c.resize(3).Do()), 400, "resourceNotReady")
	wantRefusal(t, errorOf(c.delete().Do()), 400, "resourceNotReady")

	c.pass(operationTime + vmTime)
	equal(t, "status", c.poll(op).Status, "RUNNING")
	c.wantActions("DELETING")

	c.pass(time.Hour)
	equal(t, "end", c.poll(op).EndTime, "2026-03-02T02:01:10.000-07:00")
	wantRefusal(t, errorOf(c.get()), 404, "notFound")
	equal(t, "repeat", must(c.delete().RequestId(requestID).Do()).Name, op.Name)
	equal(t, "mutations", c.Mutations(), []gcesim.Mutation{{Method: "delete", Group: "web", RequestID: requestID}})
}

func TestGroupInUseCannotBeDeleted(t *testing.T) {
	for holder, group := range map[string]gcesim.Group{
		"backendServices/front": {Project: project, Location: zone, Name: "web", Size: 1, UsedBy: "front"},
		"autoscalers/web-as":    {Project: project, Location: zone, Name: "web", Size: 1, AutoscalerMode: "OFF"},
	} {
		t.Run(holder, func(t *testing.T) {
			c := newCloud(t, gcesim.Unverified{})
			c.AddGroup(group)
			op := must(c.delete().Do())
			c.pass(time.Hour)
			op = c.poll(op)
			wantFailure(t, op, 400, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE")
			equal(t, "names the holder", strings.Contains(op.Error.Errors[0].Message, holder), true)
			c.wantActions("NONE")
			equal(t, "mutations", len(c.Mutations()), 0)

			c = newCloud(t, gcesim.Unverified{InUseRefusedAtOnce: true})
			c.AddGroup(group)
			wantRefusal(t, errorOf(c.delete().Do()), 400, "resourceInUseByAnotherResource")
		})
	}
}

func TestOperationDoesNotTouchANamesake(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	op := must(c.delete().Do())
	c.AddGroup(gcesim.Group{Project: project, Location: zone, Name: "web", Size: 1})
	c.pass(time.Hour)
	wantFailure(t, c.poll(op), 404, "RESOURCE_NOT_FOUND")
	equal(t, "same id", must(c.get()).Id == op.TargetId, false)
	c.wantActions("NONE")
}

func TestStatefulDisksAndMissingStatus(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	c.AddGroup(gcesim.Group{Project: project, Location: zone, Name: "web", StatefulDisks: map[string]string{"data": "NEVER"}, OmitStatus: true})
	group := must(c.get())
	equal(t, "autoDelete", group.StatefulPolicy.PreservedState.Disks["data"].AutoDelete, "NEVER")
	equal(t, "status", group.Status, nil)
}
