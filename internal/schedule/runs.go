package schedule

// What a worker does when a schedule is due. Any number may do it at once: the record's version picks one.

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/audit"
	"example.com/belay/internal/calendar"
	"example.com/belay/internal/jobs"
	"example.com/belay/internal/metrics"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

const (
	passEvery   = 250 * time.Millisecond
	duePerPass  = 100
	maxFailures = 3
	// maxCounted bounds the counting of missed runs, of which a year holds half a million.
	maxCounted = 1000
	// troubleDelay keeps a schedule that cannot be dealt with from filling every pass.
	troubleDelay = 30 * time.Second
)

// Run keeps the schedules until ctx ends, having first brought those of the config in line with it.
func (b *Book) Run(ctx context.Context, configured []Definition) {
	synced := false
	store.Repeat(ctx, b.jobs.Log, "running schedules", passEvery, func(ctx context.Context) error {
		if !synced {
			if err := b.Sync(ctx, configured); err != nil {
				return err
			}
			synced = true
		}
		return b.Pass(ctx)
	})
}

// Pass deals with the schedules that are due.
func (b *Book) Pass(ctx context.Context) error {
	due, err := b.jobs.Store.Due(ctx, dueKey, b.jobs.Now(), duePerPass)
	for _, id := range due {
		err = errors.Join(err, b.advance(ctx, id))
	}
	return err
}

func (b *Book) advance(ctx context.Context, id string) error {
	s, err := b.load(ctx, id)
	now, look := b.jobs.Now(), store.Write{Guards: []store.Guard{b.records.At(id, s.version)}}
	switch {
	case errors.Is(err, store.ErrNotFound):
		look.Do("ZREM", dueKey, id)
		return unlessOvertaken(b.jobs.Store.Apply(ctx, look))
	case store.Unreadable(err):
		look.Do("ZADD", dueKey, store.Millis(now.Add(troubleDelay)), id)
		return errors.Join(err, unlessOvertaken(b.jobs.Store.Apply(ctx, look)))
	case err != nil:
		return err
	}

	watched := s.OpenJob
	if err := b.settle(ctx, s); err != nil {
		return err
	}
	switch {
	case s.State == Pending && s.OpenJob == "":
		return unlessOvertaken(b.jobs.Audit.Commit(ctx, b.erase(s.Request.Env, s.Name, s.version), s.entries...))
	case s.State == Active && !now.Before(s.Next(s.Cursor, 1)[0]):
		return unlessOvertaken(b.fire(ctx, s, now))
	case s.OpenJob != watched:
		return b.save(ctx, s)
	default:
		s.setDue(&look, now)
		return unlessOvertaken(b.jobs.Store.Apply(ctx, look))
	}
}

// settle takes the result of the open job, if it has ended. A schedule that was not approved stays Pending, with no job.
func (b *Book) settle(ctx context.Context, s *Schedule) error {
	if s.OpenJob == "" {
		return nil
	}
	job, err := b.jobs.Job(ctx, s.OpenJob)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrForged) {
		job, err = &jobs.Job{ID: s.OpenJob, State: jobs.Failed}, nil
	}
	if err != nil || !job.State.Final() {
		return err
	}
	now := b.jobs.Now()
	s.OpenJob, s.Overlaps = "", false
	switch {
	case s.State == Pending && job.State == jobs.Succeeded:
		s.State, s.Standing, s.Cursor = Active, job.Standing(), job.FinishedAt
		s.record(now, jobs.Actor{}, "in_force", "approved by job "+job.ID)
	case s.State == Pending:
		s.record(now, jobs.Actor{}, "removed", "job "+job.ID+", which asked for its approval, ended as "+string(job.State))
	default:
		b.conclude(ctx, s, job)
	}
	return nil
}

func (b *Book) conclude(ctx context.Context, s *Schedule, job *jobs.Job) {
	for i, result := range s.History {
		if result.Job == job.ID {
			s.History[i].Words = answer.Clip(strings.TrimSuffix(string(job.State)+": "+job.Outcome, ": "), 200)
		}
	}
	switch job.State {
	case jobs.Succeeded:
		s.Failures = 0
	case jobs.Cancelled: // by a person, or skipped
	default:
		b.fail(ctx, s)
	}
}

func (b *Book) fail(ctx context.Context, s *Schedule) {
	if s.Failures++; s.Failures >= maxFailures && s.State == Active {
		s.State, s.PausedBy = Paused, fmt.Sprintf("Belay, after %d failures in a row", s.Failures)
		metrics.Alerts.WithLabelValues(metrics.SchedulePaused).Inc()
		s.report(b.jobs.Now(), "paused", fmt.Sprintf("%s has failed %d times in a row, and will not run again until its owner or an admin resumes it.", s.What(), s.Failures), b.owners(ctx, s)...)
	}
}

