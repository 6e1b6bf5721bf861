package slacksim

import (
	"regexp"
	"slices"
	"strings"
)

// Slack links a bare name only under a real top-level domain. These are the common ones.
const domainPattern = `(?:[a-z0-9-]+\.)+(?:com|net|org|edu|gov|io|dev|app|cloud|info|co|de|ru|uk|us)\b`

// linkable matches, in this order, a URL, an email address, a bare domain, and a @name or #name.
var linkable = regexp.MustCompile(`(?i)` +
	`(\bhttps?://[^\s<>|]*[^\s<>|.,;:!?)'"“”‘’` + "`" + `])` +
	`|(\b[\w.+-]+@` + domainPattern + `)` +
	`|(\b` + domainPattern + `(?:/[\w/-]*)?)` +
	`|(\B[@#][\w.-]*\w)`)

// escapeTyped returns typed text as it reaches a command that has should_escape set.
func (d directory) escapeTyped(typed string) string {
	var wire strings.Builder
	matches := linkable.FindAllStringSubmatch(typed, -1)
	for i, between := range linkable.Split(typed, -1) {
		wire.WriteString(encodeEntities.Replace(between))
		if i < len(matches) {
			wire.WriteString(d.link(matches[i]))
		}
	}
	return wire.String()
}

func (d directory) link(match []string) string {
	address, email, domain, mention := match[1], match[2], match[3], match[4]
	switch {
	case address != "":
		return "<" + encodeEntities.Replace(address) + ">"
	case email != "":
		return "<mailto:" + email + "|" + email + ">"
	case domain != "":
		return "<http://" + domain + "|" + domain + ">"
	}
	sigil, name := mention[:1], mention[1:]
	known := d.channels
	if sigil == "@" {
		if slices.Contains(broadcasts, name) {
			return "<!" + name + ">"
		}
		known = d.users
	}
	for id := range known {
		if known[id] == name {
			return "<" + sigil + id + "|" + name + ">"
		}
	}
	return mention
}
