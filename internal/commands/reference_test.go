package commands

import (
	"fmt"
	"strings"

	"example.com/belay/internal/answer"
	"example.com/belay/internal/cloud"
)

// Reference writes all that help can say as one Markdown page.
func Reference(catalogue cloud.Catalogue) string {
	var page strings.Builder
	page.WriteString("# Command reference\n\n`make docs` generates this page from the catalogue, and a test fails if it is out of date.\n")
	section := func(doc answer.Doc) {
		fmt.Fprintf(&page, "\n%s\n", strings.TrimSpace(strings.Join(doc.Text, " ")+" "+doc.Footer))
		for i, row := range doc.Rows {
			if i == 0 {
				page.WriteString("\n| | |\n|---|---|\n")
			}
			fmt.Fprintf(&page, "| `%s` | %s |\n", row.Name, strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace(row.Line()))
		}
		if len(doc.Commands) > 0 {
			fmt.Fprintf(&page, "\n```\n/belay %s\n```\n", strings.Join(doc.Commands, "\n/belay "))
		}
	}
	page.WriteString("\n## " + sharedFlagsHelp().Title + "\n")
	section(sharedFlagsHelp())
	for _, k := range (&Runner{}).withKinds(catalogue).kinds {
		fmt.Fprintf(&page, "\n## %s\n\n%s.\n", k.name, k.help)
		for _, v := range k.verbs {
			grammar, _ := v.prepare()
			doc := k.describe(v, grammar)
			fmt.Fprintf(&page, "\n### `%s`\n", doc.Title)
			section(doc)
		}
	}
	return page.String()
}
