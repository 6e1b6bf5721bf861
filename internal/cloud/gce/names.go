package gce

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

var (
	namePattern    = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	projectPattern = regexp.MustCompile(`^[a-z][-a-z0-9.:]*$`)
	regionPattern  = regexp.MustCompile(`^[a-z]+(-[a-z]+)+[0-9]+$`)
	zonePattern    = regexp.MustCompile(`^[a-z]+(-[a-z]+)+[0-9]+-[a-z0-9]+$`)
)

// A Zone is a name such as europe-west1-b.
type Zone string

// UnmarshalText accepts any letter case.
func (z *Zone) UnmarshalText(text []byte) error {
	if *z = Zone(strings.ToLower(string(text))); !zonePattern.MatchString(string(*z)) {
		return fmt.Errorf("%q is not a zone such as europe-west1-b", text)
	}
	return nil
}

// A Region is a name such as europe-west1.
type Region string

// UnmarshalText accepts any letter case.
func (r *Region) UnmarshalText(text []byte) error {
	if *r = Region(strings.ToLower(string(text))); !regionPattern.MatchString(string(*r)) {
		return fmt.Errorf("%q is not a region such as europe-west1", text)
	}
	return nil
}

// A ref names a resource in full.
type ref struct {
	Project  string `json:"project"`
	Location string `json:"location"` // a zone or a region
	Name     string `json:"name"`
}

func (r ref) regional() bool { return regionPattern.MatchString(r.Location) }

func (r ref) place() string { return r.Project + "/" + r.Location }

func (r ref) console() answer.Link {
	return answer.Link{Label: "Console", URL: fmt.Sprintf(
		"https://console.cloud.google.com/compute/instanceGroups/details/%s/%s?project=%s", r.Location, r.Name, url.QueryEscape(r.Project))}
}

// parseRef reads a name, LOCATION/NAME, a relative path, a self link or a Console URL. What it does not give stays empty.
func parseRef(text, collection string) (ref, error) {
	var r ref
	parsed, err := url.Parse(strings.ToLower(text))
	if err != nil || (parsed.Host == "" && strings.ContainsAny(text, "?#")) {
		parsed = &url.URL{Path: text}
	}
	parts := strings.Split(strings.Trim(parsed.Path, "/"), "/")
	switch n := len(parts); {
	case n == 1 && parsed.Host == "":
		r.Name = parts[0]
	case n == 2 && parsed.Host == "":
		r.Location, r.Name = parts[0], parts[1]
	case n == 3 && parsed.Host == "":
		r = ref{Project: parts[0], Location: parts[1], Name: parts[2]}
	case n >= 4 && parts[n-2] == strings.ToLower(collection):
		r.Location, r.Name = parts[n-3], parts[n-1]
		if n >= 5 {
			r.Project = parts[n-5]
		}
		if n >= 6 && parts[n-6] == "compute" && strings.HasSuffix(r.Project, "detail") { // the Console's page of a VM or a disk
			r.Project = parsed.Query().Get("project")
		}
	case n >= 4 && parts[n-3] == "details":
		r = ref{Project: parsed.Query().Get("project"), Location: parts[n-2], Name: parts[n-1]}
	}
	if !namePattern.MatchString(r.Name) {
		return r, fmt.Errorf("%q is not a name in GCE, which has letters, digits and hyphens, and starts with a letter", text)
	}
	if r.Project != "" && (r.Location == "" || !projectPattern.MatchString(r.Project)) {
		return r, fmt.Errorf("%q does not name a project and a location", text)
	}
	if r.Location != "" && !zonePattern.MatchString(r.Location) && !r.regional() {
		return r, fmt.Errorf("%q in %q is not a zone or a region", r.Location, text)
	}
	return r, nil
}

// String writes as much as is known, in a form that parseRef reads.
func (r ref) String() string {
	return strings.TrimLeft(r.Project+"/"+r.Location+"/"+r.Name, "/")
}

// A migName keeps only the part of what was typed that names the group. A pasted link may carry far more.
type migName string

func (n *migName) UnmarshalText(text []byte) error {
	r, err := parseRef(string(text), "instanceGroupManagers")
	*n = migName(r.String())
	return err
}

// placeArgs say where to look.
type placeArgs struct {
	Zone    Zone   `json:"zone,omitempty"    help:"The zone, if not the environment's."`
	Region  Region `json:"region,omitempty"  help:"The region of a regional group."`
	Project string `json:"project,omitempty" help:"The project, if not the environment's first."`
}

func (a placeArgs) Validate() error {
	if a.Zone != "" && a.Region != "" {
		return errors.New("give --zone or --region, not both")
	}
	return nil
}

func (a placeArgs) location() string { return cmp.Or(string(a.Zone), string(a.Region)) }

// migArgs name one managed instance group.
type migArgs struct {
	Name migName `arg:"" json:"name" help:"The group: its name, ZONE/NAME, or a link to it."`
	placeArgs
}

func (a migArgs) Validate() error {
	_, err := a.given()
	return err
}

// given is all that the arguments say of the group. They must not contradict each other.
func (a migArgs) given() (ref, error) {
	r, err := parseRef(string(a.Name), "instanceGroupManagers")
	if err = cmp.Or(err, a.placeArgs.Validate()); err != nil {
		return r, err
	}
	for _, both := range [][2]string{{r.Location, a.location()}, {r.Project, strings.ToLower(a.Project)}} {
		if both[0] != "" && both[1] != "" && both[0] != both[1] {
			return r, fmt.Errorf("the name says %s but a flag says %s", both[0], both[1])
		}
	}
	r.Location, r.Project = cmp.Or(r.Location, a.location()), cmp.Or(r.Project, strings.ToLower(a.Project))
	return r, nil
}

// resolve completes the arguments from the environment's config.
func (c *Client) resolve(args migArgs) (ref, error) {
	r, err := args.given()
	if err != nil {
		return r, cloud.Errorf("The arguments are wrong: %v.", err)
	}
	r.Project, r.Location = cmp.Or(r.Project, c.config.Project), cmp.Or(r.Location, string(c.config.Zone))
	if r.Location == "" {
		return r, cloud.Errorf("This environment has no default zone. Add --zone or --region.")
	}
	return r, c.config.allows(r.Project)
}

// lastPart is the name at the end of a link.
func lastPart(link string) string {
	if link == "" {
		return ""
	}
	return path.Base(link)
}
