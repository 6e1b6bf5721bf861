package gcesim_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v0.beta"

	"example.com/belay/internal/sim/gcesim"
)

// newFleet has web at that size on the template v1. It also has v2, and one that is broken.
func newFleet(t *testing.T, size int) *cloud {
	c := newCloud(t, gcesim.Unverified{})
	c.AddGroup(gcesim.Group{Project: project, Location: zone, Name: "web", Template: "v1", Size: size})
	c.AddTemplate(gcesim.Template{Project: project, Name: "v2"})
	c.AddTemplate(gcesim.Template{Project: project, Name: "broken", Broken: true})
	return c
}

func (c *cloud) roll(template, policy string) {
	c.patch(`{"versions":[{"instanceTemplate":"T/` + template + `"}],"updatePolicy":{"type":"PROACTIVE"` + policy + `}}`)
}

func (c *cloud) web() gcesim.GroupState {
	state, _ := c.Group("web")
	return state
}

// wantFleet counts the VMs that are up, by template.
func (c *cloud) wantFleet(want map[string]int) {
	c.t.Helper()
	got := map[string]int{}
	for _, vm := range c.vms() {
		if vm.CurrentAction == "NONE" {
			got[path.Base(vm.Version.InstanceTemplate)]++
		}
	}
	equal(c.t, "fleet", got, want)
}

func limits(method string, surge, unavailable int) string {
	return fmt.Sprintf(`,"replacementMethod":%q,"maxSurge":{"fixed":%d},"maxUnavailable":{"fixed":%d}`, method, surge, unavailable)
}

func TestRolloutKeepsToItsLimitsAndCanBeUndone(t *testing.T) {
	const size = 5
	for _, test := range []struct {
		method             string
		surge, unavailable int
	}{{"SUBSTITUTE", 1, 0}, {"SUBSTITUTE", 0, 1}, {"SUBSTITUTE", 2, 2}, {"SUBSTITUTE", 9, 0}, {"RECREATE", 0, 2}} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			c := newFleet(t, size)
			first := c.web().VMs[0].Name
			watch := func(template string) (most, fewestUp int) {
				c.roll(template, limits(test.method, test.surge, test.unavailable))
				fewestUp = size
				for range 3 * size {
					most, fewestUp = max(most, len(c.vms())), min(fewestUp, int(must(c.get()).CurrentActions.None))
					c.pass(vmTime)
				}
				return most, fewestUp
			}
			most, fewestUp := watch("v2")
			equal(t, "most VMs", most, size+min(size, test.surge))
			equal(t, "fewest up", fewestUp, size-test.unavailable)
			c.wantFleet(map[string]int{"v2": size})
			equal(t, "disruptions", c.web().Disruptions, size)
			equal(t, "kept its name", c.web().VMs[0].Name == first, test.method == "RECREATE")

			watch("broken")
			c.wantFleet(map[string]int{"v2": size - test.unavailable})
			failed := must(c.api.InstanceGroupManagers.ListErrors(project, zone, "web").Do()).Items[0]
			equal(t, "version of the error", path.Base(failed.InstanceActionDetails.Version.InstanceTemplate), "broken")
			for _, vm := range c.vms() {
				equal(t, "has a last attempt", vm.LastAttempt != nil, vm.CurrentAction != "NONE")
			}

			watch("v2")
			c.wantFleet(map[string]int{"v2": size})
			equal(t, "disruptions after the rollback", c.web().Disruptions, size+test.unavailable)
			status := must(c.get()).Status
			equal(t, "settled", status.IsStable && status.VersionTarget.IsReached, true)
		})
	}
}

func TestCanaryPauseAndPromotion(t *testing.T) {
	c := newFleet(t, 5)
	c.patch(`{"versions":[{"instanceTemplate":"T/v1"},{"name":"canary","instanceTemplate":"T/v2","targetSize":{"percent":21}}],
		"updatePolicy":{"type":"PROACTIVE"` + limits("SUBSTITUTE", 1, 0) + `}}`)
	c.pass(time.Hour)
	c.wantFleet(map[string]int{"v1": 3, "v2": 2})

	c.patch(`{"versions":[{"name":"canary","instanceTemplate":"T/v2"}]}`)
	c.pass(vmTime)
	c.patch(`{"updatePolicy":{"type":"OPPORTUNISTIC"}}`)
	c.pass(time.Hour)
	c.wantFleet(map[string]int{"v1": 2, "v2": 3})
	status := must(c.get()).Status
	equal(t, "stable and reached", []bool{status.IsStable, status.VersionTarget.IsReached}, []bool{true, false})

	c.patch(`{"updatePolicy":{"type":"PROACTIVE"}}`)
	c.pass(time.Hour)
	c.wantFleet(map[string]int{"v2": 5})
	equal(t, "disruptions", c.web().Disruptions, 5)
}

