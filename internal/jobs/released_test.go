package jobs_test

import (
	"compress/gzip"
	"encoding/gob"
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/jobs"
	"example.com/belay/internal/sim/apptest"
	"example.com/belay/internal/sim/fault"
	"example.com/belay/internal/sim/world"
	"example.com/belay/internal/store"
	"example.com/belay/internal/store/storetest"
)

// Each file in testdata/stored is what a release wrote to Redis, and is never written again. To add one when
// a format changes: BELAY_STORE_AS=NAME go test ./internal/jobs -run TestStoredData.
type storedData struct {
	Now      time.Time
	Commands []store.Command
	Jobs     map[jobs.State]string
}

func withStoredKey(t *testing.T) *apptest.Rig {
	key := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(key, []byte(storetest.Key), 0o600); err != nil {
		t.Fatal(err)
	}
	return apptest.New(t, apptest.Options{Config: map[string]string{`keys: [`: `keys: ["file:` + key + `", `}})
}

func TestStoredDataOfEveryReleaseOpensAndFinishes(t *testing.T) {
	if name := os.Getenv("BELAY_STORE_AS"); name != "" {
		storeAs(t, filepath.Join("testdata", "stored", name+".gob.gz"))
	}
	paths, _ := filepath.Glob("testdata/stored/*.gob.gz")
	if len(paths) == 0 {
		t.Fatal("there is no stored data")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := withStoredKey(t)
			stored := open(t, r, path)
			for state, id := range stored.Jobs {
				r.Expect(r.Job(id), state)
				contains(t, r.Say(world.Viewer, "job show "+id)+r.Say(world.Viewer, "audit list --job "+id), "job "+id, "requested")
			}
			contains(t, r.Say(world.Viewer, "freeze list")+r.Say(world.Viewer, "schedule show night"), "the winter sale", "Approved by  @approver")
			finish(t, r, stored)
		})
	}
}

func open(t *testing.T, r *apptest.Rig, path string) (stored storedData) {
	file, err := os.Open(path)
	r.Must(err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	r.Must(err)
	r.Must(gob.NewDecoder(unzipped).Decode(&stored))
	r.Must(r.Bot.Store.Apply(t.Context(), store.Write{Commands: stored.Commands}))
	r.Pass(stored.Now.Sub(r.Now()))
	r.GCE.SetSize("batch", 5) // what the running job had sent
	return stored
}

func finish(t *testing.T, r *apptest.Rig, stored storedData) {
	r.Say(world.Lead, "freeze end")
	r.Say(world.Operator, "job resolve "+stored.Jobs[jobs.NeedsAttention]+" succeeded --reason seen")
	for _, state := range []jobs.State{jobs.Running, jobs.NeedsAttention, jobs.Planning, jobs.AwaitingApproval, jobs.Waiting} {
		// The simulator has another address than it had, so a plan is new and may ask again.
		r.Expect(r.Until(stored.Jobs[state], func(job *jobs.Job) bool {
			if job.State == jobs.AwaitingApproval {
				r.Click(world.Approver, job.ID, "approve")
			}
			return job.State.Final()
		}), jobs.Succeeded)
	}
	r.Pass(24 * time.Hour)
	r.Must(r.Worker.Schedules.Pass(t.Context()))
	contains(t, r.Say(world.Viewer, "schedule show night"), "Was due")
	if len(r.Events(stored.Jobs[jobs.Running])) < 8 { // which verifies the chain, old entries and new
		t.Error("the running job's entries are not all there")
	}
}

func storeAs(t *testing.T, path string) {
	r := withStoredKey(t)
	r.Pass(time.Date(2100, 1, 4, 12, 0, 0, 0, time.UTC).Sub(r.Now())) // ahead of any reader, since the simulators' clocks only go forward
	ids := map[jobs.State]string{jobs.Expired: r.Until(r.Submit("mig resize web 0"), ended).ID}
	r.Finish(r.Submit("schedule add night --cron @daily -- mig resize web 2"))
	r.Pass(time.Second)
	r.Must(r.Worker.Schedules.Pass(t.Context()))
	ids[jobs.Succeeded], ids[jobs.Failed] = r.Run(r.Submit("rg create reports")).ID, r.Run(r.Submit("mig resize nothing 1")).ID
	ids[jobs.Rejected], ids[jobs.Cancelled] = r.Run(r.Submit("mig delete db-main")).ID, awaiting(r, "host drain kvm-01")
	r.Say(world.Operator, "job cancel "+ids[jobs.Cancelled])
	r.Run(ids[jobs.Cancelled])

	ids[jobs.NeedsAttention] = r.Step(r.Submit("mig resize db-main 3")).ID
	mend := r.GCE.Faults.Add(fault.Rule{Status: 403})
	r.Run(ids[jobs.NeedsAttention])
	mend()
	ids[jobs.Running] = r.Until(r.Submit("mig resize batch 5"), func(job *jobs.Job) bool { return job.Steps[0].Progress.Phase == cloud.Working }).ID
	ids[jobs.AwaitingApproval] = awaiting(r, "mig resize web 1")
	r.Say(world.Lead, "freeze start --reason the winter sale")
	ids[jobs.Waiting] = r.Run(r.Submit("host update kvm-03 --add-tag ssd")).ID
	r.Deliver()
	ids[jobs.Planning] = r.Submit("group add legacy vm-1")

	stored := storedData{Now: r.Now(), Jobs: ids}
	for _, command := range storetest.Export(t.Context(), r.Bot.Store, store.Key("*")) {
		if r.Bot.Store.Redis.TTL(t.Context(), command[1]).Val() < 0 { // what expires is not data
			stored.Commands = append(stored.Commands, command)
		}
	}
	r.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	r.Must(err)
	defer file.Close()
	zipped := gzip.NewWriter(file)
	r.Must(gob.NewEncoder(zipped).Encode(stored))
	r.Must(zipped.Close())
}
