package jobs

import (
	"context"
	"time"

	"example.com/belay/internal/policy"
)

// A Directory knows people and their groups. Each method asks its source again if its copy is older than maxAge,
// falls back on that copy while it can be trusted, and otherwise fails with a sentence for people as a policy.Refusal.
type Directory interface {
	Person(ctx context.Context, id string, maxAge time.Duration) (policy.Person, error)
	Groups(ctx context.Context, maxAge time.Duration) (policy.Groups, error)
}
