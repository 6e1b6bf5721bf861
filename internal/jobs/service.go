package jobs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/audit"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// Limits bound what people can ask of the Service. Zero takes the default.
type Limits struct {
	CommandsPerUserPerMinute uint          `yaml:"commands_per_user_per_minute"` // default 60
	OpenJobs                 uint          `yaml:"open_jobs"`                    // default 10,000
	CloudPollsPerSecond      uint          `yaml:"cloud_polls_per_second"`       // of each endpoint or project; default 10
	KeepFinishedJobs         policy.Period `yaml:"keep_finished_jobs"`           // default 30 days
}

// The Service is the one door to jobs. It authorises every call and audits every refusal.
// A no is a policy.Refusal, and an unsure write an *UnconfirmedError.
type Service struct {
	ledger
	commandsPerMinute int
	maxOpenJobs       int64
}

// NewService returns a Service.
func NewService(deps Deps, limits Limits) *Service {
	return &Service{
		ledger:            newLedger(deps),
		commandsPerMinute: int(cmp.Or(limits.CommandsPerUserPerMinute, 60)),
		maxOpenJobs:       int64(cmp.Or(limits.OpenJobs, 10_000)),
	}
}

// Submit stores a job for a change. If the request is a replay, it returns the job that the first one made.
func (s *Service) Submit(ctx context.Context, request Request) (job *Job, replay bool, err error) {
	err = s.Guard(ctx, request.Requester, request.Call.Command, func(refusal *audit.Entry) error {
		if request, err = s.authorise(ctx, request, refusal); err != nil {
			return err
		}
		job, replay, err = s.create(ctx, &Job{Request: request})
		return err
	})
	return job, replay, err
}

// Retry makes a new job, under present policy, for the absolute goal of one that fell short.
// A job is retried once only, so that a double click makes one job. Of the request, the call and
// environment are ignored, and an empty reason or timeout keeps the old job's.
func (s *Service) Retry(ctx context.Context, ref Ref, request Request) (retry *Job, err error) {
	by := request.Requester
	err = s.withJob(ctx, by, "job retry", ref, func(old *Job, env policy.Environment) error {
		if err := cmp.Or(mayRequest(env, request), ownerOrAdmin(old, env, by)); err != nil {
			return err
		}
		if old.Mandate != nil {
			return policy.Refusef("Job %s only asked for the approval of a schedule. Add the schedule again.", old.ID)
		}
		if !old.State.Retryable() {
			return policy.Refusef("Job %s is %s. Only one that failed, expired or was cancelled or rejected can be retried.", old.ID, old.State.Words())
		}
		again := old.retry(request, s.Now())
		if again.SharesEnd, err = s.stillToRestore(ctx, cmp.Or(old.RestoredBy, old.SharesEnd)); err != nil {
			return err
		}
		var replay bool
		if retry, replay, err = s.create(ctx, again); replay {
			return policy.Refusef("Job %s was already retried as job %s.", old.ID, retry.ID)
		}
		return err
	})
	return retry, err
}

func (j *Job) retry(request Request, now time.Time) *Job {
	retry := &Job{Request: request, RetryOf: j.ID, Seed: j.seed(), Inherited: j.Inherited, Earlier: j.progressSoFar()}
	if j.Undoes != nil {
		retry.Undoes = &Reversal{Job: j.Undoes.Job, TargetID: j.Undoes.TargetID, Changes: j.Undoes.Changes}
	}
	if now.Before(j.At) && !request.Emergency {
		retry.At, retry.Zone = j.At, j.Zone
	}
	retry.Trigger, retry.Env, retry.Call, retry.For = "retry of "+j.ID, j.Env, j.Call, j.For
	retry.Reason, retry.Timeout = cmp.Or(request.Reason, j.Reason), cmp.Or(request.Timeout, j.Timeout)
	if request.Requester.Clicked {
		retry.Requester.Channel = j.Requester.Channel // the button may be in the audit channel
	}
	if j.Plan != nil && j.Plan.Absolute != nil {
		retry.Call = *j.Plan.Absolute
	}
	for _, run := range j.Steps {
		if run.Cleanup {
			retry.Inherited = nil // what was finished has been taken back
			break
		}
		if run.Done() && run.Section == "" {
			retry.Inherited = append(retry.Inherited, run.Step)
		}
	}
	return retry
}

// Approve records an approval of the plan with that hash.
func (s *Service) Approve(ctx context.Context, by Actor, ref Ref, planHash string) error {
	return s.withJob(ctx, by, "approve", ref, func(job *Job, env policy.Environment) error {
		if err := s.mayVote(ctx, job, env, by, "approve"); err != nil {
			return err
		}
		return s.act(ctx, job, func(job *Job) error { return job.approve(s.Now(), by, planHash) })
	})
}

