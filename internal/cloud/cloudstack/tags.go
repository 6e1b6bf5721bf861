package cloudstack

import (
	"cmp"
	"slices"
	"strings"
)

// A tagSet is sorted and has no repeats, since CloudStack keeps no order.
type tagSet []string

// tagsOf reads tags, each of which may be a list with commas.
func tagsOf(lists ...string) tagSet {
	var tags tagSet
	for tag := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if tag = strings.TrimSpace(tag); tag != "" {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

func checkTags(flag string, given []string) error {
	for _, tag := range given {
		if err := checkName("a tag in "+flag, tag); err != nil {
			return err
		}
	}
	return nil
}

func (t tagSet) with(more tagSet) tagSet { return tagsOf(slices.Concat(t, more)...) }

func (t tagSet) without(others tagSet) tagSet {
	return tagsOf(slices.DeleteFunc(slices.Clone(t), func(tag string) bool { return slices.Contains(others, tag) })...)
}

func (t tagSet) String() string { return cmp.Or(strings.Join(t, ", "), "(none)") }

func (t tagSet) param() string { return strings.Join(t, ",") }

func (t tagSet) labels() map[string]string {
	labels := map[string]string{}
	for _, tag := range t {
		labels[tag] = ""
	}
	return labels
}
