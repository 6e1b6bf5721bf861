package gce

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

const (
	replicationKind = "replication"
	// replicationTimeout is three times what the Terraform provider allows, to leave room for a large disk.
	replicationTimeout = 15 * time.Minute
)

// A replicationState is empty when GCE leaves it out, as it may just after a start.
type replicationState string

const (
	replicationStarting replicationState = "STARTING"
	replicationActive   replicationState = "ACTIVE"
	replicationStopping replicationState = "STOPPING"
	replicationStopped  replicationState = "STOPPED"
)

func (s replicationState) running() bool { return s == replicationStarting || s == replicationActive }
func (s replicationState) ended() bool   { return s == replicationStopping || s == replicationStopped }

// live reports whether the pair still holds its disks.
func (s replicationState) live() bool { return s.running() || s == replicationStopping }

func (s replicationState) String() string {
	switch s {
	case "", "STATE_UNSPECIFIED":
		return "state not reported"
	case "CREATED":
		return "not started"
	}
	return strings.ToLower(string(s))
}

// A replicationPair is a primary and a secondary, as one of the two tells it.
type replicationPair struct {
	primary, secondary ref
	primaryID          string
	state              replicationState
	policy             ref // its consistency group, if it has one
}

func replicationPolicyOf(link *compute.DiskAsyncReplication) ref {
	r, _ := parseRef(link.ConsistencyGroupPolicy, "resourcePolicies")
	return r
}

// source is the pair of which the disk is the secondary.
func (d diskState) source() (pair replicationPair, isSecondary bool) {
	link := d.AsyncPrimaryDisk
	if link == nil {
		return pair, false
	}
	pair = replicationPair{primary: diskRef(link.Disk), secondary: d.ref, primaryID: link.DiskId, policy: replicationPolicyOf(link)}
	if d.ResourceStatus != nil && d.ResourceStatus.AsyncPrimaryDisk != nil {
		pair.state = replicationState(d.ResourceStatus.AsyncPrimaryDisk.State)
	}
	return pair, true
}

// copies are the pairs of which the disk is the primary. GCE may key them by path or by URL.
func (d diskState) copies() (pairs []replicationPair) {
	states := map[ref]replicationState{}
	for key, status := range cmp.Or(d.ResourceStatus, &compute.DiskResourceStatus{}).AsyncSecondaryDisks {
		states[diskRef(key)] = replicationState(status.State)
	}
	for _, key := range slices.Sorted(maps.Keys(d.AsyncSecondaryDisks)) {
		link := cmp.Or(d.AsyncSecondaryDisks[key].AsyncReplicationDisk, &compute.DiskAsyncReplication{})
		secondary := diskRef(cmp.Or(link.Disk, key))
		pairs = append(pairs, replicationPair{d.ref, secondary, d.id(), states[secondary], replicationPolicyOf(link)})
	}
	return pairs
}

func (d diskState) pairs() []replicationPair {
	if pair, isSecondary := d.source(); isSecondary {
		return append([]replicationPair{pair}, d.copies()...)
	}
	return d.copies()
}

func (c *Client) replicationTarget(r ref, id string) cloud.Target {
	return cloud.Target{Scope: c.config.scope(r.Project), Kind: replicationKind, Name: r.Name, Location: r.place(), ID: id}
}

// replicationPlan starts a plan whose target is the primary, whichever disk was named.
func (c *Client) replicationPlan(pair replicationPair, described diskState) cloud.Plan {
	return cloud.Plan{
		Terms: cloud.Terms{Target: c.replicationTarget(pair.primary, pair.primaryID), Risk: cloud.Routine, Locks: []string{c.replicationTarget(pair.secondary, "").Lock()}},
		Links: []answer.Link{diskConsole("Primary in the Console", pair.primary), diskConsole("Secondary in the Console", pair.secondary)},
		Facts: cloud.Facts{Labels: described.Labels, Description: described.Description},
	}
}

func (c *Client) replicationChange(pair replicationPair, from, to string) cloud.FieldChange {
	return cloud.FieldChange{Field: pair.primary.Name + " to " + c.diskSpelling(pair.secondary), From: from, To: to}
}

func replicationStep(title, opName string, op cloud.Op) cloud.Step {
	return cloud.Step{Title: title, Op: opName, Input: cloud.Input(op), Timeout: replicationTimeout, Resend: cloud.ResendAtOnce}
}

var replicationSerial = regexp.MustCompile(`^(.*?)(?:-([1-9][0-9]?))?$`)

// replicationAnew is the command that replicates a disk to a new one beside old, which may be only a ref.
func (c *Client) replicationAnew(from ref, old diskState) string {
	parts := replicationSerial.FindStringSubmatch(old.ref.Name)
	serial, _ := strconv.Atoi(cmp.Or(parts[2], "1"))
	to := old.ref
	to.Name = parts[1][:min(len(parts[1]), 59)] + "-" + strconv.Itoa(serial+1)
	args := replicationStartArgs{Primary: diskName(c.diskSpelling(from)), Secondary: diskName(c.diskSpelling(to)), Create: true}
	if old.Disk != nil {
		for _, zone := range old.ReplicaZones {
			args.ReplicaZones = append(args.ReplicaZones, Zone(lastPart(zone)))
		}
		key, _, _ := strings.Cut(old.kmsKey(), "/cryptoKeyVersions/")
		args.KMSKey = key
	} else if to.regional() {
		args.ReplicaZones = []Zone{"ZONE", "ZONE"}
	}
	return cloud.NewCall(replicationKind, "start", args).Command
}

func (d diskState) kmsKey() string {
	return cmp.Or(d.DiskEncryptionKey, &compute.CustomerEncryptionKey{}).KmsKeyName
}
