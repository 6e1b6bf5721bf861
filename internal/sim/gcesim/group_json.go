package gcesim

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
)

type groupJSON struct {
	scopeJSON
	Kind                        string             `json:"kind"`
	ID                          uint64             `json:"id,string"`
	CreationTimestamp           string             `json:"creationTimestamp"`
	Name                        string             `json:"name"`
	DistributionPolicy          distributionJSON   `json:"distributionPolicy,omitzero"`
	InstanceTemplate            string             `json:"instanceTemplate"`
	Versions                    []versionJSON      `json:"versions"`
	InstanceGroup               string             `json:"instanceGroup"`
	NamedPorts                  []namedPort        `json:"namedPorts,omitempty"`
	BaseInstanceName            string             `json:"baseInstanceName"`
	Fingerprint                 string             `json:"fingerprint"`
	CurrentActions              map[string]int     `json:"currentActions"`
	Status                      groupStatusJSON    `json:"status,omitzero"`
	TargetSize                  int                `json:"targetSize"`
	ListManagedInstancesResults string             `json:"listManagedInstancesResults"`
	SelfLink                    string             `json:"selfLink"`
	UpdatePolicy                updatePolicyJSON   `json:"updatePolicy"`
	StatefulPolicy              statefulPolicyJSON `json:"statefulPolicy,omitzero"`
}

type distributionJSON struct {
	Zones       []scopeJSON `json:"zones"`
	TargetShape string      `json:"targetShape"`
}

type versionJSON struct {
	InstanceTemplate string      `json:"instanceTemplate"`
	TargetSize       *amountJSON `json:"targetSize,omitempty"`
}

type amountJSON struct {
	Fixed      int `json:"fixed,omitempty"`
	Calculated int `json:"calculated"`
}

type groupStatusJSON struct {
	IsStable           bool `json:"isStable"`
	AllInstancesConfig struct {
		Effective bool `json:"effective"`
	} `json:"allInstancesConfig"`
	VersionTarget struct {
		IsReached bool `json:"isReached"`
	} `json:"versionTarget"`
	Stateful struct {
		HasStatefulConfig  bool `json:"hasStatefulConfig"`
		PerInstanceConfigs struct {
			AllEffective bool `json:"allEffective"`
		} `json:"perInstanceConfigs"`
	} `json:"stateful"`
	Autoscaler string `json:"autoscaler,omitempty"`
}

type updatePolicyJSON struct {
	Type                       string     `json:"type"`
	InstanceRedistributionType string     `json:"instanceRedistributionType,omitempty"`
	MinimalAction              string     `json:"minimalAction"`
	MaxSurge                   amountJSON `json:"maxSurge"`
	MaxUnavailable             amountJSON `json:"maxUnavailable"`
	ReplacementMethod          string     `json:"replacementMethod"`
}

type statefulPolicyJSON struct {
	PreservedState struct {
		Disks map[string]preservedDiskJSON `json:"disks"`
	} `json:"preservedState"`
}

type preservedDiskJSON struct {
	AutoDelete string `json:"autoDelete"`
}

func (g *group) render(c call) groupJSON {
	template := c.link(g.templatePath())
	fingerprint := sha256.Sum256(fmt.Append(nil, g.id, g.Group))
	out := groupJSON{
		scopeJSON:                   g.scope().render(c),
		Kind:                        "compute#instanceGroupManager",
		ID:                          g.id,
		CreationTimestamp:           timestamp(g.created),
		Name:                        g.Name,
		InstanceTemplate:            template,
		Versions:                    []versionJSON{{template, &amountJSON{Calculated: g.Size}}},
		InstanceGroup:               c.link(g.scope().path() + "/instanceGroups/" + g.Name),
		NamedPorts:                  g.namedPorts,
		BaseInstanceName:            g.baseInstanceName(),
		Fingerprint:                 base64.URLEncoding.EncodeToString(fingerprint[:8]),
		CurrentActions:              g.renderActions(),
		TargetSize:                  g.Size,
		ListManagedInstancesResults: "PAGELESS",
		SelfLink:                    c.link(g.path()),
		UpdatePolicy:                g.renderUpdatePolicy(),
		StatefulPolicy:              g.renderStatefulPolicy(),
	}
	if g.Paginated {
		out.ListManagedInstancesResults = "PAGINATED"
	}
	if !g.OmitStatus {
		out.Status = g.renderStatus(c)
	}
	if g.scope().regional() {
		out.DistributionPolicy.TargetShape = "EVEN"
		for _, zone := range g.scope().zones() {
			out.DistributionPolicy.Zones = append(out.DistributionPolicy.Zones, zone.render(c))
		}
	}
	return out
}

func (g *group) renderActions() map[string]int {
	return map[string]int{
		"none": g.count(actionNone), "creating": g.count(actionCreating), "deleting": g.count(actionDeleting),
		"creatingWithoutRetries": 0, "verifying": 0, "recreating": 0, "abandoning": 0, "restarting": 0,
		"refreshing": 0, "suspending": 0, "resuming": 0, "stopping": 0, "starting": 0,
	}
}

func (g *group) renderStatus(c call) groupStatusJSON {
	status := groupStatusJSON{IsStable: g.stable()}
	status.AllInstancesConfig.Effective = true
	status.VersionTarget.IsReached = true // even while VMs are being created
	status.Stateful.HasStatefulConfig = len(g.StatefulDisks) > 0
	status.Stateful.PerInstanceConfigs.AllEffective = true
	if g.AutoscalerMode != "" {
		status.Autoscaler = c.link(g.autoscalerPath())
	}
	return status
}

func (g *group) renderUpdatePolicy() updatePolicyJSON {
	zones := len(g.scope().zones())
	policy := updatePolicyJSON{
		Type:              "OPPORTUNISTIC",
		MinimalAction:     "REPLACE",
		MaxSurge:          amountJSON{zones, zones},
		MaxUnavailable:    amountJSON{zones, zones},
		ReplacementMethod: "SUBSTITUTE",
	}
	if g.scope().regional() {
		policy.InstanceRedistributionType = "PROACTIVE"
		if len(g.StatefulDisks) > 0 {
			policy.InstanceRedistributionType = "NONE"
		}
	}
	return policy
}

func (g *group) renderStatefulPolicy() (policy statefulPolicyJSON) {
	if len(g.StatefulDisks) > 0 {
		policy.PreservedState.Disks = map[string]preservedDiskJSON{}
	}
	for device, autoDelete := range g.StatefulDisks {
		policy.PreservedState.Disks[device] = preservedDiskJSON{autoDelete}
	}
	return policy
}
