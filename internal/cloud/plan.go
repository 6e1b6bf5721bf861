// Package cloud is the vocabulary that providers and the job engine share: verbs, plans, steps and errors.
package cloud

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"example.com/belay/internal/answer"
)

// Risk is how much a plan can hurt. It decides how many approvals the plan needs.
type Risk string

// The risks, from least to most.
const (
	Routine     Risk = "change"      // adds or adjusts, and takes nothing away
	Disruptive  Risk = "disruptive"  // restarts or removes capacity
	Destructive Risk = "destructive" // deletes a resource or stateful data, or cannot be undone
)

// A Harm is something that a plan may not do to a protected resource.
type Harm string

// The harms, as verbs that fit "the plan would … it".
const (
	Destroy Harm = "destroy"
	Empty   Harm = "empty"
	Disable Harm = "disable"
	Rename  Harm = "rename"
)

// A Plan is what a verb would do, given live state. A plan with no steps has nothing to change.
type Plan struct {
	Terms `json:"terms"`

	Impact   []string      `json:"impact,omitempty"` // what it costs, in sentences
	Warnings []string      `json:"warnings,omitempty"`
	Links    []answer.Link `json:"links,omitempty"`

	Undo   *Call  `json:"undo,omitempty"`
	NoUndo string `json:"no_undo,omitempty"` // why Undo is nil
	// Absolute is the request with every relative value worked out, for a retry. Nil: the request as it was.
	Absolute *Call `json:"absolute,omitempty"`
}

// Terms are the part of a plan that an approval binds. If they change, the approval is void.
type Terms struct {
	Target  Target        `json:"target"`
	Changes []FieldChange `json:"changes,omitempty"`
	Deletes []string      `json:"deletes,omitempty"` // the contents that go with the target, sorted
	Risk    Risk          `json:"risk"`
	Harm    Harm          `json:"harm,omitempty"`
	Locks   []string      `json:"locks,omitempty"` // needed besides the target's own
	Steps   []Step        `json:"steps,omitempty"`
}

// A Target is the resource that a plan changes.
type Target struct {
	Scope    string `json:"scope"` // the endpoint, and the part of it that an environment covers
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Location string `json:"location"`     // where it is, as people say it
	ID       string `json:"id,omitempty"` // the cloud's own, which a namesake does not share
}

// A FieldChange is one value before and after, both absolute.
type FieldChange struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// String is the form that protect patterns match: "mig/web".
func (t Target) String() string { return t.Kind + "/" + t.Name }

// Lock names the target whichever environment reaches it.
func (t Target) Lock() string { return t.Scope + " " + t.Location + " " + t.String() }

func (c FieldChange) String() string { return c.Field + " " + c.From + " → " + c.To }

// Hash identifies the terms.
func (t Terms) Hash() string {
	sum := sha256.Sum256(must(json.Marshal(t)))
	return hex.EncodeToString(sum[:])
}

// must is for encoding our own types, which fails only by a programming error.
func must(encoded []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return encoded
}
