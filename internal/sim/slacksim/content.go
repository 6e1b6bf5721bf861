package slacksim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxPostedText  = 40_000
	maxUpdatedText = 4_000
	// Slack documents neither of these. It has refused blocks of 11,341 characters.
	maxBlocksJSON   = 10_000
	maxMetadataJSON = 4_000
)

// A draft is a message as the app sent it.
type draft struct {
	text      string
	blocks    []byte
	metadata  []byte
	linkNames bool // a bare @channel in text is a mention
}

// content is a draft that Slack would accept.
type content struct {
	Version
	pings    []string
	richText bool
}

func (d draft) check() (content, *refusal) {
	blocks, refused := compactBlocks(d.blocks)
	if refused != nil {
		return content{}, refused
	}
	l, err := readBlocks(blocks, directory{})
	if err != nil {
		return content{}, &refusal{code: "invalid_blocks", detail: err.Error()}
	}
	if n := utf8.RuneCount(blocks); n > maxBlocksJSON {
		return content{}, &refusal{code: "msg_blocks_too_long", detail: fmt.Sprintf("blocks take %d characters", n)}
	}
	if d.text == "" && blocks == nil {
		return content{}, &refusal{code: "no_text"}
	}
	metadata, refused := readMetadata(d.metadata)
	if refused != nil {
		return content{}, refused
	}
	if utf8.RuneCountInString(d.text) > maxPostedText {
		d.text = string([]rune(d.text)[:maxPostedText])
	}
	pings := append(mentions(d.text, d.linkNames), l.pings...)
	slices.Sort(pings)
	return content{Version{d.text, blocks, metadata}, slices.Compact(pings), l.richText}, nil
}

// checkWithin is check for the methods that refuse long text instead of cutting it.
// They have a single code for all that is too long.
func (d draft) checkWithin(maxText int) (content, *refusal) {
	if n := utf8.RuneCountInString(d.text); n > maxText {
		return content{}, &refusal{code: "msg_too_long", detail: fmt.Sprintf("text has %d characters", n)}
	}
	c, refused := d.check()
	if refused != nil && refused.code == "msg_blocks_too_long" {
		refused.code = "msg_too_long"
	}
	return c, refused
}

// unescapeHTML undoes the escapes that Go's encoder adds. The first pair steps over an escaped backslash.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// compactBlocks returns blocks in the form in which they are measured and kept, or nil if there are none.
func compactBlocks(raw []byte) (json.RawMessage, *refusal) {
	if len(raw) == 0 {
		return nil, nil
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, raw)
	switch blocks := compact.String(); {
	case blocks == "null", blocks == "[]":
		return nil, nil
	case err == nil && strings.HasPrefix(blocks, "["):
		return json.RawMessage(unescapeHTML.Replace(blocks)), nil
	}
	return nil, &refusal{code: "invalid_blocks_format", detail: "blocks must be a JSON array"}
}

func readMetadata(raw []byte) (*Metadata, *refusal) {
	if len(raw) == 0 {
		return nil, nil
	}
	if len(raw) > maxMetadataJSON {
		return nil, &refusal{code: "metadata_too_large"}
	}
	var metadata Metadata
	if err := json.Unmarshal(raw, &metadata); err != nil {
		return nil, &refusal{code: "invalid_metadata_format", detail: err.Error()}
	}
	if metadata.EventType == "" || metadata.EventPayload == nil {
		return nil, &refusal{code: "invalid_metadata_schema", detail: "event_type and event_payload are required"}
	}
	return &metadata, nil
}
