package gcesim

import (
	"net/http"
	"slices"
)

// SetDownRegions makes these regions and their zones answer 503, and brings any others back.
func (s *Server) SetDownRegions(regions ...string) {
	defer s.enter()()
	s.downRegions = slices.Clone(regions)
}

func (s *Server) outage(where scope) *refusal {
	if !slices.Contains(s.downRegions, regionOf(where.location)) {
		return nil
	}
	return &refusal{http.StatusServiceUnavailable, "backendError", "The service is currently unavailable."}
}

// regionOf returns a zone's region, or a region itself.
func regionOf(location string) string {
	if zoneShape.MatchString(location) {
		return location[:len(location)-len("-a")]
	}
	return location
}
