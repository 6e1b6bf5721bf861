package gcesim

import "regexp"

var (
	regionShape = regexp.MustCompile(`^[a-z]+-[a-z]+\d+$`)
	zoneShape   = regexp.MustCompile(`^[a-z]+-[a-z]+\d+-[a-z]$`)
	nameShape   = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
)

// A scope is a zone or a region of a project.
type scope struct{ project, location string }

func (s scope) regional() bool { return regionShape.MatchString(s.location) }

// key names the scope in an aggregated list.
func (s scope) key() string {
	if s.regional() {
		return "regions/" + s.location
	}
	return "zones/" + s.location
}

func (s scope) path() string { return "projects/" + s.project + "/" + s.key() }

// zones returns the zone itself, or the three over which a regional group spreads by default.
func (s scope) zones() []scope {
	if !s.regional() {
		return []scope{s}
	}
	return []scope{{s.project, s.location + "-a"}, {s.project, s.location + "-b"}, {s.project, s.location + "-c"}}
}

// scopeJSON is embedded in every zonal or regional resource.
type scopeJSON struct {
	Zone   string `json:"zone,omitempty"`
	Region string `json:"region,omitempty"`
}

func (s scope) render(c call) scopeJSON {
	if s.regional() {
		return scopeJSON{Region: c.link(s.path())}
	}
	return scopeJSON{Zone: c.link(s.path())}
}
