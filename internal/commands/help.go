package commands

import (
	"strings"

	"example.com/belay/internal/answer"
)

func (r *Runner) overview() answer.Doc {
	doc := answer.Doc{
		Title: "Belay changes cloud infrastructure from Slack",
		Text:  []string{"A change is planned against live state, approved by someone else if it is risky, applied once, and audited. Add --dry-run to see a plan and change nothing."},
	}
	for _, k := range r.kinds {
		var verbs []string
		for _, v := range k.verbs {
			verbs = append(verbs, v.name)
		}
		doc.Rows = append(doc.Rows, answer.Row{Name: k.name, Details: []string{k.help, strings.Join(verbs, ", ")}})
	}
	first := r.kinds[0]
	doc.Commands = []string{first.examples()[0], "help " + first.name}
	return doc
}

func (k kind) overview() answer.Doc {
	doc := answer.Doc{Title: k.name + ": " + k.help, Commands: k.examples(), Footer: "For a verb's flags, ask for help " + k.name + " VERB."}
	for _, v := range k.verbs {
		grammar, _ := v.prepare()
		doc.Rows = append(doc.Rows, answer.Row{Name: strings.TrimSpace(v.name + " " + grammar.usage()), Details: []string{v.help}})
	}
	return doc
}

func (k kind) describe(v verb, g grammar) answer.Doc {
	doc := answer.Doc{Title: k.spell(v, g.usage()), Text: []string{v.help}}
	for _, arg := range g.parser.Model.Positional {
		doc.Rows = append(doc.Rows, answer.Row{Name: strings.ToUpper(arg.Name), Details: []string{arg.Help}})
	}
	for _, flag := range g.parser.Model.Flags {
		if !flag.Hidden {
			doc.Rows = append(doc.Rows, answer.Row{Name: "--" + flag.Name, Details: []string{flag.Help, strings.ReplaceAll(strings.Trim(flag.Enum, ","), ",", ", ")}})
		}
	}
	for _, example := range v.examples {
		doc.Commands = append(doc.Commands, k.spell(v, example))
	}
	if v.risk != "" {
		doc.Footer = "Its risk can be as high as " + string(v.risk) + ". The plan decides, and the risk decides the approvals."
	}
	return doc
}

// examples gives one command for each verb.
func (k kind) examples() []string {
	commands := make([]string, len(k.verbs))
	for i, v := range k.verbs {
		commands[i] = k.spell(v, v.examples[0])
	}
	return commands
}

// exampleNear gives a command for the verb that a word is most likely a slip for.
func (k kind) exampleNear(word string) string {
	for _, v := range k.verbs {
		if answer.Nearest(word, []string{v.name}) != "" {
			return k.spell(v, v.examples[0])
		}
	}
	return k.examples()[0]
}

func (k kind) spell(v verb, args string) string {
	return strings.Join(strings.Fields(k.name+" "+v.name+" "+args), " ")
}
