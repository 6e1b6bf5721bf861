package gcesim

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxPageSize = 500

type listJSON[Item any] struct {
	Kind          string `json:"kind,omitempty"`
	ID            string `json:"id,omitempty"`
	Items         []Item `json:"items,omitempty"`
	NextPageToken string `json:"nextPageToken,omitempty"`
	SelfLink      string `json:"selfLink,omitempty"`
}

// paginate returns the page that a call asks for, in order of key. A token holds the last key seen,
// so an item that leaves between pages does not hide another.
func paginate[Item any](c call, size int, items []Item, key func(Item) string) (page []Item, next string, _ *refusal) {
	if order := c.query.Get("orderBy"); order != "" && order != "name" {
		return nil, "", invalid("orderBy", order, "The simulator sorts only by name.")
	}
	if c.query.Has("maxResults") {
		asked, refused := wholeNumber(c, "maxResults", maxPageSize)
		if refused != nil {
			return nil, "", refused
		}
		if asked > 0 {
			size = min(size, asked)
		}
	}
	token := c.query.Get("pageToken")
	decoded, err := base64.RawURLEncoding.DecodeString(token)
	last, ofThisList := strings.CutPrefix(string(decoded), c.path+" ")
	if token != "" && (err != nil || !ofThisList) {
		return nil, "", invalid("pageToken", token, "Supplied pageToken is invalid.")
	}

	page = slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return key(item) <= last })
	slices.SortFunc(page, func(a, b Item) int { return strings.Compare(key(a), key(b)) })
	if len(page) <= size {
		return page, "", nil
	}
	return page[:size], base64.RawURLEncoding.EncodeToString([]byte(c.path + " " + key(page[size-1]))), nil
}

var equalityFilter = regexp.MustCompile(`^\(?\s*(\w+)\s*=\s*(?:"([^"*]+)"|([\w-]+))\s*\)?$`)

// parseFilter understands `field = "value"` for one field. It refuses any other filter, since
// ignoring it would give a wrong answer.
func parseFilter(c call, field string) (matches func(value string) bool, _ *refusal) {
	filter := c.query.Get("filter")
	if filter == "" {
		return func(string) bool { return true }, nil
	}
	parts := equalityFilter.FindStringSubmatch(filter)
	if parts == nil || parts[1] != field {
		return nil, invalidFilter(c)
	}
	return func(value string) bool { return value == parts[2]+parts[3] }, nil
}

func invalidFilter(c call) *refusal {
	return invalid("filter", c.query.Get("filter"), "Invalid list filter expression.")
}

func wholeNumber(c call, parameter string, most int) (int, *refusal) {
	text := c.query.Get(parameter)
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > most {
		return 0, invalid(parameter, text, "Must be an integer from 0 to "+strconv.Itoa(most)+".")
	}
	return n, nil
}
