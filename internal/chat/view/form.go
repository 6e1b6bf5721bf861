package view

import (
	"github.com/slack-go/slack"

	"example.com/belay/internal/commands"
)

// FormID is the callback id of a Form's modal. Each input has its field's name as block id and action id.
const FormID = "form"

// Form renders the modal that asks for a verb's arguments. state comes back with its submission.
func Form(form commands.Form, state string) slack.ModalViewRequest {
	blocks := []slack.Block{slack.NewRichTextBlock("", slack.NewRichTextSection(plain(form.Help)))}
	for _, field := range form.Fields {
		hint := field.Help
		if field.Many {
			hint += " One on each line."
		}
		input := slack.NewInputBlock(field.Name, label(field.Name), label(hint), inputFor(field))
		input.Optional = !field.Required
		blocks = append(blocks, input)
	}
	return slack.ModalViewRequest{
		Type: slack.VTModal, CallbackID: FormID, PrivateMetadata: state, Blocks: slack.Blocks{BlockSet: blocks},
		Title: modalLabel(form.Command), Submit: label("Submit"), Close: label("Cancel"),
	}
}

func inputFor(field commands.Field) slack.BlockElement {
	if len(field.Choices) == 0 {
		return slack.NewPlainTextInputBlockElement(nil, field.Name).WithMultiline(field.Many)
	}
	var options []*slack.OptionBlockObject
	for _, choice := range field.Choices {
		options = append(options, slack.NewOptionBlockObject(choice, label(choice), nil))
	}
	return slack.NewOptionsSelectBlockElement(slack.OptTypeStatic, nil, field.Name, options...)
}
