package jobs

import (
	"context"
	"slices"

	"example.com/belay/internal/audit"
	"example.com/belay/internal/policy"
)

// TrailDepth is how many of the newest audit entries Trail searches, so that it answers within Slack's 3 s.
const TrailDepth = 20_000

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
