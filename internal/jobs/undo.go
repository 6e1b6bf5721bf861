package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
)

// A Reversal links an undo to the job that it takes back, and holds what that job left.
type Reversal struct {
	Job      string              `json:"job"`
	TargetID string              `json:"target_id,omitempty"`
	Changes  []cloud.FieldChange `json:"changes,omitempty"`
	// Approved is the risk that the job's own approval covers, if this is the second half of a timed change.
	Approved cloud.Risk `json:"approved,omitempty"`
}

// Undoable reports whether the job has ended with something applied that has an inverse.
func (j *Job) Undoable() bool {
	return j.State.Final() && j.Applied() && j.Plan.Undo != nil && !j.Restores()
}

// Undo makes a new job, under present policy, for the inverse of a finished one. A job is undone once only.
// For a timed change, it brings the second half forward.
// Of the request, the call and environment are ignored.
func (s *Service) Undo(ctx context.Context, ref Ref, request Request) (undo *Job, err error) {
	err = s.withJob(ctx, request.Requester, "job undo", ref, func(old *Job, env policy.Environment) error {
		switch err := mayRequest(env, request); {
		case err != nil:
			return err
		case old.Restores():
			return policy.Refusef("Job %s only ends a timed change. To have that change again, ask for it.", old.ID)
		case !old.State.Final():
			return policy.Refusef("Job %s is still %s. Cancel it, or wait for it to end.", old.ID, old.State.Words())
		case old.RestoredBy != "":
			if undo, err = load(ctx, s.records, old.RestoredBy); err != nil {
				return err
			}
			hold, err := s.Freezes.Hold(ctx, undo.Env, s.Now(), undo.Undoes.Approved != cloud.Routine)
			if err != nil {
				return err
			}
			return s.act(ctx, undo, func(j *Job) error { return j.restoreNow(s.Now(), request, hold) })
		case !old.Applied():
			return policy.Refusef("Job %s applied nothing that could be undone.", old.ID)
		case !old.Undoable():
			return policy.Refusef("Job %s cannot be undone. %s", old.ID, old.Plan.NoUndo)
		}
		var replay bool
		if undo, replay, err = s.create(ctx, old.undo(request)); replay {
			return policy.Refusef("Job %s already has an undo, job %s, which is %s.", old.ID, undo.ID, undo.State.Words())
		}
		return err
	})
	return undo, err
}

func (j *Job) undo(request Request) *Job {
	undo := &Job{Request: request, Undoes: &Reversal{Job: j.ID, TargetID: j.Plan.Target.ID, Changes: j.Plan.Changes}}
	undo.Trigger, undo.Env, undo.Call, undo.Reason = "undo of "+j.ID, j.Env, *j.Plan.Undo, cmp.Or(request.Reason, j.Reason)
	if request.Requester.Clicked {
		undo.Requester.Channel = j.Requester.Channel // the button may be in the audit channel
	}
	return undo
}

// Drift says how the resource differs from what the job being undone had left, or is "" if it does not.
func (j *Job) Drift() string {
	if j.Undoes == nil || j.Plan == nil || len(j.Plan.Steps) == 0 {
		return ""
	}
	var differences []string
	if id := j.Undoes.TargetID; id != "" && j.Plan.Target.ID != "" && j.Plan.Target.ID != id {
		differences = append(differences, "it is another "+j.Plan.Target.Kind+" of the same name")
	}
	for _, now := range j.Plan.Changes {
		i := slices.IndexFunc(j.Undoes.Changes, func(left cloud.FieldChange) bool { return left.Field == now.Field })
		if i >= 0 && j.Undoes.Changes[i].To != now.From {
			differences = append(differences, fmt.Sprintf("%s is %s, and was left at %s", now.Field, now.From, j.Undoes.Changes[i].To))
		}
	}
	if len(differences) == 0 {
		return ""
	}
	return fmt.Sprintf("%s has changed since job %s: %s.", j.Plan.Target, j.Undoes.Job, strings.Join(differences, "; "))
}
