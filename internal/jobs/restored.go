package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/audit"
	"example.com/belay/internal/store"
)

// Restored stops every open job, after the store was put back from a backup: any of them may since have run.
// It returns those that it stopped, and can be repeated.
func (s *Service) Restored(ctx context.Context, by Actor) (stopped []*Job, err error) {
	ids, err := s.Store.Redis.SMembers(ctx, openKey).Result()
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		job, err := load(ctx, s.records, id)
		if errors.Is(err, store.ErrNotFound) || store.Unreadable(err) || (err == nil && job.State == NeedsAttention) {
			continue // no worker acts on these either
		}
		if err == nil {
			err = s.act(ctx, job, func(job *Job) error {
				job.distrust(s.Now(), by)
				return nil
			})
		}
		if err != nil {
			return stopped, fmt.Errorf("stopping job %s: %w", id, err)
		}
		stopped = append(stopped, job)
	}
	detail := by.String() + " declared that Redis was restored from a backup. Jobs that now need attention: " + fmt.Sprint(len(stopped)) + "."
	var write store.Write
	s.Announce(&write, Bulletin{Doc: answer.Doc{
		Title: "Redis was restored from a backup", Commands: []string{"job list"},
		Text: []string{detail, "Whatever happened after the backup is missing here: jobs, freezes, changes to schedules and audit entries."},
	}})
	return stopped, s.Audit.Commit(ctx, write, audit.Entry{Time: s.Now(), Event: "restored", Actor: by.ID, ActorName: by.Name, Channel: by.Channel, Detail: detail})
}

func (j *Job) distrust(now time.Time, by Actor) {
	was := j.Stage()
	switch {
	case was.Final() || was == NeedsAttention:
	case j.Mandate != nil: // resolving it as succeeded would stand in for its approval
		j.finish(now, Cancelled, "Redis was restored from a backup. Add the schedule again.")
	default:
		j.record(now, by, "stopped", "Redis was restored from a backup")
		j.finish(now, NeedsAttention, "Redis was restored from a backup in which this job was "+was.Words()+". It may have run since.")
	}
}
