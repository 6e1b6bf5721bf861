package cloudstacksim

import "time"

// An event is the next thing that will happen to a resource if nobody interferes. The zero event is none.
type event struct {
	at     time.Time
	happen func()
}

// enter locks the state and brings it up to the present. Events happen in order, each at its own
// time, so the outcome does not depend on how often anyone looks.
func (s *Server) enter() (leave func()) {
	s.mu.Lock()
	present := s.config.Now()
	for e := s.nextEvent(); e.happen != nil && !e.at.After(present); e = s.nextEvent() {
		if e.at.After(s.now) {
			s.now = e.at
		}
		e.happen()
	}
	s.now = present
	return s.mu.Unlock
}

func (s *Server) nextEvent() (first event) {
	offer := func(e event) {
		if e.happen != nil && (first.happen == nil || e.at.Before(first.at)) {
			first = e
		}
	}
	for _, j := range s.jobs {
		offer(s.nextJobEvent(j))
	}
	for _, d := range s.discoveries {
		offer(s.nextDiscoveryEvent(d))
	}
	for _, v := range s.vms {
		offer(s.nextVMEvent(v))
	}
	for _, h := range s.hosts {
		offer(s.nextAgentEvent(h))
		offer(s.nextDrainEvent(h))
	}
	return first
}

const timeLayout = "2006-01-02T15:04:05-0700"

// timestamp writes a time as the server does: in its own zone, and not as RFC 3339.
func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(time.FixedZone("", (5*60+30)*60)).Format(timeLayout)
}

func parseTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, timeLayout} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
