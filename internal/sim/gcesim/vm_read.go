package gcesim

import (
	"cmp"
	"strconv"
)

type vmListJSON struct {
	ManagedInstances []vmJSON `json:"managedInstances,omitempty"`
	NextPageToken    string   `json:"nextPageToken,omitempty"`
}

type vmJSON struct {
	Instance       string         `json:"instance"`
	Name           string         `json:"name"`
	ID             uint64         `json:"id,string,omitempty"`
	InstanceStatus string         `json:"instanceStatus,omitempty"`
	CurrentAction  string         `json:"currentAction"`
	Version        versionJSON    `json:"version"`
	InstanceHealth []vmHealthJSON `json:"instanceHealth,omitempty"`
	LastAttempt    struct {
		Errors failuresJSON `json:"errors"`
	} `json:"lastAttempt,omitzero"`
}

type vmHealthJSON struct {
	HealthCheck string `json:"healthCheck"`
	State       string `json:"detailedHealthState"`
}

type vmErrorJSON struct {
	Timestamp string       `json:"timestamp"`
	Error     failure      `json:"error"`
	Details   vmActionJSON `json:"instanceActionDetails"`
}

type vmActionJSON struct {
	Action   string      `json:"action"`
	Instance string      `json:"instance"`
	Version  versionJSON `json:"version"`
}

// findUnfilteredGroup is for the lists of a group's parts, which take no filter.
func (s *Server) findUnfilteredGroup(c call) (*group, *refusal) {
	if c.query.Get("filter") != "" {
		return nil, invalidFilter(c)
	}
	return s.findGroup(c)
}

func (s *Server) listVMs(c call) (list vmListJSON, _ *refusal) {
	g, refused := s.findUnfilteredGroup(c)
	if refused != nil {
		return list, refused
	}
	page := g.vms
	if g.settings.ListResults == "PAGINATED" {
		page, list.NextPageToken, refused = paginate(c, s.config.PageSize, g.vms, func(v *vm) string { return v.name })
	}
	for _, v := range page {
		list.ManagedInstances = append(list.ManagedInstances, v.render(c, g))
	}
	return list, refused
}

// vmStatuses gives the status of a VM that exists, by its action, where that is not RUNNING.
var vmStatuses = map[string]string{actionDeleting: "STOPPING", actionRecreating: "STOPPING", actionRestarting: "STOPPING"}

// render gives a VM that does not exist neither an id, a status nor health.
func (v *vm) render(c call, g *group) vmJSON {
	out := vmJSON{Instance: c.link(v.path()), Name: v.name, CurrentAction: v.action, Version: v.renderVersion(c)}
	if v.lastFailure != nil {
		out.LastAttempt.Errors.Errors = []failure{*v.lastFailure}
	}
	if !v.exists() {
		return out
	}
	out.ID, out.InstanceStatus = v.id, cmp.Or(vmStatuses[v.action], "RUNNING")
	if check := g.settings.healthCheck(); check != "" {
		out.InstanceHealth = []vmHealthJSON{{c.link(check), "UNKNOWN"}}
		if v.available() {
			out.InstanceHealth[0].State = "HEALTHY"
		}
	}
	return out
}

func (v *vm) renderVersion(c call) versionJSON {
	return versionJSON{Name: v.version.Name, InstanceTemplate: c.link(v.version.InstanceTemplate)}
}

func (s *Server) listVMErrors(c call) (list listJSON[vmErrorJSON], _ *refusal) {
	g, refused := s.findUnfilteredGroup(c)
	if refused != nil {
		return list, refused
	}
	oldestFirst := func(e vmError) string { return strconv.FormatUint(e.id, 10) }
	page, next, refused := paginate(c, s.config.PageSize, g.vmErrors, oldestFirst)
	list.NextPageToken = next
	for _, e := range page {
		details := vmActionJSON{e.vm.action, c.link(e.vm.path()), e.vm.renderVersion(c)}
		list.Items = append(list.Items, vmErrorJSON{timestamp(e.at), e.failure, details})
	}
	return list, refused
}
