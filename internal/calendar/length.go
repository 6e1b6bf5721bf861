package calendar

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

const lengthTerm = `(\d+(?:\.\d+)?|\.\d+) ?([a-z]+)`

var (
	lengthTerms = regexp.MustCompile(lengthTerm)
	lengthShape = regexp.MustCompile(`^` + lengthTerm + `(?:,? ?(?:and )?` + lengthTerm + `)*$`)
	unitMissing = regexp.MustCompile(`^(?:` + lengthTerm + ` ?)*[\d.]+$`)

	// unitSeconds leaves out months and years, which have no fixed length.
	unitSeconds = index(map[int]string{
		1:         "s sec secs second seconds",
		60:        "m min mins minute minutes",
		3600:      "h hr hrs hour hours",
		86400:     "d day days",
		7 * 86400: "w wk wks week weeks",
	})
)

// Length reads a length of time of a second or more, such as "90m", "1h30m", "1.5h" or "2 hours". A day is 24 hours.
func Length(text string) (time.Duration, error) {
	refuse := func(cause string) (time.Duration, error) {
		return 0, fmt.Errorf("%q %s: write a length like 45s, 90m, 1h30m, 3d or 2w", text, cause)
	}
	tidy := tidy(text)
	if unitMissing.MatchString(tidy) {
		return refuse("needs a unit")
	}
	if !lengthShape.MatchString(tidy) {
		return refuse("is not a length of time")
	}
	var total time.Duration
	for _, m := range lengthTerms.FindAllStringSubmatch(tidy, -1) {
		unit := time.Duration(unitSeconds[m[2]])
		if unit == 0 {
			return refuse(fmt.Sprintf("has the unknown unit %q", m[2]))
		}
		count, err := time.ParseDuration(m[1] + "s")
		if err != nil || count > (math.MaxInt64-total)/unit {
			return refuse("is too long")
		}
		total += count * unit
	}
	if total < time.Second {
		return refuse("is less than a second")
	}
	return total, nil
}

// isLength reports whether tidy text is meant as a length, as "2h" is and "2am" and "9 jan" are not.
func isLength(text string) bool {
	m := lengthShape.FindStringSubmatch(text)
	return m != nil && unitSeconds[m[2]] != 0
}

func tidy(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(text)), " ")
}
