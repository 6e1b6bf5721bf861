package jobs

import (
	"context"
	"errors"
	"slices"

	"example.com/belay/internal/audit"
	"example.com/belay/internal/freeze"
	"example.com/belay/internal/policy"
	"example.com/belay/internal/store"
)

// overviewDepth is how many jobs an Overview looks through, open ones first.
const overviewDepth = 300

// An Overview is what concerns one person, in every environment that they may view.
type Overview struct {
	Envs                     []string
	Approvals, Mine, Running []*Job
	Freezes                  []freeze.Freeze
}

// Overview gathers one.
func (s *Service) Overview(ctx context.Context, by Actor) (seen Overview, err error) {
	err = s.Guard(ctx, by, "home", func(*audit.Entry) error {
		envs := slices.DeleteFunc(slices.Clone(s.PolicyFor(ctx, by)), func(env policy.Environment) bool { return !env.Grants(by.ID, policy.Viewer) })
		seen.Envs = envs.Names()
		for _, env := range seen.Envs {
			freezes, err := s.Freezes.InForce(ctx, env, s.Now())
			if err != nil {
				return err
			}
			seen.Freezes = append(seen.Freezes, freezes...)
		}
		ids, err := s.newestIDs(ctx, envs, overviewDepth)
		for _, id := range ids {
			if job, err := load(ctx, s.records, id); err == nil {
				seen.add(job, by.ID)
			} else if !store.Unreadable(err) && !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		return err
	})
	if err == nil && len(seen.Envs) == 0 { // not audited: anyone may look at the app
		err = policy.Refusef("You have no role in any environment. Whoever runs Belay can give one to your id, %s.", by.ID)
	}
	return seen, err
}

func (o *Overview) add(job *Job, user string) {
	open := job.State == AwaitingApproval && !job.approved() && job.Rejection == nil && job.Cancel == nil
	if open && slices.Contains(job.Needs.Approvers, user) && !slices.Contains(job.approvers(), user) {
		o.Approvals = append(o.Approvals, job)
	}
	if job.Requester.ID == user && !job.quiet() {
		o.Mine = append(o.Mine, job)
	}
	if job.State == Running {
		o.Running = append(o.Running, job)
	}
}
