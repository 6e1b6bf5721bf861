package conformance

import (
	"example.com/belay/internal/sim/gcesim"
	"example.com/belay/internal/sim/world"
)

func init() { providers = append(providers, gce) }

var gce = provider{
	name: world.GCE,
	variants: map[string]world.Options{
		"likely": {},
		"unlikely": {GCE: gcesim.Unverified{
			RepeatReturnsNewOperation: true, ChangedRepeatRefused: true, FailedRequestRunsAgain: true, NoOperationFilter: true,
			Groups: gcesim.UnverifiedGroups{PartialBatches: true, MissingMemberIs404: true, MembersRefusedLate: true, NetworkIgnored: true},
			Disks: gcesim.UnverifiedDisks{
				CreatedAfterStart: true, KeysAreURLs: true, StoppedUnlisted: true, RepeatsRefused: true, MemberStopRefused: true, StopNeedsPrimary: true,
			},
		}},
	},
	cases: []verbCase{
		{command: "mig resize web 4", applies: []string{"resize web 4"}, reached: hasVMs("web", 4)},
		{command: "mig resize web +1", applies: []string{"resize web 3"}, reached: hasVMs("web", 3), repeats: true},
		{command: "mig resize web 0", applies: []string{"resize web 0"}, reached: hasVMs("web", 0)},
		{command: "mig resize api 2 --region europe-west1", applies: []string{"resize api 2"}, reached: hasVMs("api", 2)},
		{command: "mig delete web", applies: []string{"delete web"}, reached: isGone("web")},
		{command: "mig delete europe-west1/api", applies: []string{"delete api"}, reached: isGone("api")},
	},
}

func hasVMs(name string, vms int) func(*world.World) bool {
	return func(w *world.World) bool {
		group, exists := w.GCE.Group(name)
		return exists && group.Stable && len(group.VMs) == vms
	}
}

func isGone(name string) func(*world.World) bool {
	return func(w *world.World) bool {
		_, exists := w.GCE.Group(name)
		return !exists
	}
}
