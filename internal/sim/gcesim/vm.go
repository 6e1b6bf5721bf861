package gcesim

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

const (
	actionNone     = "NONE"
	actionCreating = "CREATING"
	actionDeleting = "DELETING"

	creationRetryPeriod = time.Minute // a group never gives up on a VM
	vmErrorsKept        = 1000
)

type vm struct {
	VM
	id          uint64
	zone        scope
	lastFailure *failure
}

func (v *vm) path() string { return v.zone.path() + "/instances/" + v.Name }

// A vmError stays listed after its cause has gone.
type vmError struct {
	failure
	id     uint64
	at     time.Time
	vmPath string
}

func doing(action string) func(*vm) bool {
	return func(v *vm) bool { return v.Action == action }
}

func (g *group) count(action string) (n int) {
	for _, v := range g.vms {
		if v.Action == action {
			n++
		}
	}
	return n
}

func (g *group) baseInstanceName() string { return g.Name[:min(len(g.Name), 58)] }

// resize sets the target size and schedules the VMs that must come or go. The first to go are
// those not yet created, which takes no time.
func (s *Server) resize(g *group, size int) {
	s.wake(g)
	g.Size = size
	staying := len(g.vms) - g.count(actionDeleting)
	for ; staying < size; staying++ {
		zones, id := g.scope().zones(), s.newID()
		name := g.baseInstanceName() + "-" + nameSuffix(s.serial)
		g.vms = append(g.vms, &vm{VM: VM{name, actionCreating}, id: id, zone: zones[staying%len(zones)]})
	}
	// VMs are created in order, so the uncreated ones are the last.
	for i := len(g.vms) - 1; staying > size; i-- {
		switch g.vms[i].Action {
		case actionCreating:
			g.vms = slices.Delete(g.vms, i, i+1)
			staying--
		case actionNone:
			g.vms[i].Action = actionDeleting
			staying--
		}
	}
}

// nameSuffix returns four characters that look random but are the same in every run, and do not
// repeat until all have been used, because the stride shares no factor with 36.
func nameSuffix(serial uint64) string {
	const suffixes, stride = 36 * 36 * 36 * 36, 1_038_049
	return strconv.FormatUint(suffixes+serial*stride%suffixes, 36)[1:]
}

// wake times the next VM from now, unless one is already under way.
func (s *Server) wake(g *group) {
	if s.nextVM(g) < 0 {
		g.lastStep = s.now
	}
}

// nextVM returns the index of the VM that will finish next, or -1 if none can.
func (s *Server) nextVM(g *group) int {
	if i := slices.IndexFunc(g.vms, doing(actionDeleting)); i >= 0 {
		return i
	}
	if s.vmQuota > 0 && g.count(actionNone) >= s.vmQuota {
		return -1
	}
	return slices.IndexFunc(g.vms, doing(actionCreating))
}

func (s *Server) nextVMEvent(g *group) (event, bool) {
	untried := func(v *vm) bool { return v.Action == actionCreating && v.lastFailure == nil }
	wait := s.vmTime
	if s.nextVM(g) < 0 && !slices.ContainsFunc(g.vms, untried) {
		wait = creationRetryPeriod
	}
	return event{g.lastStep.Add(wait), func() { s.stepVMs(g) }}, !g.stable()
}

func (s *Server) stepVMs(g *group) {
	g.lastStep = s.now
	switch i := s.nextVM(g); {
	case i < 0:
		s.failCreations(g)
	case g.vms[i].Action == actionDeleting:
		g.vms = slices.Delete(g.vms, i, i+1)
	default:
		g.vms[i].Action, g.vms[i].lastFailure = actionNone, nil
	}
}

func (s *Server) failCreations(g *group) {
	for _, v := range g.vms {
		if v.Action != actionCreating {
			continue
		}
		message := fmt.Sprintf("Instance '%s' creation failed: Quota 'INSTANCES' exceeded.  Limit: %d.0", v.Name, s.vmQuota)
		v.lastFailure = &failure{"QUOTA_EXCEEDED", message}
		g.vmErrors = append(g.vmErrors, vmError{*v.lastFailure, s.newID(), s.now, v.path()})
	}
	g.vmErrors = g.vmErrors[max(0, len(g.vmErrors)-vmErrorsKept):]
}
