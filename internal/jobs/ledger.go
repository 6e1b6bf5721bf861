package jobs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"example.com/belay/internal/audit"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/freeze"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

const recordFormat = 1

var (
	dueKey  = store.Key("due")  // open jobs, by when a worker should next look
	openKey = store.Key("open") // every job that is not final
)

// listKey holds an environment's open or final jobs, by age.
func listKey(env string, final bool) string {
	if final {
		return store.Key("jobs", "final", env)
	}
	return store.Key("jobs", "open", env)
}

// Deps is what both the Service and a Worker stand on.
type Deps struct {
	Store      *store.Store
	Audit      *audit.Log
	Policy     policy.Policy
	Directory  Directory // nil at a terminal, where nobody is looked up
	Freezes    freeze.Board
	Catalogue  cloud.Catalogue
	ConfigHash string
	Log        *slog.Logger
	Now        func() time.Time
}

// The ledger stores jobs. Each commit writes the record, its audit entries, its due time,
// its locks and the mark that its message is out of date, all together.
type ledger struct {
	Deps
	records store.Records[*Job]
	queue   queue
}

func newLedger(deps Deps) ledger {
	return ledger{Deps: deps, records: jobRecords(deps.Store), queue: newQueue(deps.Store)}
}

func jobRecords(s *store.Store) store.Records[*Job] {
	return store.NewRecords[*Job](s, "job", recordFormat)
}

func load(ctx context.Context, records store.Records[*Job], id string) (*Job, error) {
	job, version, err := records.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	job.version = version
	return job, nil
}

// A snapshot is what a commit needs to know of the job as it was stored.
type snapshot struct {
	state   State
	locks   []string
	content []byte
}

func snapshotOf(job *Job) snapshot {
	withoutDue := *job
	withoutDue.Due = time.Time{}
	content, _ := json.Marshal(&withoutDue) // commit reports a job that cannot be encoded
	return snapshot{state: job.State, locks: job.locks(), content: content}
}

// commit stores a job that was changed since before, along with extra and its entries. The job's own guard comes first.
func (l ledger) commit(ctx context.Context, before snapshot, job *Job, extra store.Write, entries ...audit.Entry) error {
	var write store.Write
	var second *Job
	if job.owesRestoration() {
		var err error
		if second, err = l.restoration(ctx, job); err != nil {
			return err
		}
	}
	job.alertIfStuck(l.Now())
	if err := l.stage(&write, before, job); err != nil {
		return err
	}
	write.Include(extra)
	entries = append(entries, job.events...)
	if second != nil {
		if err := l.stage(&write, snapshot{}, second); err != nil {
			return err
		}
		raiseShield(&write, locksOf(*job.Plan), second.ID) // which may outlast the first half's record
		entries = append(entries, second.events...)
	}
	if err := l.Audit.Commit(ctx, write, entries...); err != nil {
		return err
	}

	job.events, job.notes, job.bulletins = nil, nil, nil
	job.version++
	job.count(before.state, l.Now())
	if second != nil {
		second.version++
		l.wake(ctx, second)
	}
	l.wakeNextInLine(ctx, before.locks, job.locks())
	return nil
}

// stage adds to a write all that storing a job takes, but for its audit entries.
func (l ledger) stage(write *store.Write, before snapshot, job *Job) error {
	put, err := l.records.Put(job.ID, job.version, job)
	if err != nil {
		return err
	}
	write.Include(put)
	index(write, before.state, job)
	l.writeNotes(write, job.notes)
	l.Announce(write, job.bulletins...)
	moveLocks(write, before.locks, job)
	if before.state != Running && job.raisesShield() {
		raiseShield(write, job.locks(), job.ID)
	}
	if !bytes.Equal(before.content, snapshotOf(job).content) {
		markChanged(write, job, l.Now())
	}
	return nil
}

func index(write *store.Write, was State, job *Job) {
	if job.Due.IsZero() {
		write.Do("ZREM", dueKey, job.ID)
	} else {
		write.Do("ZADD", dueKey, store.Millis(job.Due), job.ID)
	}
	switch {
	case was == "":
		write.Do("SADD", openKey, job.ID)
		write.Do("ZADD", listKey(job.Env, false), store.Millis(job.CreatedAt), job.ID)
	case job.State.Final():
		write.Do("SREM", openKey, job.ID)
		write.Do("ZREM", listKey(job.Env, false), job.ID)
		write.Do("ZADD", listKey(job.Env, true), store.Millis(job.FinishedAt), job.ID)
		write.Do("ZADD", finishedKey, store.Millis(job.FinishedAt), job.Env+" "+job.ID)
	}
	if job.State == NeedsAttention {
		write.Do("SADD", attentionKey, job.ID)
	} else if was == NeedsAttention {
		write.Do("SREM", attentionKey, job.ID)
	}
	if job.Unreviewed() {
		write.Do("ZADD", unreviewedKey(job.Env), store.Millis(job.Glass.At), job.ID)
	} else if job.Glass != nil {
		write.Do("ZREM", unreviewedKey(job.Env), job.ID)
	}
}

// act records an act on a job and wakes it. If another writer gets in first, the act is judged again.
func (l ledger) act(ctx context.Context, job *Job, act func(*Job) error) error {
	for {
		before := snapshotOf(job)
		if err := act(job); err != nil {
			return err
		}
		err := l.commit(ctx, before, job, store.Write{})
		if err == nil {
			l.wake(ctx, job)
			return nil
		}
		if _, conflict := errors.AsType[*store.ConflictError](err); !conflict {
			return unconfirmed(job.ID, err)
		}
		if job, err = load(ctx, l.records, job.ID); err != nil {
			return err
		}
	}
}

// wake enqueues the job's next wake-up. If that fails, the sweeper makes up for it.
func (l ledger) wake(ctx context.Context, job *Job) {
	if job.Due.IsZero() {
		return
	}
	if err := l.queue.wakeWhenDue(ctx, job, l.Now()); err != nil {
		l.Log.WarnContext(ctx, "could not enqueue a wake-up; the sweeper will", "job", job.ID, "error", err)
	}
}

// An UnconfirmedError reports a write that Redis may or may not have made.
// After any other error from the Service, nothing was done.
type UnconfirmedError struct {
	What   string // "job k7m2xq4d"
	LookUp string // the command that shows whether it was
	Cause  error
}

func unconfirmed(jobID string, cause error) error {
	return &UnconfirmedError{What: "job " + jobID, LookUp: "job show " + jobID, Cause: cause}
}

func (e *UnconfirmedError) Error() string {
	return "the write to " + e.What + " was not confirmed: " + e.Cause.Error()
}

func (e *UnconfirmedError) Unwrap() error { return e.Cause }
