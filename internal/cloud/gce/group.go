package gce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

const (
	groupKind = "group"
	// groupTimeout is ample: these operations start no VM.
	groupTimeout = 5 * time.Minute
)

// A groupState is an unmanaged instance group as it was just read.
type groupState struct {
	*compute.InstanceGroup
	ref     ref
	members []string          // sorted
	status  map[string]string // of each member
}

// groupFind reads the group that the arguments name. If there is none, it says where it looked and what is close.
func (c *Client) groupFind(ctx context.Context, args groupArgs) (groupState, error) {
	r, err := c.resolve(args.named())
	if err != nil {
		return groupState{}, err
	}
	group, exists, err := c.groupReadUnmanaged(ctx, r)
	if exists || err != nil {
		return group, err
	}
	others, _, _ := c.groupsOf(ctx, r.Project) // only for the hint
	refs := make([]ref, len(others))
	for i, other := range others {
		refs[i] = other.ref
	}
	return group, cloud.Errorf("There is no unmanaged instance group %s in %s.%s", r.Name, r.place(), groupHint(r, refs))
}

// groupReadUnmanaged refuses the instance group of a managed group, which the API lists among the others.
func (c *Client) groupReadUnmanaged(ctx context.Context, r ref) (group groupState, exists bool, err error) {
	if _, err = c.getMIG(ctx, r); !notFound(err) {
		return group, false, cmp.Or(err, cloud.Errorf("%s is a managed instance group, so use the mig commands: mig show %s.", r.Name, r))
	}
	return c.groupRead(ctx, r)
}

// groupRead reads a group and every page of its members.
func (c *Client) groupRead(ctx context.Context, r ref) (group groupState, exists bool, err error) {
	group = groupState{ref: r, status: map[string]string{}}
	if group.InstanceGroup, err = c.getInstanceGroup(ctx, r); notFound(err) {
		return group, false, nil
	}
	if err != nil {
		return group, false, err
	}
	all := &compute.InstanceGroupsListInstancesRequest{InstanceState: "ALL"}
	err = c.api.InstanceGroups.ListInstances(r.Project, r.Location, r.Name, all).Pages(ctx, func(page *compute.InstanceGroupsListInstances) error {
		for _, member := range page.Items {
			group.members = append(group.members, lastPart(member.Instance))
			group.status[lastPart(member.Instance)] = member.Status
		}
		return nil
	})
	if slices.Sort(group.members); notFound(err) {
		return group, false, &cloud.Error{Class: cloud.Transient, Message: "GCE has the group " + r.Name + " but not its list of members.", Cause: err}
	}
	return group, err == nil, classify(err)
}

// groupsOf lists a project's unmanaged groups by name, without their members, and the scopes that GCE could not reach.
func (c *Client) groupsOf(ctx context.Context, project string) (groups []groupState, unreachable []string, err error) {
	managers, unreachable, err := c.allMIGs(ctx, project)
	if err != nil {
		return nil, nil, err
	}
	managed := map[ref]bool{}
	for _, manager := range managers {
		managed[ref{project, lastPart(manager.Zone), manager.Name}] = true
	}
	err = c.api.InstanceGroups.AggregatedList(project).ReturnPartialSuccess(true).Pages(ctx, func(page *compute.InstanceGroupAggregatedList) error {
		for _, scope := range page.Items {
			for _, group := range scope.InstanceGroups {
				if r := (ref{project, lastPart(group.Zone), group.Name}); group.Zone != "" && !managed[r] {
					groups = append(groups, groupState{InstanceGroup: group, ref: r})
				}
			}
		}
		unreachable = append(unreachable, page.Unreachables...)
		return nil
	})
	slices.SortFunc(groups, func(a, b groupState) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ref.Location, b.ref.Location))
	})
	slices.Sort(unreachable)
	return groups, slices.Compact(unreachable), classify(err)
}

func (g groupState) has(vm string) bool {
	_, found := slices.BinarySearch(g.members, vm)
	return found
}

// groupPlan starts a plan for the group, which has no id if it is yet to be created.
func (c *Client) groupPlan(group groupState) cloud.Plan {
	target := cloud.Target{Scope: c.config.scope(group.ref.Project), Kind: groupKind, Name: group.ref.Name, Location: group.ref.place()}
	if group.Id != 0 {
		target.ID = strconv.FormatUint(group.Id, 10)
	}
	return cloud.Plan{
		Terms: cloud.Terms{Target: target, Risk: cloud.Routine},
		Links: []answer.Link{group.ref.console()}, Facts: cloud.Facts{Description: group.Description},
	}
}

func groupStep(title, opName string, op cloud.Op) cloud.Step {
	return cloud.Step{Title: title, Op: opName, Input: cloud.Input(op), Timeout: groupTimeout, Resend: cloud.ResendAtOnce}
}

// groupAwait is the progress of a call whose effect cannot be read yet.
func groupAwait(op *compute.Operation, a cloud.Attempt) cloud.Progress {
	if failure, failed := failureOf(op); failed {
		return failure
	}
	if unfinished(op) || (op == nil && !a.Accepted) {
		return cloud.Progress{Phase: cloud.NotStarted, Pending: op != nil, Receipt: receiptOf(op)}
	}
	return cloud.Progress{Phase: cloud.Working, Receipt: receiptOf(op)}
}

// groupCreation is the progress of an insert whose name is now taken. It is Done only if the resource is ours:
// by the operation's word or, where GCE has none to show, by being just what was sent.
func groupCreation(op *compute.Operation, a cloud.Attempt, r ref, id uint64, asSent bool) cloud.Progress {
	if _, failed := failureOf(op); failed || unfinished(op) {
		return groupAwait(op, a)
	}
	if a.Token == "" || !asSent || (op != nil && op.TargetId != 0 && op.TargetId != id) {
		return cloud.Progress{Phase: cloud.Failed, Note: fmt.Sprintf("Something else created %s in %s meanwhile.", r.Name, r.place())}
	}
	return cloud.Progress{Phase: cloud.Done, Receipt: receiptOf(op), Note: fmt.Sprintf("Created %s in %s.", r.Name, r.place())}
}
