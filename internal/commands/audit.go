package commands

import (
	"context"
	"fmt"
	"strings"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/jobs"
)

type auditArgs struct {
	Job jobID `help:"Only the entries of this job."`
	listFlags
}

func (r *Runner) auditKind() kind {
	return kind{name: "audit", help: "The record of all that happened", verbs: []verb{
		own("list", "List audit entries, newest first.", "--job k7m2xq4d", r.listAudit),
	}}
}

func (r *Runner) listAudit(ctx context.Context, origin Origin, args auditArgs) (Reply, error) {
	entries, cut, err := r.service.Trail(ctx, origin.Actor, string(args.Env), string(args.Job), args.Page.span())
	doc := answer.Doc{Title: "Audit entries, newest first"}
	for i, entry := range entries {
		details := []string{jobs.Actor{ID: entry.Actor, Name: entry.ActorName}.String()}
		if i == 0 || entry.Job == "" || entry.Job != entries[i-1].Job || entry.Command != entries[i-1].Command {
			details = append(details, entry.Command, entry.Env, entry.Job)
		}
		doc.Rows = append(doc.Rows, answer.Row{
			Name:    fmt.Sprintf("%d %s", entry.Seq, strings.ReplaceAll(entry.Event, "_", " ")),
			Details: append(details, answer.Time(entry.Time), entry.Detail),
		})
	}
	if doc = args.Page.trim(doc); cut {
		doc.Footer = fmt.Sprintf("Only the newest %d entries were searched.", jobs.TrailDepth)
	}
	return Reply{Doc: doc, Share: args.Share}, err
}
