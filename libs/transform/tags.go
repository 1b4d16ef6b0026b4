package transform

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"bitflow.com/bitflow/libs/stream"
)

// keyFilter is what --only-tag and --ignore-tag say. The zero value keeps every tag.
type keyFilter struct{ only, ignore []*regexp.Regexp }

func addPattern(list *[]*regexp.Regexp, text string) error {
	if err := checkRegex(text); err != nil {
		return err
	}
	pattern, err := regexp.Compile("^(?:" + text + ")$")
	*list = append(*list, pattern)
	return err
}

func (f keyFilter) keeps(key string) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(key) }
	return (len(f.only) == 0 || slices.ContainsFunc(f.only, matches)) && !slices.ContainsFunc(f.ignore, matches)
}

// editTags applies a rule that needs nothing but the tags, and ignores any other.
func (r *rule) editTags(tags map[string]string, notes []Note) []Note {
	switch r.Name {
	case onlyTag, ignoreTag:
		maps.DeleteFunc(tags, func(key, _ string) bool { return !r.keys.keeps(key) })
	case fixedTag:
		tags[r.key] = r.other
	case renameTag:
		value, present := tags[r.key]
		if !present || r.key == r.other {
			break
		}
		if _, taken := tags[r.other]; taken {
			return append(notes, Note{NameTaken, r.Flag, fmt.Sprintf("the tag %s keeps its key, as the sample has %s already", r.key, r.other)})
		}
		delete(tags, r.key)
		tags[r.other] = value
	}
	return notes
}

// editedTags remembers what becomes of each stream's tags, for rules that compute none.
type editedTags struct {
	results map[stream.Tags]tagResult
	size    int
}

type tagResult struct {
	tags  stream.Tags
	notes []Note
}

const (
	// maxEditedTags holds the tags of some 30,000 streams.
	maxEditedTags = 8 << 20
	tagsOverhead  = 96
)

func (e *editedTags) get(rules *Rules, tags stream.Tags) tagResult {
	result, ok := e.results[tags]
	if ok {
		return result
	}
	pairs := maps.Collect(tags.All())
	for _, r := range rules.list {
		result.notes = r.editTags(pairs, result.notes)
	}
	result.tags = stream.NewTags(pairs)
	if e.results == nil || e.size > maxEditedTags {
		e.results, e.size = map[stream.Tags]tagResult{}, 0
	}
	e.results[tags] = result
	e.size += len(tags.String()) + len(result.tags.String()) + tagsOverhead
	return result
}