func (b *Book) owners(ctx context.Context, s *Schedule) []string {
	env, _ := b.environment(ctx, s) // one that is gone knows no groups, and still a person
	return env.Users(s.owner())
}

// fire deals with every due time up to now: the latest runs if it can, and the rest are reported.
func (b *Book) fire(ctx context.Context, s *Schedule, now time.Time) error {
	env, _ := b.jobs.Policy.Find(s.Request.Env) // if it is gone, the run is refused and says so
	zone := s.Zone.Location()
	first, latest := s.Next(s.Cursor, 1)[0], s.Cron.Prev(now, zone)
	tooLate := now.Sub(latest) >= env.Lateness()
	s.Cursor = now

	if missed := s.count(first, latest, tooLate); missed > 0 {
		news := fmt.Sprintf("No worker was there for %s of %s, the first due %s.", answer.Count(missed, "run"), s.What(), calendar.Format(first, zone))
		if missed >= maxCounted {
			news = strings.Replace(news, "there for", "there for at least", 1)
		}
		if tooLate {
			news += " It is more than " + answer.Duration(env.Lateness()) + " too late for the last, so none is made up."
		} else {
			news += " Only the one due " + calendar.Format(latest, zone) + " is made up."
		}
		s.remember(Result{Due: first, Words: "missed " + answer.Count(missed, "run")})
		metrics.Alerts.WithLabelValues(metrics.ScheduleMissed).Inc()
		s.report(now, "missed", news, b.owners(ctx, s)...)
	}
	switch {
	case tooLate:
		return b.save(ctx, s)
	case s.OpenJob != "":
		s.skipOverlap(now, latest)
		return b.save(ctx, s)
	}

	err := b.run(ctx, s, latest, fmt.Sprint("schedule ", s.id(), " ", s.AddedAt.UnixNano(), " due ", latest.Unix()), "")
	if err == nil {
		metrics.ScheduleLateness.Observe(now.Sub(latest).Seconds())
	}
	if refusal, refused := errors.AsType[policy.Refusal](err); refused {
		s.remember(Result{Due: latest, Words: "refused: " + refusal.Error()})
		s.report(now, "refused", "The run of "+s.What()+" was refused for its owner, "+s.Request.Requester.String()+": "+refusal.Error(), b.owners(ctx, s)...)
		b.fail(ctx, s)
		return b.save(ctx, s)
	}
	return err
}

// count is the number of due times from first up to last, which counts only if asked.
func (s *Schedule) count(first, last time.Time, withLast bool) (n int) {
	for due := first; n < maxCounted && (due.Before(last) || (withLast && due.Equal(last))); due = s.Next(due, 1)[0] {
		n++
	}
	return n
}

// skipOverlap tells the channel once for each job that holds runs up, and the trail every time.
func (s *Schedule) skipOverlap(now, due time.Time) {
	news := fmt.Sprintf("The run due %s was skipped, since the last one, job %s, has not ended.", calendar.Format(due, s.Zone.Location()), s.OpenJob)
	s.remember(Result{Due: due, Words: "skipped: job " + s.OpenJob + " had not ended"})
	if s.Overlaps {
		s.record(now, jobs.Actor{}, "skipped", news)
	} else {
		s.report(now, "skipped", news+" So will the next ones be, until it does.")
	}
	s.Overlaps = true
}

// run makes one run, and stores the schedule. starter is the user who runs it by hand, if any.
func (b *Book) run(ctx context.Context, s *Schedule, due time.Time, trigger, starter string) error {
	request := s.Request
	request.Trigger, request.Zone = trigger, s.Zone
	request.Run = &jobs.Run{Schedule: string(s.Name), Due: due, Standing: s.Standing, Owners: b.owners(ctx, s), Starter: starter}
	if !b.reads(s) {
		return b.launch(ctx, s, request, func(jobID string) { s.remember(Result{Due: due, Job: jobID, Words: "under way"}) })
	}
	// The question goes first. Should the save be lost, its trigger keeps it from being answered twice.
	if err := b.ownerMay(ctx, s); err != nil {
		return err
	}
	if err := b.jobs.Pose(ctx, jobs.Question{Request: request}); err != nil {
		return err
	}
	s.Failures = 0
	s.remember(Result{Due: due, Words: "asked"})
	return b.save(ctx, s)
}

// launch stores a job, and the schedule as watching it, in one write.
func (b *Book) launch(ctx context.Context, s *Schedule, request jobs.Request, note func(jobID string)) error {
	history := s.History
	_, replay, err := b.jobs.Launch(ctx, request, func(jobID string) (store.Write, []audit.Entry, error) {
		s.OpenJob, s.History = jobID, history
		note(jobID)
		write, err := b.put(s)
		return write, s.entries, err
	})
	if replay && request.Mandate == nil {
		return b.save(ctx, s) // normally overtaken by whoever made the job
	}
	return err
}
