package gce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

const (
	migKind = "mig"
	// migTimeout is what the Terraform provider allows each change of a group.
	migTimeout = 15 * time.Minute
)

// A mig is a managed instance group as it was just read.
type mig struct {
	*compute.InstanceGroupManager
	ref ref
}

// findMIG reads the group that the arguments name. If there is none, it says where it looked and what is close.
func (c *Client) findMIG(ctx context.Context, args migArgs) (mig, error) {
	r, err := c.resolve(args)
	if err != nil {
		return mig{}, err
	}
	group, err := c.getMIG(ctx, r)
	if !notFound(err) {
		return mig{group, r}, err
	}

	others, _, _ := c.allMIGs(ctx, r.Project) // only for the hint
	names := make([]string, len(others))
	for i, other := range others {
		names[i] = other.Name
	}
	var hints []string
	for _, other := range others {
		if other.Name == answer.Nearest(r.Name, names) {
			hints = append(hints, strings.TrimPrefix(locationOf(other)+"/"+other.Name, r.Location+"/"))
		}
	}
	message := fmt.Sprintf("There is no managed instance group %s in %s.", r.Name, r.place())
	if len(hints) > 0 {
		message += " Did you mean " + strings.Join(hints, " or ") + "?"
	}
	return mig{}, &cloud.Error{Message: message, Cause: err}
}

func locationOf(group *compute.InstanceGroupManager) string {
	return lastPart(cmp.Or(group.Zone, group.Region))
}

// plan starts a plan for the group.
func (c *Client) plan(group mig) cloud.Plan {
	target := c.migTarget(group.ref)
	target.ID = group.id()
	return cloud.Plan{Terms: cloud.Terms{Target: target, Risk: cloud.Routine}, Links: []answer.Link{group.ref.console()}, Facts: group.settings().facts(0)}
}

func (c *Client) migTarget(r ref) cloud.Target {
	return cloud.Target{Scope: c.config.scope(r.Project), Kind: migKind, Name: r.Name, Location: r.place()}
}

func (s settings) facts(vms int64) cloud.Facts {
	labels, _ := s.entries(labelMap)
	return cloud.Facts{VMs: int(vms), Labels: labels, Description: s[description]}
}

func migStep(title, opName string, op cloud.Op) cloud.Step {
	return cloud.Step{Title: title, Op: opName, Input: cloud.Input(op), Timeout: migTimeout, Resend: cloud.ResendAtOnce}
}

func (g mig) id() string { return strconv.FormatUint(g.Id, 10) }

// A census counts a group's VMs by what is being done to them. Stopped and suspended standbys are left out.
type census struct{ ready, deleting, total int64 }

func (g mig) census() census {
	a := cmp.Or(g.CurrentActions, &compute.InstanceGroupManagerActionsSummary{})
	ready := max(a.None-g.TargetStoppedSize-g.TargetSuspendedSize, 0)
	busy := a.Creating + a.CreatingWithoutRetries + a.Verifying + a.Recreating + a.Restarting +
		a.RestartingInPlace + a.Adopting + a.Refreshing + a.Starting + a.Resuming + a.Stopping + a.Suspending
	return census{ready: ready, deleting: a.Deleting + a.Abandoning, total: ready + busy + a.Deleting + a.Abandoning}
}

// settled reports whether the group has exactly its target of VMs, all ready.
func (g mig) settled() bool {
	vms := g.census()
	return vms.ready == g.TargetSize && vms.total == g.TargetSize
}

func (g mig) readiness() string {
	return fmt.Sprintf("%d of %s running", g.census().ready, answer.Count(g.TargetSize, "VM"))
}

func (g mig) status() *compute.InstanceGroupManagerStatus {
	return cmp.Or(g.Status, &compute.InstanceGroupManagerStatus{})
}

// stateful is also true of a group whose VMs have only configs of their own.
func (g mig) stateful() bool {
	return g.settings().stateful() || (g.status().Stateful != nil && g.status().Stateful.HasStatefulConfig)
}

// stateLostWithVMs names the stateful disks and addresses that are deleted when their VM is, under any of the settings.
func stateLostWithVMs(vms []*compute.ManagedInstance, policies ...settings) []string {
	var lost []string
	note := func(kind, name, rule string) {
		if rule == deleteWithVM {
			lost = append(lost, kind+" "+name)
		}
	}
	for _, policy := range policies {
		for mapName, kind := range map[string]string{diskMap: "disk", internalIPMap: "address", externalIPMap: "address"} {
			rules, _ := policy.entries(mapName)
			for name, rule := range rules {
				note(kind, name, rule)
			}
		}
	}
	for _, vm := range vms {
		state := cmp.Or(vm.PreservedStateFromConfig, &compute.PreservedState{})
		for name, disk := range state.Disks {
			note("disk", name, disk.AutoDelete)
		}
		for _, addresses := range []map[string]compute.PreservedStatePreservedNetworkIp{state.InternalIPs, state.ExternalIPs} {
			for name, address := range addresses {
				note("address", name, address.AutoDelete)
			}
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost)
}

// A migChange is the part that every Op on an existing group shares.
type migChange struct {
	Group ref    `json:"group"`
	ID    string `json:"id,omitempty"` // empty for a group that the job itself creates
}

func (g mig) change() migChange { return migChange{g.ref, g.id()} }

func (m migChange) gone() cloud.Progress {
	return cloud.Progress{Phase: cloud.Failed, Note: "The group " + m.Group.Name + " was deleted meanwhile."}
}

// observe reads an attempt's operation and then the group, in that order so that the group is the newer.
// The group is absent if it is gone or a namesake has its place.
func (m migChange) observe(ctx context.Context, c *Client, a cloud.Attempt) (op *compute.Operation, group mig, present bool, err error) {
	if op, err = c.operationOf(ctx, m.Group, a); err != nil {
		return nil, group, false, err
	}
	read, err := c.getMIG(ctx, m.Group)
	if err != nil && !notFound(err) {
		return nil, group, false, err
	}
	group = mig{read, m.Group}
	return op, group, err == nil && (m.ID == "" || group.id() == m.ID), nil
}

func receiptOf(op *compute.Operation) string {
	if op == nil {
		return ""
	}
	return op.Name
}

func unfinished(op *compute.Operation) bool { return op != nil && op.Status != "DONE" }

// tookEffect reports whether an operation shows that its call was applied. GCE may answer a resend with a finished stand-in.
func tookEffect(op *compute.Operation, a cloud.Attempt) bool {
	return op != nil && !unfinished(op) && a.Sends == 1
}
