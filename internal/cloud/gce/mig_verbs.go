package gce

import "example.com/belay/internal/cloud"

func migVerbs() cloud.Kind {
	return cloud.Kind{Name: migKind, Provider: Provider, Help: "GCE managed instance groups", Verbs: []cloud.Verb{
		cloud.Read("list", "List the groups, in every zone and region.", (*Client).listMIGs).
			Example("", "--zone europe-west1-b"),
		cloud.Read("show", "Show a group's size, state and settings.", (*Client).showMIG).
			Example("web"),
		cloud.Change("resize", "Set the number of VMs.", cloud.Disruptive, (*Client).planResize).
			Example("web 4", "web +2", `web 0 --reason "closed for the night"`),
		cloud.Change("delete", "Delete a group and its VMs.", cloud.Destructive, (*Client).planDelete).
			Example("web"),
	}}
}

func (c *Client) migOp(name string) cloud.Op {
	switch name {
	case resizeOpName:
		return &resizeOp{client: c}
	case deleteOpName:
		return &deleteOp{client: c}
	}
	return nil
}
