package slacksim

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	broadcasts = []string{"channel", "here", "everyone"}

	controlSequence = regexp.MustCompile(`<([^<>|]+)(?:\|([^<>]*))?>`)
	bareBroadcast   = regexp.MustCompile(`\B@(channel|here|everyone)\b`)
	codeSpan        = regexp.MustCompile("(?s)```\n?(.+?)\n?```|`([^`\n]+)`")
	emphases        = []*regexp.Regexp{
		regexp.MustCompile(`\B\*([^*\s](?:[^*\n]*[^*\s])?)\*\B`),
		regexp.MustCompile(`\b_([^_\s](?:[^\n]*?[^_\s])??)_\b`),
		regexp.MustCompile(`\B~([^~\s](?:[^~\n]*[^~\s])?)~\B`),
	}

	encodeEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	decodeEntities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// mentions returns whom mrkdwn notifies. With linkNames, a bare @channel counts too.
func mentions(text string, linkNames bool) []string {
	var pings []string
	for _, match := range controlSequence.FindAllStringSubmatch(text, -1) {
		switch target := match[1]; {
		case target[0] == '@', target[0] == '!' && slices.Contains(broadcasts, target[1:]):
			pings = append(pings, target[1:])
		case strings.HasPrefix(target, "!subteam^"):
			pings = append(pings, strings.TrimPrefix(target, "!subteam^"))
		}
	}
	if linkNames {
		for _, match := range bareBroadcast.FindAllStringSubmatch(controlSequence.ReplaceAllString(text, " "), -1) {
			pings = append(pings, match[1])
		}
	}
	return pings
}

func (d directory) renderMrkdwn(text string) string {
	return decodeEntities.Replace(controlSequence.ReplaceAllStringFunc(dropStyles(text), d.renderSequence))
}

func (d directory) renderSequence(sequence string) string {
	target, label, _ := strings.Cut(sequence[1:len(sequence)-1], "|")
	switch target[0] {
	case '@':
		return "@" + d.user(target[1:])
	case '#':
		return "#" + d.channel(target[1:])
	case '!':
		return cmp.Or(label, "@"+strings.TrimPrefix(target[1:], "subteam^"))
	}
	return cmp.Or(label, target)
}

// dropStyles removes the marks that Slack turns into styles. Inside code they are ordinary characters.
func dropStyles(text string) string {
	var plain strings.Builder
	spans := codeSpan.FindAllStringSubmatch(text, -1)
	for i, prose := range codeSpan.Split(text, -1) {
		for _, emphasis := range emphases {
			prose = emphasis.ReplaceAllString(prose, "$1")
		}
		plain.WriteString(prose)
		if i < len(spans) {
			plain.WriteString(spans[i][1] + spans[i][2])
		}
	}
	return plain.String()
}
