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

func TestAutoscalerPatchClampsTheGroupAsItsModeAllows(t *testing.T) {
	c := newCloud(t, gcesim.Unverified{})
	c.AddGroup(gcesim.Group{Project: project, Location: zone, Name: "web", Size: 2, AutoscalerMode: "ON", AutoscalerMin: 1, AutoscalerMax: 5})
	const autoscaler = "zones/" + zone + "/autoscalers?autoscaler=web-as"
	wantRefusal(t, errorOf(c.write("PATCH", autoscaler, `{"autoscalingPolicy":{"minNumReplicas":6}}`)), 400, "invalid")
	for _, step := range []struct {
		policy string
		want   []int // min, max and size
	}{
		{`{"minNumReplicas":4}`, []int{4, 5, 4}},
		{`{"minNumReplicas":0,"maxNumReplicas":3,"mode":"ONLY_SCALE_OUT"}`, []int{0, 3, 4}},
		{`{"mode":"ON"}`, []int{0, 3, 3}},
		{`{"maxNumReplicas":1,"mode":"OFF"}`, []int{0, 1, 3}},
	} {
		must(c.write("PATCH", autoscaler, `{"autoscalingPolicy":`+step.policy+`}`))
		c.pass(operationTime)
		web := c.web()
		equal(t, step.policy, []int{web.AutoscalerMin, web.AutoscalerMax, web.TargetSize}, step.want)
	}
	equal(t, "mutation", c.Mutations()[0].String(), "patchAutoscaler web")
}
