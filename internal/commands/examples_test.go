package commands_test

import (
	"strings"
	"testing"

	"example.com/belay/internal/sim/apptest"
	"example.com/belay/internal/sim/world"
)

// Starting from "help", this follows every command that help offers, and asks for help on each.
func TestEveryExampleInHelpIsUnderstood(t *testing.T) {
	r := apptest.New(t, apptest.Options{Config: map[string]string{"limits: {}": "limits: {commands_per_user_per_minute: 1000}"}})
	toTry := []string{"help job", "help audit", "help whoami"}
	for _, kind := range r.Bot.Catalogue {
		toTry = append(toTry, "help "+kind.Name)
	}
	tried := map[string]bool{}
	for ; len(toTry) > 0; toTry = toTry[1:] {
		if tried[toTry[0]] {
			continue
		}
		tried[toTry[0]] = true
		reply := r.Say(world.Lead, toTry[0])
		if strings.Contains(reply, "Not understood") || strings.Contains(reply, "no room") {
			t.Errorf("%s:\n%s", toTry[0], reply)
		}
		for line := range strings.SplitSeq(reply, "\n") {
			if example, ok := strings.CutPrefix(line, "/belay "); ok {
				words := strings.Fields(example)
				toTry = append(toTry, example, "help "+strings.Join(words[:min(2, len(words))], " "))
			}
		}
	}
	if !tried["mig resize web +2"] {
		t.Errorf("the walk stopped short: %v", tried)
	}
}

func TestWhoami(t *testing.T) {
	r := apptest.New(t, apptest.Options{})
	apptest.Contains(t, r.Say(world.Lead, "whoami"), "@lead", world.Lead, "prod  operator, approver, admin · usable here")
	apptest.Contains(t, r.Say(world.Guest, "whoami"), "no role in any environment")
}
