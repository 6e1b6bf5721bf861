package gce

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

type diskName string

func (n *diskName) UnmarshalText(text []byte) error {
	r, err := parseRef(string(text), "disks")
	*n = diskName(r.String())
	return err
}

// diskPlace says where to look for a disk.
type diskPlace struct {
	Zone    Zone   `json:"zone,omitempty"    help:"The zone of the first disk named, if not the environment's."`
	Region  Region `json:"region,omitempty"  help:"Its region, if it is a regional disk."`
	Project string `json:"project,omitempty" help:"Its project, if not the environment's first."`
}

// named lends a disk the rules by which a managed group's name and flags combine.
func (p diskPlace) named(name diskName) migArgs {
	return migArgs{Name: migName(name), placeArgs: placeArgs(p)}
}

// diskRef reads a link that GCE wrote, whether a URL or a relative path.
func diskRef(link string) ref {
	r, _ := parseRef(link, "disks")
	return r
}

func diskScope(r ref) string {
	if r.regional() {
		return "regions/" + r.Location
	}
	return "zones/" + r.Location
}

// diskPath is the relative path of a resource in a collection of its location.
func diskPath(r ref, collection string) string {
	return fmt.Sprintf("projects/%s/%s/%s/%s", r.Project, diskScope(r), collection, r.Name)
}

func diskRegion(r ref) string {
	if r.regional() {
		return r.Location
	}
	return r.Location[:max(strings.LastIndex(r.Location, "-"), 0)]
}

func diskConsole(label string, r ref) answer.Link {
	return answer.Link{Label: label, URL: fmt.Sprintf(
		"https://console.cloud.google.com/compute/disksDetail/%s/disks/%s?project=%s", diskScope(r), r.Name, url.QueryEscape(r.Project))}
}

// diskSpelling is the shortest name for a disk that holds in any zone.
func (c *Client) diskSpelling(r ref) string {
	if r.Project == c.config.Project {
		r.Project = ""
	}
	return r.String()
}

// A diskState is a disk as it was just read.
type diskState struct {
	*compute.Disk
	ref ref
}

func (d diskState) id() string { return strconv.FormatUint(d.Id, 10) }

func (c *Client) diskRead(ctx context.Context, r ref) (diskState, error) {
	disk, err := either(r,
		c.api.Disks.Get(r.Project, r.Location, r.Name).Context(ctx),
		c.api.RegionDisks.Get(r.Project, r.Location, r.Name).Context(ctx))
	return diskState{disk, r}, err
}

// diskFind reads a disk that someone named. If there is none, it says where it looked and what is close.
func (c *Client) diskFind(ctx context.Context, r ref) (diskState, error) {
	disk, err := c.diskRead(ctx, r)
	if !notFound(err) {
		return disk, err
	}
	others, _, _ := c.disksOf(ctx, r.Project) // only for the hint
	refs := make([]ref, len(others))
	for i, other := range others {
		refs[i] = other.ref
	}
	return disk, &cloud.Error{Message: fmt.Sprintf("There is no disk %s in %s.%s", r.Name, r.place(), groupHint(r, refs)), Cause: err}
}

// disksOf lists the disks of some projects in order, and the scopes that GCE could not reach.
func (c *Client) disksOf(ctx context.Context, projects ...string) (disks []diskState, unreachable []string, err error) {
	for _, project := range slices.Compact(slices.Sorted(slices.Values(projects))) {
		err = c.api.Disks.AggregatedList(project).ReturnPartialSuccess(true).Pages(ctx, func(page *compute.DiskAggregatedList) error {
			for _, scope := range page.Items {
				for _, disk := range scope.Disks {
					disks = append(disks, diskState{disk, ref{project, lastPart(cmp.Or(disk.Zone, disk.Region)), disk.Name}})
				}
			}
			unreachable = append(unreachable, page.Unreachables...)
			return nil
		})
		if err != nil {
			return nil, nil, classify(err)
		}
	}
	slices.SortFunc(disks, func(a, b diskState) int { return cmp.Compare(a.ref.String(), b.ref.String()) })
	slices.Sort(unreachable)
	return disks, slices.Compact(unreachable), nil
}
