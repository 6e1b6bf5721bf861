package gcesim_test

import (
	"path"
	"testing"
	"time"

	"example.com/belay/internal/sim/gcesim"
)

func TestRegionalResizeNeedsTheAutoscalerOff(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{ZonalAutoscaledResizeAccepted: true})
	groups := c.api.RegionInstanceGroupManagers
	c.AddGroup(gcesim.Group{Project: project, Location: region, Name: "api", Size: 3, AutoscalerMode: "ON"})
	name := path.Base(must(groups.Get(project, region, "api").Do()).Status.Autoscaler)
	equal(t, "mode", must(c.api.RegionAutoscalers.Get(project, region, name).Do()).AutoscalingPolicy.Mode, "ON")
	wantRefusal(t, errorOf(groups.Resize(project, region, "api", 6).Do()), 412, "conditionNotMet")

	c.AddGroup(gcesim.Group{Project: project, Location: region, Name: "api", Size: 3, AutoscalerMode: "OFF"})
	op := must(groups.Resize(project, region, "api", 6).Do())
	c.pass(time.Hour)
	equal(t, "status", must(c.api.RegionOperations.Get(project, region, op.Name).Do()).Status, "DONE")
	wantRefusal(t, errorOf(c.api.ZoneOperations.Get(project, zone, op.Name).Do()), 404, "notFound")
	equal(t, "VMs", len(must(groups.ListManagedInstances(project, region, "api").Do()).ManagedInstances), 6)
}

func TestZonalAutoscaler(t *testing.T) {
	autoscaled := gcesim.Group{Project: project, Location: zone, Name: "web", Size: 2, AutoscalerMode: "ON"}
	c := newCloud(t, gcesim.Unverified{})
	c.AddGroup(autoscaled)
	wantRefusal(t, errorOf(c.resize(5).Do()), 412, "conditionNotMet")

	c = newCloud(t, gcesim.Unverified{ZonalAutoscaledResizeAccepted: true, DeleteTakesAutoscaler: true})
	c.AddGroup(autoscaled)
	must(c.resize(5).Do())
	c.pass(operationTime)
	equal(t, "size asked for", must(c.get()).TargetSize, 5)
	c.pass(time.Minute)
	equal(t, "size restored", must(c.get()).TargetSize, 2)

	must(c.delete().Do())
	c.pass(time.Hour)
	wantRefusal(t, errorOf(c.api.Autoscalers.Get(project, zone, "web-as").Do()), 404, "notFound")
}
