package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

// DeletesShown is how many of a plan's deletions a message names. The rest are counted.
const DeletesShown = 10

// summary is a plan in one line.
func summary(plan cloud.Plan) string {
	if len(plan.Steps)+len(plan.Changes) == 0 {
		return "nothing to change"
	}
	parts := []string{string(plan.Risk)}
	for _, change := range plan.Changes {
		parts = append(parts, change.String())
	}
	if len(plan.Deletes) > 0 {
		parts = append(parts, "deletes "+answer.Some(plan.Deletes, DeletesShown))
	}
	if then := plan.Then; then != nil {
		parts = append(parts, "then after "+answer.Duration(then.After)+" "+then.Call.Command)
	}
	return strings.Join(parts, ", ")
}

// Lineage names the jobs that this one comes from.
func (j *Job) Lineage() (links []string) {
	if j.RetryOf != "" {
		links = append(links, "retry of job "+j.RetryOf)
	}
	if j.Undoes != nil {
		links = append(links, "undo of job "+j.Undoes.Job)
	}
	if j.Run != nil {
		links = append(links, "schedule "+j.Run.Schedule)
	}
	return links
}

func (j *Job) finishedSections() []string {
	if finished := j.progressSoFar().Finished; len(finished) > 0 {
		return []string{"Done: " + answer.Some(finished, DeletesShown) + "."}
	}
	return nil
}

// results joins what each step read back.
func (j *Job) results() string {
	notes := j.finishedSections()
	for _, run := range j.Steps {
		if run.Progress.Note != "" && run.Section == "" {
			notes = append(notes, run.Progress.Note)
		}
	}
	return cmp.Or(strings.Join(notes, " "), "The result was read back.")
}

// applied says what a job that stopped short had done to the cloud.
func (j *Job) applied() string {
	sentences, finished := j.finishedSections(), j.progressSoFar().Finished
	for _, run := range j.Steps {
		switch {
		case !run.Accepted, slices.Contains(finished, run.Section):
		case run.Done():
			sentences = append(sentences, fmt.Sprintf("Applied: “%s”.", run.Title))
		case run.Progress.Phase == cloud.Failed && run.Section != "": // its note says how far it got
			sentences = append(sentences, fmt.Sprintf("The cloud had accepted “%s”.", run.Title))
		case run.Progress.Phase == cloud.Failed:
			sentences = append(sentences, fmt.Sprintf("“%s” was sent and did not finish.", run.Title))
		case run.Progress.Phase == cloud.NotStarted:
			sentences = append(sentences, fmt.Sprintf("The cloud had accepted “%s”, and shows no effect of it.", run.Title))
		case run.Progress.Total > 0:
			sentences = append(sentences, fmt.Sprintf("The cloud had accepted “%s”, with %s at the last look.", run.Title, run.Counted()))
		default:
			sentences = append(sentences, fmt.Sprintf("The cloud had accepted “%s”.", run.Title))
		}
	}
	if run := j.step(); run.Accepted && run.Progress.Phase == cloud.Working {
		sentences = append(sentences, "The cloud carries on with it; Belay has stopped watching.")
	}
	if run := j.step(); run.Leaves != "" && !run.Accepted && run.Progress.Phase != cloud.Failed {
		sentences = append(sentences, run.Leaves)
	}
	return cmp.Or(strings.Join(sentences, " "), nothingChanged)
}

// Counted is the step's progress in words, such as "6 of 8 VMs removed".
func (r *StepRun) Counted() string {
	return fmt.Sprintf("%d of %d %s", r.Progress.Count, r.Progress.Total, r.Progress.Unit)
}
