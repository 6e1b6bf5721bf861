package jobs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/belay/internal/sim/apptest"
	"example.com/belay/internal/sim/world"
	"example.com/belay/internal/store/storetest"
)

func TestRefusalsAreAuditedAndMakeNoJob(t *testing.T) {
	r := newRig(t)
	contains(t, r.Say(world.Guest, "mig list"), "viewer role")
	contains(t, r.Say(world.Guest, "job list"), "viewer role")
	contains(t, r.Say(world.Viewer, "mig resize web 4"), "operator role", world.Viewer)
	contains(t, r.Say(world.Approver, "mig resize web 4 --dry-run"), "operator role")
	contains(t, r.Say(world.Operator, "mig resize web 4 --env prd"), "Did you mean prod?")
	contains(t, r.Send(r.Slack.Slash(t.Context(), world.Operator, world.RandomChannel, "mig resize web 4")), "No environment may be used")
	if got := r.Events(""); !slices.Equal(got, slices.Repeat([]string{"refused"}, 6)) {
		t.Errorf("events = %v", got)
	}
	contains(t, r.Say(world.Operator, "job list"), "There are none")
	if trail := r.Say(world.Viewer, "audit list"); strings.Count(trail, "refused") != 4 {
		t.Errorf("a viewer must see the refusals in prod and no others:\n%s", trail)
	}
	contains(t, r.Say(world.Lead, "audit list"), "No environment may be used")
}

func TestEnvironmentsAreKeptApart(t *testing.T) {
	r := newRig(t, "# More environments", "  bare: {channels: [C0PROD0000], operators: [U0GUEST000]}\n#")
	contains(t, r.Say(world.Operator, "mig resize web 4"), "Add --env bare or --env prod")
	id := r.Submit("mig resize web 4 --env PROD")
	contains(t, r.Say(world.Guest, "mig list --env bare"), "no gce section")
	contains(t, r.Say(world.Guest, "job show "+id), "no role in prod")
	contains(t, r.Say(world.Operator, "job cancel "+id+" --env bare"), "is in prod, not bare")
	for _, command := range []string{"job list", "audit list"} {
		if reply := r.Say(world.Guest, command); strings.Contains(reply, id) {
			t.Errorf("%s shows another environment:\n%s", command, reply)
		}
	}
}

func TestLimitsRefuseQuickly(t *testing.T) {
	r := newRig(t, "limits: {}", "limits: {open_jobs: 2, commands_per_user_per_minute: 3}")
	r.Submit("mig resize web 3")
	r.Submit("mig resize web 4")
	contains(t, r.Say(world.Operator, "mig resize web 5"), "limit of 2 open jobs")
	for range 5 {
		contains(t, r.Say(world.Operator, "job list"), "limit of 3 commands a minute")
	}
	if got := r.Events(""); len(got) != 2 {
		t.Errorf("a flood must be audited once: %v", got)
	}
	contains(t, r.Say(world.Lead, "job list"), "mig resize web 4")
	r.Pass(time.Minute)
	contains(t, r.Say(world.Operator, "job list"), "mig resize web 4")
}

func TestJobListPutsOpenJobsFirstAndPages(t *testing.T) {
	r := newRig(t)
	oldestOpen := awaiting(r, "mig resize web 1")
	var finished []string
	for i := range 21 {
		r.Pass(time.Second)
		finished = append(finished, r.Run(r.Submit(fmt.Sprintf("mig delete gone-%d", i))).ID)
	}
	lines := strings.Split(r.Say(world.Viewer, "job list"), "\n")
	if !strings.Contains(lines[1], oldestOpen) || !strings.Contains(lines[2], finished[20]) || !strings.Contains(lines[21], "--page 2") {
		t.Errorf("page 1:\n%s", strings.Join(lines, "\n"))
	}
	contains(t, r.Say(world.Viewer, "job list --page 2"), finished[1], finished[0])
	contains(t, r.Say(world.Viewer, "audit list --job "+strings.ToUpper(oldestOpen)), "1 requested", "size 2 → 1")
}

func TestUnconfirmedWriteGivesTheJobToLookUp(t *testing.T) {
	t.Parallel()
	redis := storetest.Start(t)
	r := apptest.New(t, apptest.Options{Redis: redis.LoseReplies(t, "requested", 4)})
	reply := r.Say(world.Operator, "mig resize web 4")
	contains(t, reply, "cannot tell whether that was stored")
	_, lookUp, _ := strings.Cut(reply, "/belay ")
	contains(t, r.Say(world.Operator, lookUp), "mig resize web 4")
}
