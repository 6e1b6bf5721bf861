// Package view renders jobs and answers as Block Kit. It is pure.
//
// Text from people and clouds goes only into rich text and plain text, where Slack reads no markup,
// so nothing in it can mention anyone or disguise a link.
package view

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/slack-go/slack"

	"example.com/belay/internal/answer"
)

const (
	// bodyBudget is in characters of JSON. With the buttons and footer it stays under the 10,000 characters that Slack takes.
	bodyBudget = 8000
	// maxSpan bounds one piece of text, such as a cloud's error.
	maxSpan = 900
)

// A Message is ready to send.
type Message struct {
	// Text is what a notification shows. It holds nothing that a person or a cloud wrote.
	Text   string
	Blocks []slack.Block
}

type span = slack.RichTextSectionElement

// A page is a message under construction: lines of rich text, then buttons, then a footer.
type page struct {
	lines   []slack.RichTextElement
	open    *slack.RichTextSection // the last of lines, if more may join it
	spent   int
	dropped int
	buttons []slack.BlockElement
	footer  []slack.MixedElement
}

// line adds a line, if there is room. Nil spans are left out.
func (p *page) line(spans ...span) {
	line := slack.NewRichTextSection(present(spans)...)
	if len(line.Elements) == 0 || !p.fits(line) {
		return
	}
	// Lines are joined by newlines within one section, as Slack's own editor joins them.
	if p.open != nil {
		p.open.Elements = append(append(p.open.Elements, plain("\n")), line.Elements...)
		return
	}
	p.open, p.lines = line, append(p.lines, line)
}

func (p *page) quote(text string) {
	if quote := (&slack.RichTextQuote{Type: slack.RTEQuote, Elements: []span{plain(text)}}); text != "" && p.fits(quote) {
		p.open, p.lines = nil, append(p.lines, quote)
	}
}

// fits takes a line out of the budget, or counts it as dropped.
func (p *page) fits(line slack.RichTextElement) bool {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(line) // strings and numbers always encode
	size := utf8.RuneCount(encoded.Bytes())
	if p.spent+size > bodyBudget {
		p.dropped++
		return false
	}
	p.spent += size
	return true
}

func (p *page) note(text string) {
	if text != "" {
		p.footer = append(p.footer, label(answer.Clip(text, 200)))
	}
}

func (p *page) message(notification string) Message {
	if p.dropped > 0 {
		p.note("Slack has no room for " + answer.Count(p.dropped, "more line") + ".")
	}
	blocks := []slack.Block{slack.NewRichTextBlock("", p.lines...)}
	if len(p.buttons) > 0 {
		blocks = append(blocks, slack.NewActionBlock("", p.buttons...))
	}
	if len(p.footer) > 0 {
		blocks = append(blocks, slack.NewContextBlock("", p.footer...))
	}
	return Message{Text: notification, Blocks: blocks}
}

func present(spans []span) []span {
	return slices.DeleteFunc(spans, func(s span) bool { return s == nil })
}

// styled returns nil for no text, which Slack would refuse.
func styled(text string, style *slack.RichTextSectionTextStyle) span {
	if text == "" {
		return nil
	}
	return slack.NewRichTextSectionTextElement(answer.Clip(text, maxSpan), style)
}

func plain(text string) span { return styled(text, nil) }
func bold(text string) span  { return styled(text, &slack.RichTextSectionTextStyle{Bold: true}) }
func code(text string) span  { return styled(text, &slack.RichTextSectionTextStyle{Code: true}) }

func mention(user string) span { return slack.NewRichTextSectionUserElement(user, nil) }

func link(to answer.Link) span { return slack.NewRichTextSectionLinkElement(to.URL, to.Label, nil) }

// clock shows a time of day in each reader's own zone.
func clock(t time.Time) span {
	return slack.NewRichTextSectionDateElement(t.Unix(), "{time}", nil, new(t.UTC().Format("15:04 UTC")))
}

func label(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
}
