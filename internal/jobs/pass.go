package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// A pass is one worker's turn with one job. It makes the calls, and leaves every decision to a transition.
type pass struct {
	*Worker
	lease *store.Lease
	job   *Job

	replanned bool // the plan was made again in this pass, with the locks held
	rested    bool // the job's last commit gave the lease back
}

func (p *pass) run(ctx context.Context) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = p.abandon(ctx, panicked(value))
		}
	}()
	for !p.rested {
		if err := p.next(ctx); err != nil {
			return err
		}
	}
	return nil
}

// abandon ends a job that makes the worker panic, which would otherwise be woken for ever.
func (p *pass) abandon(ctx context.Context, bug *cloud.Error) (err error) {
	p.Log.ErrorContext(ctx, "a job made the worker panic", "job", p.job.ID, "error", bug)
	if p.job, err = load(ctx, p.records, p.job.ID); err != nil || p.job.State.Final() {
		return err
	}
	return p.apply(ctx, func(j *Job, now time.Time) {
		if j.planIsFixed() {
			j.finish(now, NeedsAttention, bug.Message)
		} else {
			j.finish(now, Failed, bug.Message+" "+nothingChanged)
		}
	})
}

func (p *pass) next(ctx context.Context) error {
	job := p.job
	if trial := *job; trial.react(p.Now()) {
		return p.apply(ctx, func(j *Job, now time.Time) { j.react(now) })
	}
	switch {
	case job.State == Planning:
		return p.makePlan(ctx)
	case job.State == AwaitingApproval && job.approvedByNewcomer():
		return p.recount(ctx)
	case job.State == AwaitingApproval:
		return p.apply(ctx, (*Job).await)
	case job.State == Waiting && p.Now().Before(job.At):
		return p.apply(ctx, func(j *Job, _ time.Time) { j.Due = j.At })
	case job.State == Waiting && job.Plan == nil:
		return p.makePlan(ctx)
	case job.State == Waiting:
		return p.wait(ctx)
	case job.State != Running:
		return p.apply(ctx, func(j *Job, _ time.Time) { j.Due = time.Time{} })
	case job.idleAndStopping(p.Now()):
		return p.apply(ctx, (*Job).stop)
	case !job.planIsFixed() && !p.replanned:
		return p.makePlan(ctx)
	case job.step().Gate == cloud.PolicyGate && job.step().Sends == 0:
		return p.runGatedStep(ctx)
	case job.step().Gate == cloud.PersonGate && (job.step().Op == "" || job.step().Continued != nil):
		return p.apply(ctx, (*Job).atPersonGate)
	default:
		return p.runStep(ctx)
	}
}

// recount asks the policy again who may approve, and keeps or voids each approval by that.
func (p *pass) recount(ctx context.Context) error {
	judged := p.job.version
	c, err := p.clear(ctx, p.job, *p.job.Plan, false)
	if _, cannotSay := errors.AsType[policy.Undecided](err); cannotSay {
		return p.apply(ctx, func(j *Job, now time.Time) { j.Due = now.Add(holdPoll) })
	} else if err != nil {
		return p.notCleared(ctx, *p.job.Plan, err)
	}
	return p.apply(ctx, func(j *Job, now time.Time) {
		if j.Due = now; j.version == judged {
			j.adopt(now, *j.Plan, c)
		}
	})
}

// wait lets a job that is held, or that could hold up or cancel another, go no further than it is cleared to.
func (p *pass) wait(ctx context.Context) error {
	job := p.job
	if job.QueuedAt.IsZero() || job.Behind != "" || job.Supersede {
		switch c, err := p.clear(ctx, job, *job.Plan, false); {
		case err != nil:
			return p.notCleared(ctx, *job.Plan, err)
		case c.hold != "" && job.Run != nil:
			return p.apply(ctx, func(j *Job, now time.Time) { j.skip(now, c.hold) })
		case (c.glassVoid || !job.InEmergency()) && c.needs.Missing(job.approvers()) > 0:
			return p.apply(ctx, func(j *Job, now time.Time) {
				j.adopt(now, *j.Plan, c)
				j.ask(now, c.hold)
			})
		case c.hold != "":
			return p.apply(ctx, func(j *Job, now time.Time) { j.hold(now, c.hold) })
		case job.QueuedAt.IsZero():
			return p.apply(ctx, (*Job).queue)
		}
	}
	return p.takeLocks(ctx)
}

// notCleared ends a job that the policy refuses, and keeps one waiting if the policy cannot say.
func (p *pass) notCleared(ctx context.Context, plan cloud.Plan, err error) error {
	undecided, cannotSay := errors.AsType[policy.Undecided](err)
	_, refused := errors.AsType[policy.Refusal](err)
	switch {
	case ctx.Err() != nil, !cannotSay && !refused:
		return err
	case refused:
		return p.apply(ctx, func(j *Job, now time.Time) { j.refused(now, plan, err) })
	case p.job.State == Planning || p.job.Plan == nil:
		return p.readFailed(ctx, &cloud.Error{Class: cloud.Transient, Message: undecided.Error()}, (*Job).planFailed)
	default:
		return p.apply(ctx, func(j *Job, now time.Time) { j.hold(now, "Belay cannot check people's rights just now.") })
	}
}

