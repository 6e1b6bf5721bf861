package gce

import (
	"context"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

const groupDeleteOpName = "gce.group.delete"

func (c *Client) groupPlanDelete(ctx context.Context, args groupArgs) (cloud.Plan, error) {
	group, err := c.groupFind(ctx, args)
	if err != nil {
		return cloud.Plan{}, err
	}
	plan := c.groupPlan(group)
	plan.Risk, plan.Harm, plan.Facts.VMs = cloud.Destructive, cloud.Destroy, len(group.members)
	plan.Changes = []cloud.FieldChange{{Field: "group", From: "present", To: "absent"}}
	if ports := portsOf(group.NamedPorts); len(ports) > 0 {
		plan.Changes = append(plan.Changes, cloud.FieldChange{Field: "named ports", From: portList(ports), To: portList(nil)})
	}
	plan.Changes = append(plan.Changes, memberChanges(nil, group.members)...)
	plan.Impact = []string{"Deletes the group and keeps its " + answer.Count(len(group.members), "VM") + "."}
	plan.Undo, plan.UndoRisk = cloud.NewCall(groupKind, "create", group.createArgs(args)), cloud.Routine
	plan.Steps = []cloud.Step{groupStep("Delete the group", groupDeleteOpName, &groupDeleteOp{Group: group.ref, ID: group.Id})}
	return plan, nil
}

// groupDeleteOp deletes a group and waits until it can no longer be read.
type groupDeleteOp struct {
	client *Client
	Group  ref    `json:"group"`
	ID     uint64 `json:"id,string"`
}

func (o *groupDeleteOp) Start(ctx context.Context, a cloud.Attempt) (string, error) {
	op, err := o.client.api.InstanceGroups.Delete(o.Group.Project, o.Group.Location, o.Group.Name).RequestId(a.Token).Context(ctx).Do()
	if notFound(err) {
		return "", nil // Check confirms it
	}
	return receiptOf(op), classify(err)
}

func (o *groupDeleteOp) Check(ctx context.Context, a cloud.Attempt) (cloud.Progress, error) {
	op, err := o.client.operationOf(ctx, o.Group, a)
	if err != nil {
		return cloud.Progress{}, err
	}
	group, err := o.client.getInstanceGroup(ctx, o.Group)
	if notFound(err) || (err == nil && group.Id != o.ID) {
		return cloud.Progress{Phase: cloud.Done, Receipt: receiptOf(op), Note: o.Group.Name + " is gone."}, nil
	}
	return groupAwait(op, a), err
}
