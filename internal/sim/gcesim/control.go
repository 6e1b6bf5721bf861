package gcesim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Group describes a managed instance group to add.
type Group struct {
	Project  string
	Location string // a zone or a region
	Name     string
	Template string // a global template's name; empty means Name + "-template"
	Size     int

	AutoscalerMode string            // ON or OFF; empty means no autoscaler
	StatefulDisks  map[string]string // device name to autoDelete
	UsedBy         string            // a backend service, which makes delete fail
	Paginated      bool              // whether listManagedInstances pages
	OmitStatus     bool              // leave out the status block, as the service may
}

// A GroupState is the truth about a group, whatever the API shows.
type GroupState struct {
	Project    string `json:"project"`
	Location   string `json:"location"`
	Name       string `json:"name"`
	Template   string `json:"template"`
	TargetSize int    `json:"targetSize"`
	Stable     bool   `json:"stable"`
	VMs        []VM   `json:"vms"`
}

// A VM is a member of a group.
type VM struct {
	Name   string `json:"name"`
	Action string `json:"action"` // NONE, CREATING or DELETING
}

// A Mutation is a request that was accepted to be applied.
type Mutation struct {
	Method    string `json:"method"` // resize or delete
	Group     string `json:"group"`
	RequestID string `json:"requestId"`
	Size      int    `json:"size"`
}

func (m Mutation) String() string {
	if m.Method == "resize" {
		return fmt.Sprint("resize ", m.Group, " ", m.Size)
	}
	return m.Method + " " + m.Group
}

// AddGroup adds a group that is stable at once. It replaces a namesake in the same project and
// location, under a new id. It panics on a name or location that the service would not accept.
func (s *Server) AddGroup(spec Group) {
	located := zoneShape.MatchString(spec.Location) || regionShape.MatchString(spec.Location)
	if !located || !nameShape.MatchString(spec.Name) {
		panic(fmt.Sprintf("gcesim: there can be no group %q in %q", spec.Name, spec.Location))
	}
	spec.Template = cmp.Or(spec.Template, spec.Name+"-template")
	spec.StatefulDisks = maps.Clone(spec.StatefulDisks)

	defer s.enter()()
	g := &group{Group: spec, id: s.newID(), created: s.now, autoscaler: autoscaler{id: s.newID(), size: spec.Size}}
	s.resize(g, spec.Size)
	for _, v := range g.vms {
		v.Action = actionNone
	}
	s.removeGroups(func(old *group) bool { return old.path() == g.path() })
	s.groups = append(s.groups, g)
}

// RemoveGroup removes every group of that name at once, behind the client's back.
func (s *Server) RemoveGroup(name string) {
	defer s.enter()()
	s.removeGroups(func(g *group) bool { return g.Name == name })
}

// SetSize resizes every group of that name behind the client's back. The VMs follow over time.
func (s *Server) SetSize(name string, size int) {
	defer s.enter()()
	for _, g := range s.groups {
		if g.Name == name && !g.deleting {
			g.autoscaler.size = size
			s.resize(g, size)
		}
	}
}

// SetVMQuota keeps the VMs beyond the nth of a group CREATING, with QUOTA_EXCEEDED. Zero means no limit.
func (s *Server) SetVMQuota(n int) {
	defer s.enter()()
	for _, g := range s.groups {
		s.wake(g)
	}
	s.vmQuota = n
}

// SetVMTime changes Config.VMTime, also for the VMs under way.
func (s *Server) SetVMTime(d time.Duration) {
	defer s.enter()()
	s.vmTime = d
}

// FailNextOperation makes the next accepted mutation end DONE with this error and have no effect.
// Each call fails one more.
func (s *Server) FailNextOperation(code, message string) {
	defer s.enter()()
	s.failures = append(s.failures, failure{code, message})
}

// ForgetOperations drops the finished operations, and with them their request ids.
func (s *Server) ForgetOperations() {
	defer s.enter()()
	s.operations = slices.DeleteFunc(s.operations, func(op *operation) bool { return op.done })
	if !s.config.Unverified.RequestIDsOutliveOperations {
		maps.DeleteFunc(s.requests, func(_ requestKey, op *operation) bool { return op.done })
	}
}

// Groups returns every group, sorted by project, location and name.
func (s *Server) Groups() []GroupState {
	defer s.enter()()
	states := make([]GroupState, len(s.groups))
	for i, g := range s.groups {
		states[i] = GroupState{g.Project, g.Location, g.Name, g.Template, g.Size, g.stable(), make([]VM, len(g.vms))}
		for j, v := range g.vms {
			states[i].VMs[j] = v.VM
		}
	}
	slices.SortFunc(states, func(a, b GroupState) int {
		return slices.Compare([]string{a.Project, a.Location, a.Name}, []string{b.Project, b.Location, b.Name})
	})
	return states
}

// Group returns the first group of that name.
func (s *Server) Group(name string) (GroupState, bool) {
	for _, g := range s.Groups() {
		if g.Name == name {
			return g, true
		}
	}
	return GroupState{}, false
}

// Mutations returns, in order, the requests accepted to be applied. It leaves out ignored repeats,
// refusals, and requests whose operation was bound to fail.
func (s *Server) Mutations() []Mutation {
	defer s.enter()()
	return slices.Clone(s.mutations)
}
