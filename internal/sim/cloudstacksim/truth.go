package cloudstacksim

import "slices"

func must[T any](found *T, name string) *T {
	if found == nil {
		panic("cloudstacksim: there is no " + name)
	}
	return found
}

func (s *Server) findHost(name string) *host {
	for _, h := range s.hypervisors() {
		if h.Name == name || h.id == name {
			return h
		}
	}
	return nil
}

func (s *Server) findVM(name string) *vm {
	for _, v := range s.vms {
		if v.Name == name || v.id == name {
			return v
		}
	}
	return nil
}

func (s *Server) hostTruth(h *host) Host {
	truth := h.Host
	truth.Tags, truth.ReportedTags, truth.VMs = slices.Clone(h.Tags), slices.Clone(h.ReportedTags), nil
	for _, v := range s.vmsOn(h) {
		truth.VMs = append(truth.VMs, v.truth())
	}
	return truth
}

func (v *vm) truth() VM {
	truth := v.VM
	truth.Host = v.json().HostName
	return truth
}

func (c *cluster) truth() Cluster {
	return Cluster{Place: c.place(), ID: c.id, PodID: c.pod.id, ZoneID: c.pod.zone.id, Hypervisor: c.hypervisor}
}
