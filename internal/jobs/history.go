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

// List returns the jobs that a person may view from a channel: emergencies to review, then open ones, then the rest, each newest first.
// A job whose record cannot be read has only its ID and, as its Outcome, the cause.
func (s *Service) List(ctx context.Context, by Actor, envName string, span Span) (jobs []*Job, err error) {
	err = s.Guard(ctx, by, "job list", func(refusal *audit.Entry) error {
		envs, err := s.Viewable(ctx, by, envName, refusal)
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
	open, final := func(env string) string { return listKey(env, false) }, func(env string) string { return listKey(env, true) }
	for _, key := range []func(string) string{unreviewedKey, open, final} {
		var merged []redis.Z
		for _, env := range envs {
			newest, err := s.Store.Redis.ZRevRangeWithScores(ctx, key(env.Name), 0, int64(limit-1)).Result()
			if err != nil {
				return nil, err
			}
			merged = append(merged, newest...)
		}
		slices.SortStableFunc(merged, func(a, b redis.Z) int { return cmp.Compare(b.Score, a.Score) })
		for _, z := range merged {
			if id, _ := z.Member.(string); !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids[:min(limit, len(ids))], nil
}
