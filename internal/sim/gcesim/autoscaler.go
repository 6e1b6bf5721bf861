package gcesim

import (
	"net/http"
	"time"
)

const autoscalerPeriod = time.Minute

// An autoscaler sees a constant load, so it wants the size that its group was last given from outside.
type autoscaler struct {
	id       uint64
	size     int
	nextPass time.Time
}

func (g *group) autoscaled() bool { return g.AutoscalerMode != "" && g.AutoscalerMode != "OFF" }

// autoscalerName differs from the group's name, so that a client has to read it from the status.
func (g *group) autoscalerName() string { return g.baseInstanceName() + "-as" }
func (g *group) autoscalerPath() string {
	return g.scope().path() + "/autoscalers/" + g.autoscalerName()
}

func (s *Server) nextAutoscalerEvent(g *group) (event, bool) {
	restore := func() { s.resize(g, g.autoscaler.size) }
	return event{g.autoscaler.nextPass, restore}, g.autoscaled() && !g.deleting && g.Size != g.autoscaler.size
}

func autoscaledResize(in scope) *refusal {
	groups := "managed instance groups"
	if in.regional() {
		groups = "regional " + groups
	}
	return &refusal{http.StatusPreconditionFailed, "conditionNotMet", "Resizing of autoscaled " + groups + " is not allowed. " +
		"If you want to manually adjust target size remove the autoscaler or set autoscaling policy mode to OFF."}
}

type autoscalerJSON struct {
	scopeJSON
	Kind              string                `json:"kind"`
	ID                uint64                `json:"id,string"`
	CreationTimestamp string                `json:"creationTimestamp"`
	Name              string                `json:"name"`
	Target            string                `json:"target"`
	Policy            autoscalingPolicyJSON `json:"autoscalingPolicy"`
	Status            string                `json:"status"`
	SelfLink          string                `json:"selfLink"`
}

type autoscalingPolicyJSON struct {
	MinNumReplicas    int     `json:"minNumReplicas"`
	MaxNumReplicas    int     `json:"maxNumReplicas"`
	CoolDownPeriodSec float64 `json:"coolDownPeriodSec"`
	Mode              string  `json:"mode"`
}

func (s *Server) getAutoscaler(c call) (autoscalerJSON, *refusal) {
	for _, g := range s.groups {
		if g.AutoscalerMode == "" || g.autoscalerPath() != c.path {
			continue
		}
		size := g.autoscaler.size
		return autoscalerJSON{
			scopeJSON:         c.scope.render(c),
			Kind:              "compute#autoscaler",
			ID:                g.autoscaler.id,
			CreationTimestamp: timestamp(g.created),
			Name:              c.name,
			Target:            c.link(g.path()),
			Policy:            autoscalingPolicyJSON{min(1, size), max(10, size), autoscalerPeriod.Seconds(), g.AutoscalerMode},
			Status:            "ACTIVE",
			SelfLink:          c.link(c.path),
		}, nil
	}
	return autoscalerJSON{}, notFound(c.path)
}
