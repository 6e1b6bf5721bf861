package jobs

import (
	"context"
	"strings"

	"example.com/belay/internal/audit"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// releaseOrphan lets an admin free the environment's locks that are held for a job whose record is gone or fails its seal.
// No worker will ever do that, since none acts on such a record.
func (s *Service) releaseOrphan(ctx context.Context, by Actor, ref Ref, finding string) error {
	return s.Guard(ctx, by, "job resolve "+ref.ID, func(entry *audit.Entry) error {
		env, err := s.PolicyFor(ctx, by).One(by.Channel, ref.Env)
		if err != nil {
			return err
		}
		entry.Env, entry.Job = env.Name, ref.ID
		locks, err := s.locksWith(ctx, ref.ID, env)
		switch {
		case err != nil:
			return err
		case len(locks) == 0:
			return policy.Refusef("Belay has no usable record of a job %s, and it holds no lock in %s.", ref.ID, env.Name)
		case !env.Grants(by.ID, policy.Admin):
			return policy.Refusef("The record of job %s is gone or was altered, so only an admin of %s can free its locks.", ref.ID, env.Name)
		}

		var write store.Write
		for _, key := range append(lockKeys(locks), dueKey, listKey(env.Name, false)) {
			write.Do("ZREM", key, ref.ID)
		}
		write.Do("SREM", openKey, ref.ID)
		write.Do("SREM", attentionKey, ref.ID)
		released := *entry
		released.Time, released.Event, released.Detail = s.Now(), "locks_released", "its record is gone or was altered: "+finding
		if err := s.Audit.Commit(ctx, write, released); err != nil {
			return unconfirmed(ref.ID, err)
		}
		s.wakeNextInLine(ctx, locks, nil)
		return nil
	})
}

// locksWith lists the environment's locks that a job holds or queues for.
func (s *Service) locksWith(ctx context.Context, id string, env policy.Environment) (locks []string, err error) {
	keys := s.Store.Redis.Scan(ctx, 0, store.Key("lock", "*"), 10_000).Iterator()
	for key := range keys.Vals(ctx) {
		lock := strings.TrimPrefix(key, store.Key("lock", ""))
		if scope, _, _ := strings.Cut(lock, " "); env.Covers(scope) && s.Store.Redis.ZScore(ctx, key, id).Err() == nil {
			locks = append(locks, lock)
		}
	}
	return locks, keys.Err()
}
