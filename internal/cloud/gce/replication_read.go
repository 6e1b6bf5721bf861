package gce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/belay/internal/answer"
)

func (c *Client) replicationList(ctx context.Context, args groupListArgs) (answer.Doc, error) {
	project, err := args.project(c.config)
	if err != nil {
		return answer.Doc{}, err
	}
	disks, unreachable, err := c.disksOf(ctx, project)
	var rows []answer.Row
	seen := map[ref]bool{} // either disk may tell of a pair, or both
	for _, disk := range disks {
		for _, pair := range disk.pairs() {
			if !seen[pair.secondary] && (args.covers(pair.primary) || args.covers(pair.secondary)) {
				rows, seen[pair.secondary] = append(rows, c.replicationRow(pair)), true
			}
		}
	}
	slices.SortFunc(rows, func(a, b answer.Row) int { return cmp.Compare(a.Name, b.Name) })
	return args.doc(rows, "disk pair", project, unreachable), err
}

func (c *Client) replicationRow(pair replicationPair) answer.Row {
	row := answer.Row{Name: c.diskSpelling(pair.primary) + " → " + c.diskSpelling(pair.secondary), Details: []string{pair.state.String()}}
	if pair.policy.Name != "" {
		row.Details = append(row.Details, "consistency group "+pair.policy.Name)
	}
	return row
}

type replicationShowArgs struct {
	Disk diskName `arg:"" json:"disk" help:"Either disk of a pair: its name, ZONE/NAME, REGION/NAME, or a link to it."`
	diskPlace
}

func (a replicationShowArgs) Validate() error { return a.named(a.Disk).Validate() }

func (c *Client) replicationShow(ctx context.Context, args replicationShowArgs) (answer.Doc, error) {
	r, err := c.resolve(args.named(args.Disk))
	if err != nil {
		return answer.Doc{}, err
	}
	disk, err := c.diskFind(ctx, r)
	if err != nil {
		return answer.Doc{}, err
	}
	doc := answer.Doc{Title: "replication " + r.Name + " · " + r.place(), Links: []answer.Link{diskConsole("Console", r)}}
	doc.Add("Disk", fmt.Sprintf("%d GiB, %s", disk.SizeGb, lastPart(disk.Type)))
	doc.Add("Replica zones", replicationNames(disk.ReplicaZones))
	doc.Add("Attached to", replicationNames(disk.Users))
	doc.Add("Resource policies", replicationNames(disk.ResourcePolicies))
	doc.Add("KMS key", disk.kmsKey())
	doc.Add("Description", disk.Description)
	for _, pair := range disk.pairs() {
		doc.Rows = append(doc.Rows, c.replicationRow(pair))
	}
	if len(doc.Rows) == 0 {
		doc.Text = []string{"This disk is not replicated."}
	}
	return doc, nil
}

func replicationNames(links []string) string {
	names := make([]string, len(links))
	for i, link := range links {
		names[i] = lastPart(link)
	}
	return strings.Join(names, ", ")
}
