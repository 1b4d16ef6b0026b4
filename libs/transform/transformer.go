package transform

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/google/cel-go/common/types"

	"bitflow.com/bitflow/libs/stream"
)

// Note is something that has happened to a sample, and that the user may not expect.
type Note struct {
	Kind NoteKind
	// Flag is empty if no single flag is the cause.
	Flag   Flag
	Detail string
}

// NoteKind is what a note is about.
type NoteKind int

// The kinds of notes.
const (
	// Missing is a series that an expression reads, and that the sample lacks.
	Missing NoteKind = iota
	// NameTaken is a series or a tag that was not renamed.
	NameTaken
	// Failed is an expression that has no result, although the sample has all that it reads.
	Failed
	// Emptied is a sample that is dropped, as none of its metrics is left.
	Emptied
	// TooLarge is a sample that is dropped, as it has grown past what a stream can carry.
	TooLarge
)

// Transformer applies rules to one sample at a time.
type Transformer struct {
	rules  *Rules
	plans  *plans
	edited editedTags

	// These are reused from sample to sample.
	out   stream.Sample
	notes []Note
	scope scope
	slots []float64
}

// NewTransformer returns a transformer that spends at most room() bytes on what it remembers of headers.
func NewTransformer(rules *Rules, room func() int64) *Transformer {
	return &Transformer{rules: rules, plans: newPlans(rules, room), scope: scope{tags: map[string]string{}}}
}

// Apply returns what becomes of a sample, which is nil if it is dropped. It does not change the sample.
// Both results are valid until the next call. Without expressions, it allocates only for a header or tags that are new.
func (t *Transformer) Apply(in *stream.Sample) (*stream.Sample, []Note) {
	p := t.plans.get(in.Header)
	t.notes = t.notes[:0]
	switch {
	case !t.evaluate(p, in):
		return nil, t.notes
	case p.tooLarge != nil:
		return nil, append(t.notes, Note{Kind: TooLarge, Detail: p.tooLarge.Error()})
	case p.out.Len() == 0 && in.Header.Len() > 0:
		t.notes = append(t.notes, Note{Kind: Emptied})
		return nil, t.notes
	}
	tags := t.resultingTags(in.Tags)
	if len(tags.String()) > stream.MaxTagsSize {
		return nil, append(t.notes, Note{Kind: TooLarge, Detail: fmt.Sprintf("the tags are longer than %d bytes", stream.MaxTagsSize)})
	}
	from, values := t.scope.values, slices.Grow(t.out.Values[:0], len(p.picks))[:len(p.picks)]
	for i, slot := range p.picks {
		values[i] = from[slot]
	}
	t.out = stream.Sample{Time: in.Time, Tags: tags, Header: p.out, Values: values}
	return &t.out, t.notes
}

// evaluate runs the expressions, and reports whether the sample is kept.
func (t *Transformer) evaluate(p *plan, in *stream.Sample) bool {
	s := &t.scope
	s.time, s.values = in.Time, in.Values
	if p.slots > len(in.Values) {
		t.slots = slices.Grow(t.slots[:0], p.slots)[:p.slots]
		copy(t.slots, in.Values)
		s.values = t.slots
	}
	followsTags := t.rules.readsTags || t.rules.computesTags
	if followsTags {
		clear(s.tags)
		maps.Insert(s.tags, in.Tags.All())
	}
	for i, r := range t.rules.list {
		t.notes = append(t.notes, p.notes[i]...)
		switch {
		case r.expression != nil:
			if !t.run(r, &p.bindings[i]) {
				return false
			}
		case t.rules.computesTags:
			t.notes = r.editTags(s.tags, t.notes)
		case followsTags:
			r.editTags(s.tags, nil) // Its notes come with the remembered result.
		}
	}
	return true
}

// run evaluates one rule for each of its rows, and reports whether the sample is kept.
func (t *Transformer) run(r *rule, b *binding) bool {
	s, noted := &t.scope, false
	s.enter(r.expression, b)
	for _, row := range b.rows {
		result, err := s.evaluate(row)
		if err != nil && !noted {
			t.notes, noted = append(t.notes, Note{Failed, r.Flag, fmt.Sprintf("%.200s", err)}), true
		}
		switch {
		case r.Name == set && result == nil:
			s.values[row.result] = math.NaN()
		case r.Name == set:
			s.values[row.result] = asNumber(result)
		case result == nil:
		case r.Name == setTag && asText(result) == "":
			delete(s.tags, r.key)
		case r.Name == setTag:
			s.tags[r.key] = asText(result)
		case result == types.True:
			return r.Name == keepIf
		}
	}
	return r.Name != keepIf
}

func (t *Transformer) resultingTags(in stream.Tags) stream.Tags {
	switch {
	case t.rules.computesTags:
		return stream.NewTags(t.scope.tags)
	case t.rules.editsTags:
		result := t.edited.get(t.rules, in)
		t.notes = append(t.notes, result.notes...)
		return result.tags
	default:
		return in
	}
}
