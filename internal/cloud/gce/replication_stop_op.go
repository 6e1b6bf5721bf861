package gce

import (
	"context"
	"fmt"
	"strings"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/cloud"
)

const (
	replicationStopOpName = "gce.replication.stop"
	// replicationCommandsShown is how many disks' commands fit in a result.
	replicationCommandsShown = 3
)

type replicationSecondary struct {
	Disk ref    `json:"disk"`
	ID   string `json:"id"`
}

// replicationStopOp stops one pair, or a consistency group, and waits until every secondary has stopped.
type replicationStopOp struct {
	client      *Client
	Policy      ref                    `json:"policy,omitzero"`
	Secondaries []replicationSecondary `json:"secondaries"`
	Again       []string               `json:"again"` // for each, the command that protects its primary again
	Back        []string               `json:"back"`  // and the one that protects it, after a failover
}

func (o *replicationStopOp) Start(ctx context.Context, a cloud.Attempt) (string, error) {
	r, api := o.Secondaries[0].Disk, o.client.api
	if o.Policy.Name == "" {
		op, err := either(r,
			api.Disks.StopAsyncReplication(r.Project, r.Location, r.Name).RequestId(a.Token).Context(ctx),
			api.RegionDisks.StopAsyncReplication(r.Project, r.Location, r.Name).RequestId(a.Token).Context(ctx))
		return receiptOf(op), err
	}
	group := &compute.DisksStopGroupAsyncReplicationResource{ResourcePolicy: diskPath(o.Policy, "resourcePolicies")}
	op, err := either(r,
		api.Disks.StopGroupAsyncReplication(r.Project, r.Location, group).RequestId(a.Token).Context(ctx),
		api.RegionDisks.StopGroupAsyncReplication(r.Project, r.Location, group).RequestId(a.Token).Context(ctx))
	return receiptOf(op), err
}

func (o *replicationStopOp) Check(ctx context.Context, a cloud.Attempt) (cloud.Progress, error) {
	op, err := o.client.operationOf(ctx, o.Secondaries[0].Disk, a)
	if err != nil {
		return cloud.Progress{}, err
	}
	var ended, stopped int
	for _, secondary := range o.Secondaries {
		state, err := o.stateOf(ctx, secondary)
		if err != nil {
			return cloud.Progress{}, err
		}
		if state.ended() {
			ended++
		}
		if state == replicationStopped {
			stopped++
		}
	}

	progress := cloud.Progress{Phase: cloud.Working, Receipt: receiptOf(op)}
	switch {
	case stopped == len(o.Secondaries) && !unfinished(op):
		progress.Phase, progress.Note = cloud.Done, o.result()
	case ended < len(o.Secondaries):
		if progress = groupAwait(op, a); progress.Phase == cloud.Refused && ended > 0 {
			progress.Phase = cloud.Failed // it got part of the way
		}
	}
	progress.Count, progress.Total, progress.Unit = stopped, len(o.Secondaries), "disks stopped"
	return progress, nil
}

// stateOf takes a secondary that is gone as stopped, since GCE deletes none that replicates.
func (o *replicationStopOp) stateOf(ctx context.Context, secondary replicationSecondary) (replicationState, error) {
	disk, err := o.client.diskRead(ctx, secondary.Disk)
	if notFound(err) || (err == nil && disk.id() != secondary.ID) {
		return replicationStopped, nil
	}
	if err != nil {
		return "", err
	}
	pair, _ := disk.source()
	return pair.state, nil
}

func (o *replicationStopOp) result() string {
	shown := min(len(o.Again), replicationCommandsShown)
	text := fmt.Sprintf("Replication has stopped.\nTo replicate again:\n%s\nOr the other way, after a failover:\n%s",
		strings.Join(o.Again[:shown], "\n"), strings.Join(o.Back[:shown], "\n"))
	if rest := len(o.Again) - shown; rest > 0 {
		text += fmt.Sprintf("\nDo likewise for the other %d, which this job's plan lists.", rest)
	}
	return text
}
