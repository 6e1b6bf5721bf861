package gce

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/belay/internal/cloud"
)

type groupPortsArgs struct {
	groupArgs
	Ports []port `arg:"" optional:"" name:"port" json:"ports,omitempty" help:"Every named port that the group is to have, each NAME:PORT."`
	None  bool   `json:"none,omitempty" help:"Leave the group with no named ports."`
}

func (a groupPortsArgs) Validate() error {
	if a.None == (len(a.Ports) > 0) {
		return errors.New("give either the ports or --none")
	}
	return errors.Join(a.groupArgs.Validate(), groupRefuseRepeats(a.Ports))
}

func groupRefuseRepeats(ports []port) error {
	for i, p := range ports {
		if slices.Contains(ports[:i], p) {
			return fmt.Errorf("the port %s is given twice", p)
		}
	}
	return nil
}

func (c *Client) groupPlanSetPorts(ctx context.Context, args groupPortsArgs) (cloud.Plan, error) {
	group, err := c.groupFind(ctx, args.groupArgs)
	if err != nil {
		return cloud.Plan{}, err
	}
	plan, from, to := c.groupPlan(group), portsOf(group.NamedPorts), args.Ports
	if slices.Equal(from, to) {
		plan.Impact = []string{"The named ports are already " + portList(to) + "."}
		return plan, nil
	}
	plan.Steps = []cloud.Step{(&portsOp{Group: group.ref, ID: group.Id, From: from, To: to}).step()}
	plan.Changes = []cloud.FieldChange{{Field: "named ports", From: portList(from), To: portList(to)}}
	if lost := groupPortsLost(from, to); len(lost) > 0 {
		plan.Risk, plan.Facts.VMs = cloud.Disruptive, len(group.members)
		plan.Impact = []string{"Load balancers can no longer reach the group on " + portList(lost) + "."}
	}
	plan.Undo, plan.UndoRisk = cloud.NewCall(groupKind, "set-ports", groupPortsArgs{args.groupArgs, from, len(from) == 0}), cloud.Routine
	if len(groupPortsLost(to, from)) > 0 {
		plan.UndoRisk = cloud.Disruptive
	}
	return plan, nil
}

func groupPortsLost(before, after []port) []port {
	return slices.DeleteFunc(slices.Clone(before), func(p port) bool { return slices.Contains(after, p) })
}
