package gce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/cloud"
)

const (
	groupCreateOpName   = "gce.group.create"
	groupMaxDescription = 2048
)

type groupCreateArgs struct {
	groupArgs
	VMs         []memberName `arg:"" optional:"" name:"vm" json:"vms,omitempty" help:"Its first members: names, ZONE/NAME, or links."`
	Ports       []port       `name:"port" json:"ports,omitempty" help:"A named port, as NAME:PORT. Repeat it for more."`
	Network     groupNetwork `json:"network,omitempty" help:"The network, if not that of the first member. Fixed at creation."`
	Description string       `prose:"" json:"description,omitempty" help:"What the group is for. Fixed at creation."`
}

func (a groupCreateArgs) Validate() error {
	if n := utf8.RuneCountInString(a.Description); n > groupMaxDescription {
		return fmt.Errorf("--description has %d characters, and the limit is %d", n, groupMaxDescription)
	}
	return cmp.Or(a.groupArgs.Validate(), groupRefuseRepeats(a.Ports))
}

// createArgs would make the group as it is now.
func (g groupState) createArgs(args groupArgs) groupCreateArgs {
	network := strings.TrimPrefix(groupLinkPath(g.Network), "projects/"+g.ref.Project+"/global/networks/")
	return groupCreateArgs{args, memberNamesOf(g.members), portsOf(g.NamedPorts), groupNetwork(network), g.Description}
}

func (c *Client) groupPlanCreate(ctx context.Context, args groupCreateArgs) (cloud.Plan, error) {
	r, err := c.resolve(args.named())
	if err != nil {
		return cloud.Plan{}, err
	}
	names, err := memberNamesIn(r, args.VMs)
	if err != nil {
		return cloud.Plan{}, err
	}
	group, exists, err := c.groupReadUnmanaged(ctx, r)
	if err != nil {
		return cloud.Plan{}, err
	}
	if exists { // as it does for a retry, which has only the members left to add
		if err := group.refuseDifferences(args); err != nil {
			return cloud.Plan{}, err
		}
		plan, err := c.memberPlan(ctx, args.groupArgs, group, names, nil)
		plan.Impact = slices.Insert(plan.Impact, 0, r.Name+" already exists.")
		return plan, err
	}

	create := &groupCreateOp{Group: r, Description: args.Description, Network: args.Network.path(r.Project), Ports: args.Ports}
	group.InstanceGroup = create.body()
	plan, err := c.memberPlan(ctx, args.groupArgs, group, names, nil)
	plan.Steps = slices.Insert(plan.Steps, 0, groupStep("Create the group", groupCreateOpName, create))
	changes := []cloud.FieldChange{{Field: "group", From: "absent", To: "present"}}
	if len(args.Ports) > 0 {
		changes = append(changes, cloud.FieldChange{Field: "named ports", From: portList(nil), To: portList(args.Ports)})
	}
	plan.Changes = append(changes, plan.Changes...)
	plan.Undo, plan.UndoRisk = cloud.NewCall(groupKind, "delete", args.groupArgs), cloud.Destructive
	return plan, err
}

// refuseDifferences says how to bring a group that exists into line with what create asks for.
func (g groupState) refuseDifferences(args groupCreateArgs) error {
	anew := g.createArgs(args.groupArgs)
	anew.Description, anew.Network = cmp.Or(args.Description, anew.Description), cmp.Or(args.Network, anew.Network)
	if len(args.Ports) > 0 {
		anew.Ports = args.Ports
	}
	if len(args.VMs) > 0 {
		anew.VMs = args.VMs
	}
	var fixed string
	switch {
	case anew.Description != g.Description:
		fixed = "--description"
	case g.Network != "" && anew.Network.path(g.ref.Project) != groupLinkPath(g.Network):
		fixed = "--network"
	case !portsMatchInAnyOrder(anew.Ports, portsOf(g.NamedPorts)):
		return cloud.Errorf("%s already exists, with other named ports. To change them: %s", g.Name,
			cloud.NewCall(groupKind, "set-ports", groupPortsArgs{groupArgs: args.groupArgs, Ports: args.Ports}).Command)
	default:
		return nil
	}
	return cloud.Errorf("%s already exists, and %s is fixed at creation. To change it, run “%s” and then “%s”.", g.Name, fixed,
		cloud.NewCall(groupKind, "delete", args.groupArgs).Command, cloud.NewCall(groupKind, "create", anew).Command)
}

// groupCreateOp creates an empty group.
type groupCreateOp struct {
	client      *Client
	Group       ref    `json:"group"`
	Description string `json:"description,omitempty"`
	Network     string `json:"network,omitempty"`
	Ports       []port `json:"ports,omitempty"`
}

func (o *groupCreateOp) body() *compute.InstanceGroup {
	return &compute.InstanceGroup{Name: o.Group.Name, Description: o.Description, Network: o.Network, NamedPorts: namedPorts(o.Ports)}
}

func (o *groupCreateOp) Start(ctx context.Context, a cloud.Attempt) (string, error) {
	op, err := o.client.api.InstanceGroups.Insert(o.Group.Project, o.Group.Location, o.body()).RequestId(a.Token).Context(ctx).Do()
	return receiptOf(op), classify(err)
}

func (o *groupCreateOp) Check(ctx context.Context, a cloud.Attempt) (cloud.Progress, error) {
	op, err := o.client.operationOf(ctx, o.Group, a)
	if err != nil {
		return cloud.Progress{}, err
	}
	group, err := o.client.getInstanceGroup(ctx, o.Group)
	if notFound(err) {
		return groupAwait(op, a), nil
	}
	if err != nil {
		return cloud.Progress{}, err
	}
	progress := groupCreation(op, a, o.Group, group.Id, group.Description == o.Description && portsMatchInAnyOrder(portsOf(group.NamedPorts), o.Ports))
	if progress.Phase == cloud.Done && o.Network != "" && groupLinkPath(group.Network) != o.Network {
		progress.Note += " GCE did not record the network: the first member decides it."
	}
	return progress, nil
}
