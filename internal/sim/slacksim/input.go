package slacksim

import (
	"cmp"
	"strings"
)

const maxInputLength = 3000

type (
	inputBlock struct {
		blockHead
		Label          textObject  `json:"label"`
		Hint           *textObject `json:"hint"`
		Element        textInput   `json:"element"`
		Optional       bool        `json:"optional"`
		DispatchAction bool        `json:"dispatch_action"`
	}
	textInput struct {
		Type         string      `json:"type"`
		ActionID     string      `json:"action_id"`
		Placeholder  *textObject `json:"placeholder"`
		InitialValue string      `json:"initial_value"`
		Multiline    bool        `json:"multiline"`
		MinLength    int         `json:"min_length"`
		MaxLength    int         `json:"max_length"`
		FocusOnLoad  bool        `json:"focus_on_load"`
	}
)

func (l *layout) input(b inputBlock) {
	l.require(l.inModal, "inputs are simulated in modals only")
	l.require(b.Element.Type == "plain_text_input", "unsupported element type: "+b.Element.Type)
	l.show(l.plainText("input label", b.Label, 2000) + ": ____")
	if b.Hint != nil {
		l.show(l.plainText("input hint", *b.Hint, 2000))
	}
	if b.Element.Placeholder != nil {
		l.plainText("placeholder", *b.Element.Placeholder, 150)
	}
	l.length("action_id", b.Element.ActionID, 0, 255)
	b.BlockID, b.Element.MaxLength = l.blockID, cmp.Or(b.Element.MaxLength, maxInputLength)
	l.count("as max_length", b.Element.MaxLength, 1, maxInputLength)
	l.count("as min_length", b.Element.MinLength, 0, b.Element.MaxLength)
	l.inputs = append(l.inputs, b)
}

// accept makes the checks that a client makes before it submits a value.
func (b inputBlock) accept(value string) error {
	var l layout
	if value != "" || !b.Optional {
		l.length(strings.ToLower(b.Label.Text), value, max(b.Element.MinLength, 1), b.Element.MaxLength)
	}
	return l.err
}
