package jobs

import (
	"context"
	"time"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/metrics"
	"example.com/belay/internal/store"
)

// Vitals are how much work the store holds, and how much of it waits for people.
type Vitals struct {
	Open, NeedAttention, Unreviewed int64
	Queues                          map[string]Backlog
	Messages                        Backlog // that are yet to be written to chat
}

// A Backlog is work that is due and not yet begun.
type Backlog struct {
	Size   int64
	Oldest time.Duration
}

// Vitals reads them. It authorises nothing.
func (w *Worker) Vitals(ctx context.Context) (v Vitals, err error) {
	if v.Open, err = w.Store.Redis.SCard(ctx, openKey).Result(); err != nil {
		return v, err
	}
	v.NeedAttention = w.Store.Redis.SCard(ctx, attentionKey).Val()
	for _, env := range w.Policy {
		v.Unreviewed += w.Store.Redis.ZCard(ctx, unreviewedKey(env.Name)).Val()
	}
	for _, key := range []string{urgentKey, progressKey, bulletinKey} {
		v.Messages.Size += w.Store.Redis.ZCard(ctx, key).Val()
	}
	v.Messages.Oldest = w.oldestNews(ctx)
	v.Queues, err = backlogs(w.Store)
	return v, err
}

// oldestNews is the age of the urgent news at the front of the feed. Its place there says only when it will next be tried.
func (w *Worker) oldestNews(ctx context.Context) (oldest time.Duration) {
	const sample = 20
	for _, id := range w.Store.Redis.ZRange(ctx, urgentKey, 0, sample-1).Val() {
		if job, err := load(ctx, w.records, id); err == nil {
			oldest = max(oldest, w.Now().Sub(job.ChangedAt))
		}
	}
	return oldest
}

var attentionKey = store.Key("attention") // the jobs that need it

// count notes what a commit has brought about.
func (j *Job) count(was State, now time.Time) {
	if was == j.State {
		return
	}
	if j.State.Final() || j.State == NeedsAttention {
		metrics.Jobs.WithLabelValues(j.Call.Kind, string(j.State)).Inc()
	}
	if was == AwaitingApproval && !j.State.Final() && !j.InEmergency() && len(j.Approvals) > 0 {
		metrics.ApprovalWait.Observe(now.Sub(j.AskedAt).Seconds())
	}
}

var classNames = map[cloud.Class]string{cloud.Permanent: "permanent", cloud.Transient: "transient", cloud.Stale: "transient", cloud.Unknown: "unknown", cloud.Ended: "unknown"}

func (w *Worker) countCall(call cloud.Call, what string, err error) {
	kind, _, _ := w.Catalogue.Find(call.Kind, call.Verb)
	result := "ok"
	if err != nil {
		result = classNames[cloud.AsError(err).Class]
	}
	metrics.CloudCalls.WithLabelValues(kind.Provider, what, result).Inc()
}
