package gce

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/answer"
)

func (c *Client) listMIGs(ctx context.Context, args placeArgs) (answer.Doc, error) {
	project := cmp.Or(strings.ToLower(args.Project), c.config.Project)
	if err := c.config.allows(project); err != nil {
		return answer.Doc{}, err
	}
	groups, unreachable, err := c.allMIGs(ctx, project)
	if err != nil {
		return answer.Doc{}, err
	}

	var doc answer.Doc
	for _, listed := range groups {
		// A region takes in its zones.
		group, location := mig{InstanceGroupManager: listed}, locationOf(listed)
		if args.location() == "" || strings.HasPrefix(location+"-", args.location()+"-") {
			doc.Rows = append(doc.Rows, answer.Row{Name: group.Name, Details: []string{group.readiness(), group.activity(), location, group.templates()}})
		}
	}
	doc.Title = answer.Count(len(doc.Rows), "managed instance group") + " in " + strings.TrimSuffix(project+"/"+args.location(), "/")
	if len(unreachable) > 0 {
		doc.Text = []string{"The list may be short: GCE could not reach " + answer.Some(unreachable, 5) + "."}
	}
	return doc, nil
}

func (c *Client) showMIG(ctx context.Context, args migArgs) (answer.Doc, error) {
	group, err := c.findMIG(ctx, args)
	if err != nil {
		return answer.Doc{}, err
	}
	doc := answer.Doc{Title: "mig " + group.Name + " · " + group.ref.place(), Links: []answer.Link{group.ref.console()}}
	doc.Add("Size", group.readiness())
	doc.Add("State", cmp.Or(group.activity(), "stable"))
	doc.Add("Template", group.templates())
	doc.Add("Autoscaler", lastPart(group.status().Autoscaler))
	doc.Add("Description", group.Description)
	if policy := group.UpdatePolicy; policy != nil {
		doc.Add("Updates", strings.ToLower(policy.Type+", by "+policy.MinimalAction))
	}
	for _, healing := range group.AutoHealingPolicies {
		doc.Add("Auto-healing", fmt.Sprintf("%s, after %d s", lastPart(healing.HealthCheck), healing.InitialDelaySec))
	}
	var ports []string
	for _, port := range group.NamedPorts {
		ports = append(ports, fmt.Sprintf("%s:%d", port.Name, port.Port))
	}
	doc.Add("Named ports", strings.Join(ports, ", "))
	doc.Add("Deleted with each VM", strings.Join(group.stateLostWithVMs(nil), ", "))
	return doc, nil
}

// activity says what GCE is doing to the VMs, or "" if nothing.
func (g mig) activity() string {
	a, vms := cmp.Or(g.CurrentActions, &compute.InstanceGroupManagerActionsSummary{}), g.census()
	var doing []string
	for _, action := range []struct {
		vms  int64
		name string
	}{
		{a.Creating, "being created"},
		{a.Verifying, "being verified"},
		{vms.deleting, "being deleted"},
		{vms.total - vms.ready - vms.deleting - a.Creating - a.Verifying, "being repaired or updated"},
	} {
		if action.vms > 0 {
			doing = append(doing, fmt.Sprintf("%d %s", action.vms, action.name))
		}
	}
	return strings.Join(doing, ", ")
}

func (g mig) templates() string {
	var names []string
	for _, version := range g.Versions {
		names = append(names, lastPart(version.InstanceTemplate))
	}
	return cmp.Or(strings.Join(names, " and "), lastPart(g.InstanceTemplate))
}
