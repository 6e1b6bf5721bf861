package gce

// The calls that have a zonal and a regional form. All return classified errors.
// URLs are built from names and never taken from a selfLink, which names Google's host whatever the endpoint.

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	compute "google.golang.org/api/compute/v0.beta"
	"google.golang.org/api/googleapi"

	"example.com/belay/internal/cloud"
)

type resource interface {
	*compute.InstanceGroupManager | *compute.Autoscaler | *compute.Operation | *compute.OperationList |
		*compute.InstanceGroup | *compute.Disk
}

type call[R resource] interface {
	Do(...googleapi.CallOption) (R, error)
}

// either makes the one of two calls that fits the resource's location.
func either[R resource](r ref, zonal, regional call[R]) (R, error) {
	if r.regional() {
		zonal = regional
	}
	result, err := zonal.Do()
	return result, classify(err)
}

func (c *Client) getMIG(ctx context.Context, r ref) (*compute.InstanceGroupManager, error) {
	return either(r,
		c.api.InstanceGroupManagers.Get(r.Project, r.Location, r.Name).Context(ctx),
		c.api.RegionInstanceGroupManagers.Get(r.Project, r.Location, r.Name).Context(ctx))
}

func (c *Client) resizeMIG(ctx context.Context, r ref, size int64, requestID string) (*compute.Operation, error) {
	return either(r,
		c.api.InstanceGroupManagers.Resize(r.Project, r.Location, r.Name, size).RequestId(requestID).Context(ctx),
		c.api.RegionInstanceGroupManagers.Resize(r.Project, r.Location, r.Name, size).RequestId(requestID).Context(ctx))
}

func (c *Client) deleteMIG(ctx context.Context, r ref, requestID string) (*compute.Operation, error) {
	return either(r,
		c.api.InstanceGroupManagers.Delete(r.Project, r.Location, r.Name).RequestId(requestID).Context(ctx),
		c.api.RegionInstanceGroupManagers.Delete(r.Project, r.Location, r.Name).RequestId(requestID).Context(ctx))
}

func (c *Client) getAutoscaler(ctx context.Context, r ref, name string) (*compute.Autoscaler, error) {
	return either(r,
		c.api.Autoscalers.Get(r.Project, r.Location, name).Context(ctx),
		c.api.RegionAutoscalers.Get(r.Project, r.Location, name).Context(ctx))
}

// operationOf returns the operation of an attempt, or nil if there is none to be had: GCE forgets
// old ones, and need not support the search for one whose reply was lost. The resource then decides.
func (c *Client) operationOf(ctx context.Context, r ref, a cloud.Attempt) (*compute.Operation, error) {
	if a.Receipt != "" {
		op, err := either(r,
			c.api.ZoneOperations.Get(r.Project, r.Location, a.Receipt).Context(ctx),
			c.api.RegionOperations.Get(r.Project, r.Location, a.Receipt).Context(ctx))
		if notFound(err) {
			return nil, nil
		}
		return op, err
	}
	if a.Token == "" || a.Accepted {
		return nil, nil
	}
	filter := `clientOperationId = "` + a.Token + `"`
	list, err := either(r,
		c.api.ZoneOperations.List(r.Project, r.Location).Filter(filter).Context(ctx),
		c.api.RegionOperations.List(r.Project, r.Location).Filter(filter).Context(ctx))
	if hasStatus(err, http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(list.Items, func(op *compute.Operation) bool { return op.ClientOperationId == a.Token }); i >= 0 {
		return list.Items[i], nil
	}
	return nil, nil
}

// allMIGs lists a project's groups by name, and the scopes that GCE could not reach.
func (c *Client) allMIGs(ctx context.Context, project string) (groups []*compute.InstanceGroupManager, unreachable []string, err error) {
	err = c.api.InstanceGroupManagers.AggregatedList(project).ReturnPartialSuccess(true).Pages(ctx,
		func(page *compute.InstanceGroupManagerAggregatedList) error {
			for _, scope := range page.Items {
				groups = append(groups, scope.InstanceGroupManagers...)
			}
			unreachable = append(unreachable, page.Unreachables...)
			return nil
		})
	slices.SortFunc(groups, func(a, b *compute.InstanceGroupManager) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(locationOf(a), locationOf(b)))
	})
	return groups, unreachable, classify(err)
}

func (c *Client) managedVMs(ctx context.Context, r ref) (vms []*compute.ManagedInstance, err error) {
	if r.regional() {
		err = c.api.RegionInstanceGroupManagers.ListManagedInstances(r.Project, r.Location, r.Name).Pages(ctx,
			func(page *compute.RegionInstanceGroupManagersListInstancesResponse) error {
				vms = append(vms, page.ManagedInstances...)
				return nil
			})
	} else {
		err = c.api.InstanceGroupManagers.ListManagedInstances(r.Project, r.Location, r.Name).Pages(ctx,
			func(page *compute.InstanceGroupManagersListManagedInstancesResponse) error {
				vms = append(vms, page.ManagedInstances...)
				return nil
			})
	}
	return vms, classify(err)
}

func (c *Client) vmErrors(ctx context.Context, r ref) (all []*compute.InstanceManagedByIgmError, err error) {
	if r.regional() {
		err = c.api.RegionInstanceGroupManagers.ListErrors(r.Project, r.Location, r.Name).Pages(ctx,
			func(page *compute.RegionInstanceGroupManagersListErrorsResponse) error {
				all = append(all, page.Items...)
				return nil
			})
	} else {
		err = c.api.InstanceGroupManagers.ListErrors(r.Project, r.Location, r.Name).Pages(ctx,
			func(page *compute.InstanceGroupManagersListErrorsResponse) error {
				all = append(all, page.Items...)
				return nil
			})
	}
	return all, classify(err)
}
