package gcesim

import "strconv"

type vmListJSON struct {
	ManagedInstances []vmJSON `json:"managedInstances,omitempty"`
	NextPageToken    string   `json:"nextPageToken,omitempty"`
}

type vmJSON struct {
	Instance       string      `json:"instance"`
	Name           string      `json:"name"`
	ID             uint64      `json:"id,string,omitempty"`
	InstanceStatus string      `json:"instanceStatus,omitempty"`
	CurrentAction  string      `json:"currentAction"`
	Version        versionJSON `json:"version"`
	LastAttempt    struct {
		Errors failuresJSON `json:"errors"`
	} `json:"lastAttempt,omitzero"`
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
	if g.Paginated {
		page, list.NextPageToken, refused = paginate(c, s.config.PageSize, g.vms, func(v *vm) string { return v.Name })
	}
	for _, v := range page {
		list.ManagedInstances = append(list.ManagedInstances, v.render(c, g))
	}
	return list, refused
}

// render gives a VM that does not exist yet neither an id nor a status.
func (v *vm) render(c call, g *group) vmJSON {
	out := vmJSON{Instance: c.link(v.path()), Name: v.Name, CurrentAction: v.Action}
	out.Version.InstanceTemplate = c.link(g.templatePath())
	switch v.Action {
	case actionNone:
		out.ID, out.InstanceStatus = v.id, "RUNNING"
	case actionDeleting:
		out.ID, out.InstanceStatus = v.id, "STOPPING"
	}
	if v.lastFailure != nil {
		out.LastAttempt.Errors.Errors = []failure{*v.lastFailure}
	}
	return out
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
		details := vmActionJSON{actionCreating, c.link(e.vmPath), versionJSON{InstanceTemplate: c.link(g.templatePath())}}
		list.Items = append(list.Items, vmErrorJSON{timestamp(e.at), e.failure, details})
	}
	return list, refused
}
