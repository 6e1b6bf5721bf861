package gce

import (
	"cmp"
	"context"
	"strings"

	"example.com/belay/internal/answer"
)

type groupListArgs struct {
	Zone    Zone   `json:"zone,omitempty"    help:"Only this zone."`
	Region  Region `json:"region,omitempty"  help:"Only this region and its zones."`
	Project string `json:"project,omitempty" help:"The project, if not the environment's first."`
}

func (a groupListArgs) Validate() error { return placeArgs(a).Validate() }

func (a groupListArgs) project(config Config) (string, error) {
	project := cmp.Or(strings.ToLower(a.Project), config.Project)
	return project, config.allows(project)
}

func (a groupListArgs) covers(r ref) bool {
	within := placeArgs(a).location()
	return within == "" || strings.HasPrefix(r.Location+"-", within+"-")
}

func (a groupListArgs) doc(rows []answer.Row, noun, project string, unreachable []string) answer.Doc {
	doc := answer.Doc{Title: answer.Count(len(rows), noun) + " in " + strings.TrimSuffix(project+"/"+placeArgs(a).location(), "/"), Rows: rows}
	if len(unreachable) > 0 {
		doc.Text = []string{"The list may be short: GCE could not reach " + answer.Some(unreachable, 5) + "."}
	}
	return doc
}

func (c *Client) groupList(ctx context.Context, args groupListArgs) (answer.Doc, error) {
	project, err := args.project(c.config)
	if err != nil {
		return answer.Doc{}, err
	}
	groups, unreachable, err := c.groupsOf(ctx, project)
	var rows []answer.Row
	for _, group := range groups {
		if args.covers(group.ref) {
			ports := answer.Some(portWords(portsOf(group.NamedPorts)), 4)
			rows = append(rows, answer.Row{Name: group.Name, Details: []string{answer.Count(group.Size, "VM"), group.ref.Location, ports}})
		}
	}
	return args.doc(rows, "unmanaged instance group", project, unreachable), err
}

func (c *Client) groupShow(ctx context.Context, args groupArgs) (answer.Doc, error) {
	group, err := c.groupFind(ctx, args)
	if err != nil {
		return answer.Doc{}, err
	}
	doc := answer.Doc{Title: "group " + group.Name + " · " + group.ref.place(), Links: []answer.Link{group.ref.console()}}
	doc.Add("Size", answer.Count(len(group.members), "VM"))
	doc.Add("Named ports", portList(portsOf(group.NamedPorts)))
	doc.Add("Network", strings.TrimPrefix(groupLinkPath(group.Network), "projects/"+group.ref.Project+"/global/networks/"))
	doc.Add("Subnetwork", lastPart(group.Subnetwork))
	doc.Add("Description", group.Description)
	doc.Add("Self link", group.SelfLink)
	for _, name := range group.members {
		doc.Rows = append(doc.Rows, answer.Row{Name: name, Details: []string{strings.ToLower(group.status[name])}})
	}
	return doc, nil
}