func (p *pass) takeLocks(ctx context.Context) error {
	ahead, err := p.acquire(ctx, p.job)
	if err != nil {
		return err
	}
	if ahead == "" {
		return p.makePlan(ctx)
	}
	if p.job.Supersede {
		for _, holder := range p.firstInLine(ctx, p.job.locks(), true) {
			err := p.act(ctx, holder, func(h *Job) error { return h.supersede(p.Now(), p.job) })
			if _, notNow := errors.AsType[policy.Refusal](err); err != nil && !notNow {
				return err
			}
		}
	}
	return p.apply(ctx, func(j *Job, now time.Time) { j.blocked(now, ahead) })
}

func (p *pass) makePlan(ctx context.Context) error {
	plan, err := p.plan(ctx, p.job)
	if err != nil {
		return p.readFailed(ctx, err, (*Job).planFailed)
	}
	// A job that nothing has held up was authorised a moment ago.
	final := (p.job.locks() != nil || p.job.Mandate != nil) && (len(p.job.Approvals) > 0 || p.Now().Sub(p.job.CreatedAt) >= minPoll)
	judged := p.job.version
	c, err := p.clear(ctx, p.job, plan, final)
	if err != nil {
		return p.notCleared(ctx, plan, err)
	}
	c.contested = len(plan.Steps) == 0 && p.job.locks() == nil && len(p.firstInLine(ctx, locksOf(plan), false)) > 0
	return p.apply(ctx, func(j *Job, now time.Time) {
		// If someone acted meanwhile, the clearance is out of date, and the next turn plans again.
		if j.version == judged {
			j.planned(now, plan, c)
		}
		p.replanned = j.version == judged && j.State == Running
	})
}

func (p *pass) runStep(ctx context.Context) error {
	op, err := p.op(p.job)
	if err != nil {
		return p.readFailed(ctx, err, (*Job).checkFailed)
	}
	seen, err := callCloud(ctx, planTimeout, func(ctx context.Context) (cloud.Progress, error) {
		return op.Check(ctx, p.job.step().attempt())
	})
	if p.countCall(p.job.Call, "check", err); err != nil {
		return p.readFailed(ctx, err, (*Job).checkFailed)
	}
	var send bool
	if err := p.apply(ctx, func(j *Job, now time.Time) { send = j.checked(now, seen, uuid.NewString()) }); err != nil || !send {
		return err
	}
	return p.send(ctx, op)
}

// send makes the call whose intent has just been stored. A worker that was frozen past NotAfter sends nothing.
func (p *pass) send(ctx context.Context, op cloud.Op) error {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })()

	run := p.job.step()
	receipt, err := callCloud(graceful, run.Intent.NotAfter.Sub(p.Now()), func(ctx context.Context) (string, error) {
		return op.Start(ctx, run.attempt())
	})
	if p.countCall(p.job.Call, "start", err); err == nil {
		return p.apply(graceful, func(j *Job, now time.Time) { j.accepted(now, receipt) })
	}
	p.Log.WarnContext(ctx, "cloud call failed", "job", p.job.ID, "error", err)
	failure := cloud.AsError(err)
	if _, bug := errors.AsType[panicError](err); bug {
		return p.apply(graceful, func(j *Job, now time.Time) { j.askForHelp(now, failure.Message) })
	}
	return p.apply(graceful, func(j *Job, now time.Time) { j.sendFailed(now, failure) })
}

func (p *pass) readFailed(ctx context.Context, err error, transition func(*Job, time.Time, *cloud.Error)) error {
	if ctx.Err() != nil || errors.Is(err, errLeaveAlone) {
		return err // not the cloud's fault, so it does not count against the job
	}
	p.Log.WarnContext(ctx, "cloud read failed", "job", p.job.ID, "error", err)
	return p.apply(ctx, func(j *Job, now time.Time) { transition(j, now, cloud.AsError(err)) })
}

// apply commits a transition. Under the lease, the only other writers are those who record an act;
// if one got in first, the transition is made again on the job as they left it, and the pass goes on to heed them.
func (p *pass) apply(ctx context.Context, transition func(*Job, time.Time)) error {
	for overtaken := false; ; overtaken = true {
		before, now := snapshotOf(p.job), p.Now()
		transition(p.job, now)
		if overtaken && !p.job.State.Final() {
			p.job.Due = now
		} else if p.job.polling {
			if err := p.pacePoll(ctx, p.job, now); err != nil {
				return err
			}
		}
		p.job.polling = false
		fence := store.Write{Guards: []store.Guard{p.lease.Guard()}}
		resting := p.job.Due.IsZero() || p.job.Due.After(now)
		if resting {
			p.lease.ReleaseIn(&fence)
		}
		err := p.commit(ctx, before, p.job, fence)
		if _, conflicted := errors.AsType[*store.ConflictError](err); !conflicted {
			p.rested = resting
			return err
		}
		fresh, err := load(ctx, p.records, p.job.ID)
		if err != nil {
			return err
		}
		// Only a lease that still holds after the read shows that no other worker had a hand in it.
		if err := p.Store.Apply(ctx, store.Write{Guards: fence.Guards}); err != nil {
			return fmt.Errorf("the lease was lost: %w", err)
		}
		p.job = fresh
	}
}
