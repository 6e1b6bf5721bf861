// Package audit keeps the trail of what happened, as a hash chain that shows tampering.
package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"example.com/belay/internal/store"
)

// An Entry is one thing that happened.
type Entry struct {
	Seq        int64     `json:"seq"` // its place in the chain, from 1; set by Commit
	Time       time.Time `json:"time"`
	Event      string    `json:"event"`
	Actor      string    `json:"actor,omitempty"` // a Slack user id; empty for Belay's own acts
	ActorName  string    `json:"actor_name,omitempty"`
	Channel    string    `json:"channel,omitempty"`
	Env        string    `json:"env,omitempty"`
	Job        string    `json:"job,omitempty"`
	State      string    `json:"state,omitempty"` // of the job, afterwards
	Command    string    `json:"command,omitempty"`
	Target     string    `json:"target,omitempty"`
	Reason     string    `json:"reason,omitempty"`
	Plan       string    `json:"plan,omitempty"` // in words
	PlanHash   string    `json:"plan_hash,omitempty"`
	Approvers  []string  `json:"approvers,omitempty"`  // each as "ID name"
	Operations []string  `json:"operations,omitempty"` // the cloud's ids for the job's calls so far
	Outcome    string    `json:"outcome,omitempty"`    // the state that the job ended in, on the entry that ends it; or "refused"
	Config     string    `json:"config,omitempty"`     // the hash of the config in force; set by Commit
	Detail     string    `json:"detail,omitempty"`
}

// The chain is a stream whose ids are "SEQ-0", with fields entry (JSON), hash and mac.
// The head repeats the last hash under a MAC of its own, which shows a tail that was cut off.
var (
	chainKey = store.Key("audit")
	headKey  = store.Key("audit", "head")
)

// A link is the end of the chain so far. The zero link precedes the first entry.
type link struct {
	seq  int64
	hash string
}

func (l link) next(entryJSON string) link {
	sum := sha256.Sum256([]byte(l.hash + "\n" + entryJSON))
	return link{seq: l.seq + 1, hash: hex.EncodeToString(sum[:])}
}

func (l link) streamID() string { return fmt.Sprintf("%d-0", l.seq) }

func (l link) signedText() string { return "audit entry " + l.hash }

func (l link) asHead(keys *store.Keyring) string {
	text := fmt.Sprintf("head %d %s", l.seq, l.hash)
	return text + " mac " + keys.Sign(text)
}

func parseHead(head string, keys *store.Keyring) (link, error) {
	var last link
	if head == "" {
		return last, nil
	}
	text, mac, _ := strings.Cut(head, " mac ")
	if !keys.Verify(text, mac) {
		return last, fmt.Errorf("the head of the audit chain: %w", store.ErrForged)
	}
	_, err := fmt.Sscanf(text, "head %d %s", &last.seq, &last.hash)
	return last, err
}
