package jobs

import (
	"context"
	"encoding/json"
	"slices"

	"example.com/belay/internal/audit"
	"example.com/belay/internal/policy"
)

// MaxExport is how many entries an export to chat may hold. It is built in memory, since an upload begins with its length.
const MaxExport = 10_000

var errExportTooLarge = policy.Refusef("That selects more than %d entries, the limit of an export to Slack. Narrow it with --since and --until, "+
	"or have whoever runs Belay use belay audit export, which has no limit.", MaxExport)

// Trail returns the audit entries that a filter selects, of those that a person may view from a channel.
func (s *Service) Trail(ctx context.Context, by Actor, filter audit.Filter, span Span) (page audit.Page, err error) {
	err = s.withTrail(ctx, by, "audit list", filter, func(visible audit.Filter) error {
		page, err = s.Audit.Query(ctx, visible, span.Skip, span.Take)
		if len(page.Untrusted) > 0 {
			s.Alarm(ctx, "An audit entry")
		}
		return err
	})
	return page, err
}

// AskOfTrail passes an export or a verification to a worker, since either reads the whole chain.
func (s *Service) AskOfTrail(ctx context.Context, request Request, task TrailTask, share bool) error {
	request.Call.Command = task.command()
	return s.withTrail(ctx, request.Requester, task.command(), task.Filter, func(visible audit.Filter) error {
		if task.Filter = visible; task.Format != "" {
			if beyond, err := s.Audit.Query(ctx, visible, MaxExport, 0); err != nil {
				return err
			} else if beyond.More {
				return errExportTooLarge
			}
		}
		encoded, err := json.Marshal(Question{Request: request, Trail: &task, Share: share, ExpiresAt: s.Now().Add(trailTaskLife)})
		if err != nil {
			return err
		}
		return s.queue.ask(ctx, trailQueue, request.Trigger, s.Store.Keys.Seal(readLabel, encoded))
	})
}

// withTrail guards a call, and gives it the filter, which names one environment or none, narrowed to those that the
// person may view. Entries of no environment, such as a refusal in a foreign channel, are for admins.
func (s *Service) withTrail(ctx context.Context, by Actor, command string, filter audit.Filter, call func(audit.Filter) error) error {
	return s.Guard(ctx, by, command, func(refusal *audit.Entry) error {
		envName := onlyEnv(filter)
		envs, err := s.Viewable(ctx, by, envName, refusal)
		if err != nil {
			return err
		}
		filter.Envs = envs.Names()
		if envName == "" && slices.ContainsFunc(envs, func(env policy.Environment) bool { return env.Grants(by.ID, policy.Admin) }) {
			filter.Envs = append(filter.Envs, "")
		}
		refusal.Env = onlyEnv(filter)
		return call(filter)
	})
}

// onlyEnv returns the filter's environment, if it has just one.
func onlyEnv(filter audit.Filter) string {
	if named := slices.DeleteFunc(slices.Clone(filter.Envs), func(env string) bool { return env == "" }); len(named) == 1 {
		return named[0]
	}
	return ""
}
