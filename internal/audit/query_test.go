package audit

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/belay/internal/store"
	"example.com/belay/internal/store/storetest"
)

func TestIndexesAgreeWithAScanAcrossBlocksAndAnArchive(t *testing.T) {
	log, random := logOn(storetest.Start(t).Open(t)), rand.New(rand.NewPCG(1, 2))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	second := func(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }
	const total = blockSize + 2000
	all := make([]Entry, total)
	for i := range all {
		all[i] = Entry{
			Seq: int64(i + 1), Time: second(i + random.IntN(30)), Env: pick("", "prod", "dev"), Actor: pick("", "U1", "U2"),
			Job: pick("", "a", "b"), Target: pick("", "mig/web", "host/web", "mig/db"), Outcome: pick("", "", "failed"),
		}
	}
	for batch := range slices.Chunk(all, 300) {
		must(t, log.Commit(t.Context(), store.Write{}, batch...))
	}
	slices.Reverse(all)

	compare := func(archived int64) {
		for range 60 {
			f := Filter{User: pick("", "U1"), Job: pick("", "a"), Resource: pick("", "web", "mig/web"), Outcome: pick("", "failed")}
			f.Envs = [][]string{nil, {"prod"}, {"dev", ""}}[random.IntN(3)]
			if random.IntN(2) == 0 {
				f.Since = second(blockSize - random.IntN(400))
				f.Until = f.Since.Add(time.Duration(random.IntN(900)) * time.Second)
			}
			want := seqs(slices.DeleteFunc(slices.Clone(all), func(e Entry) bool {
				return e.Seq <= archived || (f.Envs != nil && !slices.Contains(f.Envs, e.Env)) || !strings.HasSuffix(e.Target, f.Resource) ||
					!strings.Contains(e.Actor, f.User) || !strings.Contains(e.Job, f.Job) || !strings.Contains(e.Outcome, f.Outcome) ||
					(!f.Since.IsZero() && (e.Time.Before(f.Since) || !e.Time.Before(f.Until)))
			}))
			skip := random.IntN(len(want) + 1)
			page, err := log.Query(t.Context(), f, skip, 20)
			must(t, err)
			if want = want[skip:]; !slices.Equal(seqs(page.Entries), want[:min(20, len(want))]) || page.More != (len(want) > 20) || page.Untrusted != nil {
				t.Fatalf("%s, skipping %d: got %v (%v), want %v", f, skip, seqs(page.Entries), page.More, want[:min(21, len(want))])
			}
		}
	}
	compare(0)

	manifest, err := log.Archive(t.Context(), filepath.Join(t.TempDir(), "old"), second(blockSize+100), Entry{Time: second(total)})
	must(t, err)
	all = slices.Insert(all, 0, Entry{Seq: total + 1, Time: second(total)})
	compare(manifest.Through.Seq)
	if left := log.store.Redis.Keys(t.Context(), indexKey(0, "*")).Val(); len(left) > 0 {
		t.Errorf("indexes of archived entries are left: %v", left)
	}
}

func TestAnEntryWithNoTargetIsFoundByWhatItsCommandNames(t *testing.T) {
	for command, want := range map[string]string{
		"mig resize web 4": "mig/web",
		"replication start zones/a/disks/db zones/b/disks/dr": "replication/db",
		`rg update "big data" --cpu 4`:                        "rg/big data",
		"mig list --zone a":                                   "/",
		"audit list":                                          "/",
	} {
		if kind, name := (Entry{Command: command}).resource(); kind+"/"+name != want {
			t.Errorf("%s: got %s/%s, want %s", command, kind, name, want)
		}
	}
}

func TestQueryShowsOnlyWhatItVerified(t *testing.T) {
	log, stored := fiveEntries(t)
	stored[2].Values["entry"] = strings.Replace(field(stored[2], "entry"), "U3", "U9", 1)
	stored[2].Values["hash"] = link{Hash: field(stored[1], "hash")}.next(field(stored[2], "entry")).Hash
	log.store.Redis.Del(t.Context(), chainKey)
	for _, entry := range stored {
		log.store.Redis.XAdd(t.Context(), &redis.XAddArgs{Stream: chainKey, ID: entry.ID, Values: entry.Values})
	}
	page, err := log.Query(t.Context(), Filter{}, 0, 20)
	if err != nil || !slices.Equal(seqs(page.Entries), []int64{5, 2, 1}) || !slices.Equal(page.Untrusted, []int64{4, 3}) {
		t.Errorf("got %+v, %v", page, err)
	}

	log.store.Redis.Set(t.Context(), newTerm("env", "prod").key(0), "\x00\x01\xff\xff\x07", 0)
	if page, err := log.Query(t.Context(), Filter{Envs: []string{"prod"}}, 0, 20); err != nil || page.Entries != nil {
		t.Errorf("a spoiled index showed %+v, %v", page, err)
	}
}
