package jobs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"example.com/belay/internal/audit"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// TrailDepth is how many of the newest audit entries Trail searches, so that it answers within Slack's 3 s.
const TrailDepth = 20_000

// A Span is a part of a list.
type Span struct{ Skip, Take int }

// Show returns a job.
func (s *Service) Show(ctx context.Context, by Actor, ref Ref) (found *Job, err error) {
	err = s.withJob(ctx, by, "job show", ref, func(job *Job, _ policy.Environment) error {
		found = job
		return nil
	})
	return found, err
}

// List returns the jobs that a person may view from a channel: open ones first, newest first.
// A job whose record cannot be read has only its ID and, as its Outcome, the cause.
func (s *Service) List(ctx context.Context, by Actor, envName string, span Span) (jobs []*Job, err error) {
	err = s.guard(ctx, by, "job list", func(refusal *audit.Entry) error {
		envs, err := s.viewable(by, envName, refusal)
		if err != nil {
			return err
		}
		ids, err := s.newestIDs(ctx, envs, span.Skip+span.Take)
		if err != nil {
			return err
		}
		for _, id := range ids[min(span.Skip, len(ids)):] {
			job, err := load(ctx, s.records, id)
			if store.Unreadable(err) || errors.Is(err, store.ErrNotFound) {
				job = &Job{ID: id, Outcome: err.Error()}
			} else if err != nil {
				return err
			}
			jobs = append(jobs, job)
		}
		return nil
	})
	return jobs, err
}

func (s *Service) newestIDs(ctx context.Context, envs policy.Policy, limit int) ([]string, error) {
	var ids []string
	for _, final := range []bool{false, true} {
		var merged []redis.Z
		for _, env := range envs {
			newest, err := s.Store.Redis.ZRevRangeWithScores(ctx, listKey(env.Name, final), 0, int64(limit-1)).Result()
			if err != nil {
				return nil, err
			}
			merged = append(merged, newest...)
		}
		slices.SortStableFunc(merged, func(a, b redis.Z) int { return cmp.Compare(b.Score, a.Score) })
		for _, z := range merged {
			id, _ := z.Member.(string)
			ids = append(ids, id)
		}
	}
	return ids[:min(limit, len(ids))], nil
}

// Trail returns the audit entries that a person may view from a channel, newest first; with jobID, only that job's.
// Entries of no environment, such as a refusal in a foreign channel, are for admins.
// cut reports that older entries lay beyond TrailDepth.
func (s *Service) Trail(ctx context.Context, by Actor, envName, jobID string, span Span) (entries []audit.Entry, cut bool, err error) {
	err = s.guard(ctx, by, "audit list", func(refusal *audit.Entry) error {
		envs, err := s.viewable(by, envName, refusal)
		if err != nil {
			return err
		}
		visible := envs.Names()
		if envName == "" && slices.ContainsFunc(envs, func(env policy.Environment) bool { return env.Grants(by.ID, policy.Admin) }) {
			visible = append(visible, "")
		}
		searched := 0
		for entry, err := range s.Audit.Newest(ctx) {
			if searched++; err != nil || searched > TrailDepth || len(entries) == span.Skip+span.Take {
				cut = searched > TrailDepth
				return err
			}
			if slices.Contains(visible, entry.Env) && (jobID == "" || entry.Job == jobID) {
				entries = append(entries, entry)
			}
		}
		return nil
	})
	return entries[min(span.Skip, len(entries)):], cut, err
}
