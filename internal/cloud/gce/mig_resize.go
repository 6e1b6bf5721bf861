package gce

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

const resizeOpName = "gce.mig.resize"

// maxSize is far above what GCE allows a group. It only stops a slip of the finger at the door.
const maxSize = 100_000

// A size is a number of VMs, or with a sign a number to add or remove.
type size string

func (s size) from(current int64) (int64, error) {
	n, err := strconv.ParseInt(string(s), 10, 64)
	if err != nil || max(n, -n) > maxSize {
		return 0, fmt.Errorf("the size must be a whole number up to %d, such as 4, +2 or -2, and not %q", maxSize, string(s))
	}
	if strings.ContainsAny(string(s), "+-") {
		n += current
	}
	return n, nil
}

type resizeArgs struct {
	migArgs
	Size size `arg:"" json:"size" help:"The number of VMs; or +2 or -2 to add or remove some."`
}

func (a resizeArgs) Validate() error {
	_, err := a.Size.from(0)
	return cmp.Or(a.migArgs.Validate(), err)
}

func (a resizeArgs) to(n int64) *cloud.Call {
	a.Size = size(strconv.FormatInt(n, 10))
	return cloud.NewCall(migKind, "resize", a)
}

func (c *Client) planResize(ctx context.Context, args resizeArgs) (cloud.Plan, error) {
	group, err := c.findMIG(ctx, args.migArgs)
	if err != nil {
		return cloud.Plan{}, err
	}
	from := group.TargetSize
	to, err := args.Size.from(from)
	if err != nil || to < 0 {
		return cloud.Plan{}, cloud.Errorf("%s has %s, so its size cannot change by %s.", group.Name, answer.Count(from, "VM"), args.Size)
	}
	if err := c.refuseIfAutoscaled(ctx, group); err != nil {
		return cloud.Plan{}, err
	}

	plan := c.plan(group)
	plan.Absolute = args.to(to)
	step := cloud.Step{
		Title: "Resize to " + answer.Count(to, "VM"), Op: resizeOpName, Timeout: migTimeout, Resend: cloud.ResendAtOnce,
		Input: cloud.Input(&resizeOp{migChange: migChange{group.ref, group.id()}, From: from, To: to}),
	}
	switch {
	case to == from && group.settled():
		plan.Impact = []string{group.Name + " already has " + answer.Count(to, "VM") + "."}
		return plan, nil
	case to == from:
		step.Title = "Wait for " + answer.Count(to, "VM")
		plan.Impact = []string{fmt.Sprintf("The size is already %d, with %s. Belay only waits for the group to settle.", to, group.readiness())}
		plan.Steps = []cloud.Step{step}
		return plan, nil
	}

	plan.Steps, plan.Undo = []cloud.Step{step}, args.to(from)
	plan.Changes = []cloud.FieldChange{{Field: "size", From: fmt.Sprint(from), To: fmt.Sprint(to)}}
	plan.Facts.VMs, plan.UndoRisk = int(max(to-from, from-to)), cloud.Routine
	if to > from {
		if plan.UndoRisk = cloud.Disruptive; len(group.stateLostWithVMs(nil)) > 0 {
			plan.UndoRisk = cloud.Destructive
		}
		plan.Impact = []string{"Creates " + answer.Count(to-from, "VM") + "."}
		return plan, nil
	}
	return plan, c.addCostOfShrinking(ctx, &plan, group, to)
}

func (c *Client) addCostOfShrinking(ctx context.Context, plan *cloud.Plan, group mig, to int64) error {
	plan.Risk = cloud.Disruptive
	plan.Impact = []string{fmt.Sprintf("Deletes %d of %s.", group.TargetSize-to, answer.Count(group.TargetSize, "VM"))}
	if to == 0 {
		plan.Harm, plan.Warnings = cloud.Empty, []string{"The group will have no VMs left."}
	}
	vms, err := c.managedVMs(ctx, group.ref)
	if lost := group.stateLostWithVMs(vms); len(lost) > 0 {
		plan.Risk, plan.Deletes, plan.Undo = cloud.Destructive, lost, nil
		plan.NoUndo = "The stateful data of the deleted VMs goes with them."
	}
	return err
}

func (c *Client) refuseIfAutoscaled(ctx context.Context, group mig) error {
	name := lastPart(group.status().Autoscaler)
	if name == "" {
		return nil
	}
	autoscaler, err := c.getAutoscaler(ctx, group.ref, name)
	if err != nil || (autoscaler.AutoscalingPolicy != nil && autoscaler.AutoscalingPolicy.Mode == "OFF") {
		return err
	}
	return cloud.Errorf("The autoscaler %s sets the size of %s, and would refuse or undo a resize. Change its limits or turn it off first.", name, group.Name)
}

// resizeOp sets the target size and waits for the VMs. GCE's operation is done once the size is set, long before they are.
type resizeOp struct {
	client *Client
	migChange
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (o *resizeOp) Start(ctx context.Context, a cloud.Attempt) (string, error) {
	op, err := o.client.resizeMIG(ctx, o.Group, o.To, a.Token)
	return receiptOf(op), err
}

func (o *resizeOp) Check(ctx context.Context, a cloud.Attempt) (cloud.Progress, error) {
	op, group, present, err := o.observe(ctx, o.client, a)
	if failure, failed := failureOf(op); err != nil || (failed && (!present || group.TargetSize != o.To)) {
		return failure, err
	}
	progress := cloud.Progress{Phase: cloud.Failed, Receipt: receiptOf(op)}
	switch {
	case !present:
		progress.Note = "The group " + o.Group.Name + " was deleted meanwhile."
	case group.TargetSize == o.To:
		o.count(&progress, group)
		if progress.Phase == cloud.Working && a.Last.Phase == cloud.Working && progress.Count == a.Last.Count {
			progress.Note = o.client.latestVMError(ctx, o.Group, a.Since)
		}
	case group.TargetSize == o.From && a.Last.Phase != cloud.Working && !tookEffect(op, a):
		progress.Phase, progress.Pending = cloud.NotStarted, unfinished(op)
	default:
		progress.Note = fmt.Sprintf("Something else set the size of %s to %d meanwhile.", o.Group.Name, group.TargetSize)
	}
	return progress, nil
}

// count measures the VMs against the new size. Shrinking does not wait for the rest to be healthy: it is how a stuck group is rescued.
func (o *resizeOp) count(progress *cloud.Progress, group mig) {
	vms, done := group.census(), group.settled()
	switch {
	case o.To < o.From:
		done = vms.total <= o.To && vms.deleting == 0
		progress.Count, progress.Total, progress.Unit = int(o.From-vms.total), int(o.From-o.To), "VMs removed"
	case o.To > o.From:
		progress.Count, progress.Total, progress.Unit = int(vms.ready-o.From), int(o.To-o.From), "VMs added"
	default:
		progress.Count, progress.Total, progress.Unit = int(vms.ready), int(o.To), "VMs running"
	}
	progress.Phase, progress.Count = cloud.Working, min(max(progress.Count, 0), progress.Total)
	if done {
		progress.Phase, progress.Note = cloud.Done, fmt.Sprintf("%s has %s.", group.Name, group.readiness())
	}
}
