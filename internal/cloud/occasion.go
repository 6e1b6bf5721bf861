package cloud

import "context"

// An Occasion is what a plan may know of its job, besides the arguments. A verb that needs it embeds it in
// its argument struct, and finds it filled in.
type Occasion struct {
	// Seed is the id of the job, or of the first job if this is a retry. Generated values derive from it.
	Seed   string `kong:"-" json:"-"`
	Reason string `kong:"-" json:"-"`
	// Recall returns what an earlier job's step remembered under a key, or "".
	Recall func(ctx context.Context, key string) (string, error) `kong:"-" json:"-"`
}

func (o *Occasion) setOccasion(to Occasion) { *o = to }
