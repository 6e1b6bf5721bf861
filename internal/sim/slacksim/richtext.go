package slacksim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

type (
	richTextBlock struct {
		blockHead
		Elements []richTextPart `json:"elements"`
	}
	// A richTextPart is a section, list, quote or preformatted passage.
	richTextPart struct {
		Type     string            `json:"type"`
		Elements []json.RawMessage `json:"elements"` // sections in a list, inline elements elsewhere
		Style    string            `json:"style"`
		Indent   int               `json:"indent"`
		Offset   int               `json:"offset"`
		Border   int               `json:"border"`
		Language string            `json:"language"`
	}
	inlineElement struct {
		Type      string          `json:"type"`
		Style     map[string]bool `json:"style"`
		Text      string          `json:"text"`
		URL       string          `json:"url"`
		UserID    string          `json:"user_id"`
		ChannelID string          `json:"channel_id"`
		Range     string          `json:"range"`
		Timestamp int64           `json:"timestamp"`
		Format    string          `json:"format"`
		Fallback  string          `json:"fallback"`
		Name      string          `json:"name"`
		Unicode   string          `json:"unicode"`
		SkinTone  int             `json:"skin_tone"`
	}
)

func (l *layout) richTextBlock(b richTextBlock) {
	l.richText = true
	l.require(len(b.Elements) > 0, "rich_text needs elements")
	for _, part := range b.Elements {
		switch part.Type {
		case "rich_text_section", "rich_text_preformatted":
			l.show(l.passage(part))
		case "rich_text_quote":
			l.show("> " + strings.ReplaceAll(l.passage(part), "\n", "\n> "))
		case "rich_text_list":
			l.list(part)
		default:
			l.require(false, "unsupported rich_text element: "+part.Type)
		}
	}
}

func (l *layout) list(list richTextPart) {
	l.oneOf("list style", list.Style, "bullet", "ordered")
	l.require(len(list.Elements) > 0, "a list needs elements")
	l.count("levels of indent", list.Indent, 0, 8)
	if l.err != nil {
		return
	}
	for i, raw := range list.Elements {
		item := decode[richTextPart](l, raw)
		l.oneOf("list item type", item.Type, "rich_text_section")
		marker := "• "
		if list.Style == "ordered" {
			marker = fmt.Sprintf("%d. ", list.Offset+i+1)
		}
		l.show(strings.Repeat("  ", list.Indent) + marker + l.passage(item))
	}
}

// passage drops a final newline, since whatever follows starts on a new line anyway.
func (l *layout) passage(part richTextPart) string {
	l.require(len(part.Elements) > 0, part.Type+" needs elements")
	var text strings.Builder
	for _, raw := range part.Elements {
		text.WriteString(l.inline(decode[inlineElement](l, raw)))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (l *layout) inline(e inlineElement) string {
	switch e.Type {
	case "text":
		l.require(e.Text != "", "a text element is empty")
		return e.Text
	case "link":
		l.require(e.URL != "", "a link needs a url")
		return cmp.Or(e.Text, e.URL)
	case "user":
		l.require(e.UserID != "", "a user element needs a user_id")
		l.pings = append(l.pings, e.UserID)
		return "@" + l.names.user(e.UserID)
	case "channel":
		l.require(e.ChannelID != "", "a channel element needs a channel_id")
		return "#" + l.names.channel(e.ChannelID)
	case "broadcast":
		l.oneOf("broadcast range", e.Range, broadcasts...)
		l.pings = append(l.pings, e.Range)
		return "@" + e.Range
	case "date":
		l.require(e.Timestamp != 0 && e.Format != "", "a date needs a timestamp and a format")
		return cmp.Or(e.Fallback, time.Unix(e.Timestamp, 0).UTC().Format("2006-01-02 15:04 MST"))
	case "emoji":
		l.require(e.Name != "", "an emoji needs a name")
		return ":" + e.Name + ":"
	}
	l.require(false, "unsupported inline element: "+e.Type)
	return ""
}
