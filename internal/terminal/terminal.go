// Package terminal gives commands and their replies to a shell, for when Slack is down or a script is at work.
package terminal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strings"
	"unicode"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/commands"
	"example.com/belay/internal/jobs"
)

// A Session runs commands as whoever is at the terminal.
type Session struct {
	Service *jobs.Service
	Runner  *commands.Runner
	Out     io.Writer
	JSON    bool
}

// Actor is the account that runs this process. The audit trail has only the machine's word for it.
func Actor() jobs.Actor {
	name := fmt.Sprint("uid ", os.Getuid())
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	host, _ := os.Hostname() // the account alone will do
	return jobs.Actor{ID: "terminal", Name: name + "@" + host, Channel: "terminal", Terminal: true}
}

// Run carries out a command and prints its reply. A refusal is the error.
func (s Session) Run(ctx context.Context, words ...string) error {
	by := Actor()
	reply := s.Runner.RunWords(ctx, commands.Origin{Actor: by, Trigger: rand.Text()}, words)
	if reply.Failed {
		return errors.New(strings.TrimSpace(Render(reply.Doc)))
	}
	if verb := words[1]; verb == "list" || verb == "show" {
		if err := s.Service.NoteRead(ctx, by, strings.Join(words, " ")); err != nil {
			s.Service.Log.WarnContext(ctx, "could not audit this read", "error", err)
		}
	}
	if s.JSON {
		return s.printJSON(words, reply)
	}
	if reply.Job != nil {
		reply.Doc = describe(reply.Job)
	}
	_, err := io.WriteString(s.Out, Render(reply.Doc))
	return err
}

func describe(job *jobs.Job) answer.Doc {
	doc, shown := job.PlanDoc(), newJobJSON(job)
	doc.Title = fmt.Sprintf("Job %s is %s: %s", job.ID, job.Stage().Words(), job.Call.Command)
	doc.Add("Asked by", job.Requester.String()+", "+answer.Time(job.CreatedAt))
	doc.Add("Reason", job.Reason)
	doc.Add("Approved by", strings.Join(shown.Approvers, ", "))
	doc.Add("Held", job.Held)
	doc.Add("Behind job", job.Behind)
	for _, step := range shown.Steps {
		doc.Add("Step", answer.Row{Details: []string{step.Title, step.Phase, step.Operation, step.Note}}.Line())
	}
	doc.Add("Outcome", job.Outcome)
	return doc
}

// Render writes a document as lines. People's text stays text: no control character in it reaches the terminal.
func Render(doc answer.Doc) string {
	lines := append([]string{doc.Title}, doc.Text...)
	for _, field := range doc.Fields {
		lines = append(lines, field.Label+": "+field.Value)
	}
	for _, row := range doc.Rows {
		lines = append(lines, "  "+row.Name+"  "+row.Line())
	}
	for _, link := range doc.Links {
		lines = append(lines, link.Label+": "+link.URL)
	}
	var text strings.Builder
	for _, line := range slices.DeleteFunc(append(lines, doc.Footer), func(line string) bool { return line == "" }) {
		text.WriteString(strings.Join(strings.FieldsFunc(line, unicode.IsControl), " ") + "\n")
	}
	return text.String()
}
