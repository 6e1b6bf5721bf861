package gce

import (
	"context"
	"fmt"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/cloud"
)

const diskCreateOpName = "gce.replication.create-secondary"

// diskAddCreation puts the making of a blank secondary at the head of a plan.
func diskAddCreation(plan *cloud.Plan, args replicationStartArgs, primary diskState, secondary ref) error {
	if primary.kmsKey() != "" && args.KMSKey == "" {
		return cloud.Errorf("%s is encrypted with a Cloud KMS key. Add --kms-key with one for the secondary in %s.", primary.Name, diskRegion(secondary))
	}
	op := &diskCreateOp{
		Disk: secondary, Primary: primary.ref, SizeGiB: primary.SizeGb, Type: lastPart(primary.Type),
		Labels: primary.Labels, ReplicaZones: args.ReplicaZones, KMSKey: args.KMSKey,
	}
	if strings.HasPrefix(op.Type, "hyperdisk-") {
		if op.IOPS = primary.ProvisionedIops; op.Type != "hyperdisk-extreme" { // whose throughput follows from its IOPS
			op.Throughput = primary.ProvisionedThroughput
		}
	}
	plan.Steps = slices.Insert(plan.Steps, 0, replicationStep("Create the secondary", diskCreateOpName, op))
	plan.Changes = slices.Insert(plan.Changes, 0, cloud.FieldChange{Field: "disk " + secondary.Name, From: "absent", To: fmt.Sprintf("%d GiB %s", op.SizeGiB, op.Type)})
	plan.Impact = []string{"Creates a blank disk in " + secondary.place() + ", which is billed until someone deletes it."}
	return nil
}

// diskCreateOp creates a blank secondary and waits until it is ready.
type diskCreateOp struct {
	client       *Client
	Disk         ref               `json:"disk"`
	Primary      ref               `json:"primary"`
	SizeGiB      int64             `json:"size_gib"`
	Type         string            `json:"type"`
	IOPS         int64             `json:"iops,omitempty"`
	Throughput   int64             `json:"throughput,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	ReplicaZones []Zone            `json:"replica_zones,omitempty"`
	KMSKey       string            `json:"kms_key,omitempty"`
}

func (o *diskCreateOp) Start(ctx context.Context, a cloud.Attempt) (string, error) {
	r := o.Disk
	disk := &compute.Disk{
		Name: r.Name, SizeGb: o.SizeGiB, Type: diskPath(ref{r.Project, r.Location, o.Type}, "diskTypes"), Labels: o.Labels,
		ProvisionedIops: o.IOPS, ProvisionedThroughput: o.Throughput,
		AsyncPrimaryDisk: &compute.DiskAsyncReplication{Disk: diskPath(o.Primary, "disks")},
	}
	for _, zone := range o.ReplicaZones {
		disk.ReplicaZones = append(disk.ReplicaZones, "projects/"+r.Project+"/zones/"+string(zone))
	}
	if o.KMSKey != "" {
		disk.DiskEncryptionKey = &compute.CustomerEncryptionKey{KmsKeyName: o.KMSKey}
	}
	op, err := either(r,
		o.client.api.Disks.Insert(r.Project, r.Location, disk).RequestId(a.Token).Context(ctx),
		o.client.api.RegionDisks.Insert(r.Project, r.Location, disk).RequestId(a.Token).Context(ctx))
	return receiptOf(op), err
}

func (o *diskCreateOp) Check(ctx context.Context, a cloud.Attempt) (cloud.Progress, error) {
	op, err := o.client.operationOf(ctx, o.Disk, a)
	if err != nil {
		return cloud.Progress{}, err
	}
	disk, err := o.client.diskRead(ctx, o.Disk)
	if notFound(err) {
		return groupAwait(op, a), nil
	}
	if err != nil {
		return cloud.Progress{}, err
	}
	source, _ := disk.source()
	progress := groupCreation(op, a, o.Disk, disk.Id, source.primary == o.Primary && disk.SizeGb == o.SizeGiB)
	if progress.Phase == cloud.Done && disk.Status != "READY" {
		if progress.Phase, progress.Note = cloud.Working, "GCE reports the new disk as "+disk.Status+"."; disk.Status == "FAILED" {
			progress.Phase = cloud.Failed
		}
	}
	return progress, nil
}