func TestOnlyANewVersionNameRestartsTheFleet(t *testing.T) {
	c := newFleet(t, 2)
	for _, step := range []struct {
		name, actions string
		restarts      int
	}{{"0/noon", "NONE RESTARTING", 1}, {"0/noon", "NONE NONE", 1}, {"0/later", "NONE RESTARTING", 2}} {
		c.patch(`{"versions":[{"name":"` + step.name + `","instanceTemplate":"T/v1"}],"updatePolicy":{"type":"PROACTIVE","minimalAction":"RESTART"}}`)
		c.wantActions(step.actions)
		c.pass(time.Hour)
		equal(t, "version", c.vms()[0].Version.Name, step.name)
		equal(t, "restarts", c.web().VMs[0].Disruptions, step.restarts)
	}
}

func TestAllInstancesConfigReachesVMsOnlyProactively(t *testing.T) {
	for action, disruptions := range map[string]int{"REFRESH": 0, "RESTART": 2, "REPLACE": 2} {
		c := newFleet(t, 2)
		c.patch(`{"allInstancesConfig":{"properties":{"metadata":{"k":"v"}}}}`)
		c.pass(time.Hour)
		equal(t, "effective at first", must(c.get()).Status.AllInstancesConfig.Effective, false)
		c.patch(`{"updatePolicy":{"type":"PROACTIVE","minimalAction":"` + action + `"}}`)
		c.pass(time.Hour)
		equal(t, "effective", must(c.get()).Status.AllInstancesConfig.Effective, true)
		equal(t, "disruptions by "+action, c.web().Disruptions, disruptions)
	}
}

func TestUpdateBeyondTheAllowedActionIsNotMade(t *testing.T) {
	c := newFleet(t, 2)
	c.AddTemplate(gcesim.Template{Project: project, Name: "v2", NewImage: true})
	c.roll("v2", `,"minimalAction":"REFRESH","mostDisruptiveAllowedAction":"RESTART"`)
	c.pass(time.Hour)
	c.wantFleet(map[string]int{"v1": 2})
	c.roll("v2", `,"mostDisruptiveAllowedAction":null`)
	c.pass(time.Hour)
	c.wantFleet(map[string]int{"v2": 2})
}

func TestVersionIsReachedBeforeVMsAreHealthy(t *testing.T) {
	c := newFleet(t, 1)
	c.AddHealthCheck(project, "ok")
	c.patch(`{"autoHealingPolicies":[{"healthCheck":"global/healthChecks/ok"}]}`)
	c.roll("v2", limits("RECREATE", 0, 1))
	equal(t, "reached", must(c.get()).Status.VersionTarget.IsReached, true)
	for _, want := range []string{"RECREATING STOPPING UNKNOWN", "VERIFYING RUNNING UNKNOWN", "NONE RUNNING HEALTHY"} {
		vm := c.vms()[0]
		equal(t, "VM", strings.Join([]string{vm.CurrentAction, vm.InstanceStatus, vm.InstanceHealth[0].DetailedHealthState}, " "), want)
		c.pass(vmTime)
	}
}

func TestResizeDuringARolloutSettles(t *testing.T) {
	for _, size := range []int{0, 1, 7} {
		c := newFleet(t, 4)
		c.roll("v2", limits("SUBSTITUTE", 2, 0))
		c.pass(vmTime)
		c.SetSize("web", size)
		c.pass(time.Hour)
		equal(t, "VMs", len(c.vms()), size)
		equal(t, "reached", must(c.get()).Status.VersionTarget.IsReached, true)
	}
}

func TestRecreateKeepsTheNameAndTakesTheCurrentTemplate(t *testing.T) {
	c := newFleet(t, 2)
	c.patch(`{"instanceTemplate":"T/v2"}`)
	before := c.vms()[0]
	recreate := func(links ...string) (*compute.Operation, error) {
		return c.api.InstanceGroupManagers.RecreateInstances(project, zone, "web", &compute.InstanceGroupManagersRecreateInstancesRequest{Instances: links}).RequestId(requestID).Do()
	}
	wantRefusal(t, errorOf(recreate(before.Instance, before.Instance+"x")), 400, "invalid")
	wantRefusal(t, errorOf(recreate(strings.Fields(strings.Repeat(before.Instance+" ", 1001))...)), 400, "invalid")
	for range 2 {
		must(recreate(before.Instance))
		c.pass(time.Hour)
	}
	after := c.vms()[0]
	equal(t, "same name, same id", []bool{after.Name == before.Name, after.Id == before.Id}, []bool{true, false})
	c.wantFleet(map[string]int{"v1": 1, "v2": 1})
	equal(t, "disruptions", c.web().Disruptions, 1)
}
