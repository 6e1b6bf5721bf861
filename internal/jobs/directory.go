package jobs

import (
	"context"
	"slices"
	"time"

	"example.com/belay/internal/policy"
)

// A Directory knows people and their groups. Each method asks its source again if its copy is older than maxAge,
// falls back on that copy while it can be trusted, and otherwise fails with a sentence for people as a policy.Refusal.
type Directory interface {
	Person(ctx context.Context, id string, maxAge time.Duration) (policy.Person, error)
	Groups(ctx context.Context, maxAge time.Duration) (policy.Groups, error)
}

// How old the directory's copies may be. Just before a job's first mutation, they are read again.
const (
	personAge = 5 * time.Minute
	groupsAge = time.Minute
)

func isGroup(id string) bool { return policy.MemberID(id).IsGroup() }

// rostered returns the policy with the members of its groups. Where nothing names a group, it asks for none.
func (d Deps) rostered(ctx context.Context, maxAge time.Duration, also ...string) policy.Policy {
	if !d.Policy.UsesGroups() && !slices.ContainsFunc(also, isGroup) {
		return d.Policy
	}
	groups, err := d.Directory.Groups(ctx, maxAge)
	return d.Policy.With(policy.Roster{Groups: groups, Unknown: err})
}

// PolicyFor returns the policy as it applies to someone's command, which may also concern those ids.
func (d Deps) PolicyFor(ctx context.Context, by Actor, also ...string) policy.Policy {
	if by.Terminal {
		return d.Policy.ForTerminal(by.ID, by.Channel)
	}
	return d.rostered(ctx, groupsAge, append(also, by.ID)...)
}

// Admit refuses an account that may hold no role, whatever the config says.
func (d Deps) Admit(ctx context.Context, by Actor) (policy.Person, error) {
	person := policy.Person{ID: by.ID, Name: by.Name}
	var err error
	switch {
	case by.Outsider:
		person.Barred = "people from other organisations"
	case !by.Terminal && !isGroup(by.ID):
		person, err = d.Directory.Person(ctx, by.ID, personAge)
	}
	if err == nil && person.Barred != "" {
		err = policy.Refusef("Belay refuses %s, whatever role the config gives them.", person.Barred)
	}
	return person, err
}
