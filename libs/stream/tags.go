package stream

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"bitflow.com/bitflow/libs/stream/internal/table"
)

// Tags are the key=value pairs of a sample. They never change, and may be
// compared with == and used as a map key. The zero value has no pairs.
//
// The formats have no escapes, so what they cannot carry becomes an underscore:
// "=", space, comma, line breaks, bytes that are not UTF-8, an empty key, and a
// double quote at the start of a key.
type Tags struct {
	text string // as written to a stream, so that passing tags on costs nothing
}

// NewTags returns the tags that hold the given pairs.
func NewTags(pairs map[string]string) Tags {
	written := make(map[string]string, len(pairs))
	// In order, so that keys which differ only in unwritable characters collide the same way every time.
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		written[writableKey(key)] = writable(pairs[key])
	}
	return joinPairs(written)
}

// joinPairs takes pairs that are writable.
func joinPairs(pairs map[string]string) Tags {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		writePair(&text, key, pairs[key])
	}
	return Tags{text.String()}
}

// With returns t with key set to value.
func (t Tags) With(key, value string) Tags {
	key, value = writableKey(key), writable(value)
	var text strings.Builder
	text.Grow(len(t.text) + len(key) + len(value) + len(" ="))
	placed := false
	for k, v := range t.All() {
		if !placed && k >= key {
			writePair(&text, key, value)
			placed = true
		}
		if k != key {
			writePair(&text, k, v)
		}
	}
	if !placed {
		writePair(&text, key, value)
	}
	return Tags{text.String()}
}

// Get returns the value of a tag, and whether it is set.
func (t Tags) Get(key string) (value string, ok bool) {
	key = writableKey(key)
	for k, v := range t.All() {
		if k == key {
			return v, true
		}
	}
	return "", false
}

// All yields the pairs in the order of their keys.
func (t Tags) All() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for rest := t.text; rest != ""; {
			var pair string
			pair, rest, _ = strings.Cut(rest, " ")
			if key, value, _ := strings.Cut(pair, "="); !yield(key, value) {
				return
			}
		}
	}
}

// String returns the tags as a stream carries them: "a=1 b=2".
func (t Tags) String() string { return t.text }

// Equal reports whether both have the same pairs, as == does.
func (t Tags) Equal(other Tags) bool { return t == other }

func writePair(text *strings.Builder, key, value string) {
	if text.Len() > 0 {
		text.WriteByte(' ')
	}
	text.WriteString(key)
	text.WriteByte('=')
	text.WriteString(value)
}

var separatorsToUnderscores = strings.NewReplacer("=", "_", " ", "_", ",", "_", "\n", "_", "\r", "_")

func writable(s string) string {
	return separatorsToUnderscores.Replace(strings.ToValidUTF8(s, "_"))
}

func writableKey(key string) string {
	if key == "" || key[0] == '"' { // In CSV, a leading quote would read back as quoting.
		key = "_" + strings.TrimPrefix(key, `"`)
	}
	return writable(key)
}

// parseTags reads pairs in any order. Of a repeated key, the last value counts.
func parseTags(text string) (Tags, error) {
	if len(text) > MaxTagsSize {
		return Tags{}, errTagsTooLong
	}
	if !utf8.ValidString(text) {
		return Tags{}, fmt.Errorf("the tags %s are not UTF-8", table.Excerpt(text))
	}
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(text, " ") {
		key, value, ok := strings.Cut(pair, "=")
		switch {
		case ok:
			pairs[writableKey(key)] = writable(value)
		case pair != "":
			return Tags{}, fmt.Errorf("the tag %s is not key=value", table.Excerpt(pair))
		}
	}
	tags := joinPairs(pairs)
	if len(tags.text) > MaxTagsSize { // An empty key has become longer.
		return Tags{}, errTagsTooLong
	}
	return tags, nil
}

// tagCache spares a reader from parsing and allocating tags that it has seen before.
// Most streams repeat one set of tags, and a merged stream alternates between a few.
type tagCache struct {
	last Tags
	seen map[string]Tags
	size int
}

const (
	tagCacheSize     = 256 << 10
	tagCacheOverhead = 64 // roughly what a map entry costs beside its text
)

func (c *tagCache) parse(raw []byte) (Tags, error) {
	if string(raw) == c.last.text {
		return c.last, nil
	}
	tags, ok := c.seen[string(raw)]
	if !ok {
		text := string(raw)
		var err error
		if tags, err = parseTags(text); err != nil {
			return Tags{}, err
		}
		if c.seen == nil || c.size > tagCacheSize {
			c.seen, c.size = map[string]Tags{}, 0
		}
		c.seen[text] = tags
		c.size += len(text) + tagCacheOverhead
	}
	c.last = tags
	return tags, nil
}
