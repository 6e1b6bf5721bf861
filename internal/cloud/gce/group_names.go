package gce

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

type groupName string

func (n *groupName) UnmarshalText(text []byte) error {
	r, err := parseRef(string(text), "instanceGroups")
	*n = groupName(r.String())
	return err
}

type memberName string

func (n *memberName) UnmarshalText(text []byte) error {
	r, err := parseRef(strings.TrimSuffix(string(text), ","), "instances")
	if err != nil && strings.Contains(string(text), ",") {
		return fmt.Errorf("put spaces between the VMs in %q", text)
	}
	*n = memberName(r.String())
	return err
}

var groupNetworkPattern = regexp.MustCompile(`^(?:(?:.*/)?projects/([^/]+)/global/networks/|global/networks/|https://.*/networks/details/)?([^/?]+)(?:\?(?:.*&)?project=([^&#]+).*)?$`)

// A groupNetwork is a network's name or, since a shared VPC is in another project, its path.
type groupNetwork string

func (n *groupNetwork) UnmarshalText(text []byte) error {
	parts := groupNetworkPattern.FindStringSubmatch(strings.ToLower(string(text)))
	if parts == nil || !namePattern.MatchString(parts[2]) {
		return fmt.Errorf("%q is not the name of a network, or a link to one", text)
	}
	if *n = groupNetwork(parts[2]); parts[1]+parts[3] != "" {
		*n = groupNetwork(n.path(cmp.Or(parts[1], parts[3])))
	}
	return nil
}

func (n groupNetwork) path(project string) string {
	if n == "" || strings.Contains(string(n), "/") {
		return string(n)
	}
	return "projects/" + project + "/global/networks/" + string(n)
}

// groupLinkPath is the part of a link that does not vary with the host and the API's version.
func groupLinkPath(link string) string { return link[max(strings.Index(link, "projects/"), 0):] }

// groupArgs name one unmanaged instance group.
type groupArgs struct {
	Name    groupName `arg:"" json:"name" help:"The group: its name, ZONE/NAME, or a link to it."`
	Zone    Zone      `json:"zone,omitempty"    help:"The zone, if not the environment's."`
	Project string    `json:"project,omitempty" help:"The project, if not the environment's first."`
}

// named lends the arguments the rules by which a managed group's name and flags combine.
func (a groupArgs) named() migArgs {
	return migArgs{Name: migName(a.Name), placeArgs: placeArgs{Zone: a.Zone, Project: a.Project}}
}

func (a groupArgs) Validate() error {
	r, err := a.named().given()
	if err == nil && r.regional() {
		return errors.New("an unmanaged group is in a zone, and " + r.Location + " is a region")
	}
	return err
}

// memberNamesIn returns the bare names, sorted and each once. Members have to be in their group's zone.
func memberNamesIn(group ref, given []memberName) ([]string, error) {
	var names []string
	for _, name := range given {
		vm, err := parseRef(string(name), "instances")
		if err != nil || cmp.Or(vm.Project, group.Project) != group.Project || cmp.Or(vm.Location, group.Location) != group.Location {
			return nil, cloud.Errorf("The VM %s is not in %s, where the group is.", name, group.place())
		}
		names = append(names, vm.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func memberNamesOf(names []string) (typed []memberName) {
	for _, name := range names {
		typed = append(typed, memberName(name))
	}
	return typed
}

// groupHint offers, as a sentence with its leading space, the resources whose name is nearest to one that was not found.
func groupHint(missing ref, others []ref) string {
	var names, hints []string
	for _, other := range others {
		names = append(names, other.Name)
	}
	nearest := answer.Nearest(missing.Name, names)
	for _, other := range others {
		if other.Name == nearest {
			hints = append(hints, strings.TrimPrefix(other.Location+"/"+other.Name, missing.Location+"/"))
		}
	}
	if len(hints) == 0 {
		return ""
	}
	return " Did you mean " + strings.Join(hints, " or ") + "?"
}
