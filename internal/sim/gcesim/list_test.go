package gcesim_test

import (
	"testing"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/sim/gcesim"
)

func TestPagesSurviveARemoval(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	c.AddGroup(gcesim.Group{Project: project, Location: zone, Name: "api"})
	c.AddGroup(gcesim.Group{Project: project, Location: zone, Name: "batch"})
	c.AddGroup(gcesim.Group{Project: project, Location: region, Name: "elsewhere"})

	var pages [][]string
	err := c.api.InstanceGroupManagers.List(project, zone).Pages(t.Context(), func(page *compute.InstanceGroupManagerList) error {
		pages = append(pages, names(page.Items))
		c.RemoveGroup("api")
		return nil
	})
	equal(t, "error", err, nil)
	equal(t, "pages", pages, [][]string{{"api", "batch"}, {"web"}})
}

func TestAggregatedListWarnsOfEmptyScopesOnEachPage(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	c.AddGroup(gcesim.Group{Project: project, Location: region, Name: "api"})
	c.AddGroup(gcesim.Group{Project: project, Location: region, Name: "web"})
	c.AddGroup(gcesim.Group{Project: "other", Location: zone, Name: "hidden"})
	list := c.api.InstanceGroupManagers.AggregatedList(project)

	first := must(list.Do())
	equal(t, "regional groups", names(first.Items["regions/"+region].InstanceGroupManagers), []string{"api", "web"})
	equal(t, "warning", first.Items["zones/"+zone].Warning.Code, "NO_RESULTS_ON_PAGE")

	second := must(list.PageToken(first.NextPageToken).Do())
	equal(t, "zonal groups", names(second.Items["zones/"+zone].InstanceGroupManagers), []string{"web"})
	equal(t, "warning", second.Items["zones/"+zone].Warning, nil)
	equal(t, "token", second.NextPageToken, "")

	named := must(c.api.InstanceGroupManagers.AggregatedList(project).Filter(`name = "api"`).Do())
	equal(t, "filtered", names(named.Items["regions/"+region].InstanceGroupManagers), []string{"api"})
}

func TestVMsArePagedOnlyIfTheGroupSaysSo(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	for paginated, want := range map[bool][]int{false: {3}, true: {1, 1, 1}} {
		c.AddGroup(gcesim.Group{Project: project, Location: zone, Name: "web", Size: 3, Paginated: paginated})
		var sizes []int
		list := c.api.InstanceGroupManagers.ListManagedInstances(project, zone, "web").MaxResults(1)
		err := list.Pages(t.Context(), func(page *compute.InstanceGroupManagersListManagedInstancesResponse) error {
			sizes = append(sizes, len(page.ManagedInstances))
			return nil
		})
		equal(t, "error", err, nil)
		equal(t, "page sizes", sizes, want)
	}
}

func names(groups []*compute.InstanceGroupManager) (names []string) {
	for _, group := range groups {
		names = append(names, group.Name)
	}
	return names
}
