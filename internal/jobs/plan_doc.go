package jobs

import (
	"slices"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
	"example.com/belay/internal/policy"
)

// PlanDoc is the job's whole plan, for when its message has room for only a part.
func (j *Job) PlanDoc() answer.Doc {
	if j.Plan == nil {
		return answer.Doc{Text: []string{"Job " + j.ID + " has no plan."}}
	}
	return planDoc("The plan of job "+j.ID+": ", j.Request, *j.Plan)
}

func planDoc(title string, request Request, plan cloud.Plan) answer.Doc {
	doc := answer.Doc{Title: title + request.Call.Command, Links: plan.Links, Text: slices.Concat(plan.Impact, plan.Warnings)}
	doc.Add("Target", plan.Target.String()+" · "+request.Env+" · "+plan.Target.Location)
	if len(plan.Steps) == 0 {
		doc.Text = append([]string{"There is nothing to change."}, doc.Text...)
		return doc
	}
	doc.Add("Risk", string(plan.Risk))
	if plan.Undo != nil {
		doc.Add("Undo", plan.Undo.Command)
	}
	doc.Add("Cannot be undone", plan.NoUndo)
	for _, change := range plan.Changes {
		doc.Rows = append(doc.Rows, answer.Row{Name: change.Field, Details: []string{change.From + " → " + change.To}})
	}
	for _, deleted := range plan.Deletes {
		doc.Rows = append(doc.Rows, answer.Row{Name: "Deletes", Details: []string{deleted}})
	}
	return doc
}

// dryRun describes a plan that no job will run.
func dryRun(request Request, plan cloud.Plan, needs policy.Decision, refusal error) answer.Doc {
	doc := planDoc("Dry run: ", request, plan)
	doc.Footer = "No job was made and nothing was changed."
	if refusal != nil {
		doc.Add("Would be refused", refusal.Error())
	} else if len(plan.Steps) > 0 {
		doc.Add("Needs", answer.Count(needs.Approvals, "approval"))
	}
	return doc
}
