package view

import (
	"example.com/belay/internal/answer"
)

// maxRow lets a full page of rows fit in one message.
const maxRow = 220

// Doc renders an answer. slash is the name of the slash command, such as "/belay".
func Doc(doc answer.Doc, slash string) Message {
	return docPage(doc, slash).message("A reply from Belay")
}

func docPage(doc answer.Doc, slash string) *page {
	p := new(page)
	p.line(bold(doc.Title))
	for _, text := range doc.Text {
		p.line(plain(text))
	}
	for _, field := range doc.Fields {
		p.line(bold(field.Label), plain("  "+field.Value))
	}
	for _, row := range doc.Rows {
		p.item(bold(row.Name), plain("  "+answer.Clip(row.Line(), maxRow)))
	}
	for _, command := range doc.Commands {
		p.line(code(slash + " " + command))
	}
	for _, to := range doc.Links {
		p.line(link(to))
	}
	p.note(doc.Footer)
	return p
}