// Reject records a vote against the plan with that hash, or with none against whichever the job has. It ends the job.
func (s *Service) Reject(ctx context.Context, by Actor, ref Ref, planHash, reason string) error {
	return s.withJob(ctx, by, "reject", ref, func(job *Job, env policy.Environment) error {
		if err := s.mayVote(ctx, job, env, by, "reject"); err != nil {
			return err
		}
		if planHash == "" && job.Plan != nil {
			planHash = job.Plan.Hash()
		}
		return s.act(ctx, job, func(job *Job) error { return job.reject(s.Now(), by, planHash, reason) })
	})
}

// mayVote goes by the groups as they are now, not as they were when the job asked. Any approver may say no.
func (s *Service) mayVote(ctx context.Context, job *Job, env policy.Environment, by Actor, vote string) error {
	if job.Needs.OnlyConfirmation && slices.Contains(job.Needs.Approvers, by.ID) {
		return nil
	}
	if job.AskedBy(by.ID) && (vote == "reject" || !env.SelfApprove) {
		return policy.Refusef("You cannot %s your own request: another approver of %s decides. To withdraw it, cancel it.", vote, env.Name)
	}
	isApprover := env.Require(by.ID, policy.Approver)
	if job.State != AwaitingApproval || job.Restores() || (isApprover == nil && vote == "reject") {
		return isApprover
	}
	needs, err := s.PolicyFor(ctx, by).Decide(job.forPolicy(), *job.Plan)
	switch {
	case err != nil:
		return isApprover // the worker decides what becomes of such a job
	case slices.Contains(needs.Approvers, by.ID):
		return nil
	case isApprover == nil:
		return policy.Refusef("Your approval would not count. %s", strings.Join(needs.Notes, " "))
	default:
		return isApprover
	}
}

// Cancel asks a job to stop.
func (s *Service) Cancel(ctx context.Context, by Actor, ref Ref, reason string) error {
	return s.manage(ctx, by, "job cancel", ref, func(job *Job) error { return job.cancel(s.Now(), by, reason) })
}

// Resolve records what a person found of a job that needs attention, which ends it and frees its locks.
func (s *Service) Resolve(ctx context.Context, by Actor, ref Ref, succeeded bool, finding string) error {
	if _, err := load(ctx, s.records, ref.ID); errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrForged) {
		return s.releaseOrphan(ctx, by, ref, finding)
	}
	found := Failed
	if succeeded {
		found = Succeeded
	}
	return s.manage(ctx, by, "job resolve", ref, func(job *Job) error { return job.resolve(s.Now(), by, found, finding) })
}

func (s *Service) manage(ctx context.Context, by Actor, command string, ref Ref, act func(*Job) error) error {
	return s.withJob(ctx, by, command, ref, func(job *Job, env policy.Environment) error {
		if err := ownerOrAdmin(job, env, by); err != nil {
			return err
		}
		return s.act(ctx, job, act)
	})
}

// idEncoding has no letters that are mistaken for digits.
var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz")

// jobID is short enough to read out on a call. That makes a clash possible, and the next round settles it.
func jobID(trigger string, round int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", round, trigger))
	return idEncoding.EncodeToString(sum[:5])
}

func (s *Service) create(ctx context.Context, job *Job) (stored *Job, replay bool, err error) {
	return s.createWith(ctx, job, func(string) (store.Write, []audit.Entry, error) { return store.Write{}, nil, nil })
}

func (s *Service) createWith(ctx context.Context, job *Job, with func(jobID string) (store.Write, []audit.Entry, error)) (stored *Job, replay bool, err error) {
	open, err := s.Store.Redis.SCard(ctx, openKey).Result()
	if err != nil {
		return nil, false, err
	}
	if open >= s.maxOpenJobs {
		return nil, false, policy.Refusef("Belay is at its limit of %s. Wait for some to finish, or cancel some.", answer.Count(s.maxOpenJobs, "open job"))
	}

	_, verb, _ := s.Catalogue.Find(job.Call.Kind, job.Call.Verb)
	job.Supersede = job.Supersede || (verb.Supersedes && job.Run == nil)
	now := s.Now()
	job.CreatedAt, job.State, job.Due = now, Planning, now
	for round := 0; ; round++ {
		job.ID, job.events, job.bulletins = jobID(job.Trigger, round), nil, nil
		job.record(now, job.Requester, "requested", strings.Join(job.Lineage(), "; "))
		if job.Emergency {
			job.breakGlass(now, job.Requester, job.Reason)
		}
		extra, entries, err := with(job.ID)
		if err != nil {
			return nil, false, err
		}
		if err = s.commit(ctx, snapshot{}, job, extra, entries...); err == nil {
			s.wake(ctx, job)
			return job, false, nil
		}
		if conflict, ok := errors.AsType[*store.ConflictError](err); !ok {
			return nil, false, unconfirmed(job.ID, err)
		} else if conflict.Index > 0 {
			return nil, false, err
		}
		other, err := load(ctx, s.records, job.ID)
		if err != nil {
			return nil, false, unconfirmed(job.ID, err)
		}
		if other.Trigger == job.Trigger {
			return other, true, nil
		}
	}
}
