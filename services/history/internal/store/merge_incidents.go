package store

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
)

// An incidentMerge copies the records that no other has superseded, in whichever segment.
type incidentMerge struct {
	*session
	inputs, all []segment
	out         *builder

	names  []digest
	filter []byte
	// index is written at the end, as it has another order.
	index []entry
}

func (c *session) mergeIncidents(ctx context.Context, inputs []segment, out *builder) error {
	// The inputs come first, so that they count even if they expire meanwhile.
	others := slices.DeleteFunc(c.readable(c.manifest.Load(), incidents), func(s segment) bool { return lists(inputs, s.ID) })
	m := incidentMerge{session: c, inputs: inputs, all: slices.Concat(inputs, others), out: out}
	out.Spans = map[byte]span{}
	var previous digest
	heads := []byte{headTable}
	err := c.walk(ctx, cursorsOver(inputs, heads, past(heads)), 0, func(_ int64, e entry) error {
		if name := digest(e.key[1:]); name != previous {
			previous, m.names = name, append(m.names, name)
		}
		if len(m.names) < lookUpSize {
			return nil
		}
		return m.copyLatest(ctx)
	})
	if err != nil {
		return err
	}
	if err := m.copyLatest(ctx); err != nil {
		return err
	}
	slices.SortFunc(m.index, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	for _, e := range m.index {
		if err := out.add(ctx, e); err != nil {
			return err
		}
	}
	return out.add(ctx, entry{[]byte{filterTable}, m.filter})
}

func lists(segments []segment, id int64) bool {
	return slices.ContainsFunc(segments, func(s segment) bool { return s.ID == id })
}

func (m *incidentMerge) copyLatest(ctx context.Context) error {
	heads, err := m.latest(ctx, m.all, m.names)
	if err != nil {
		return err
	}
	m.names = m.names[:0]
	heads = slices.DeleteFunc(heads, func(h *head) bool { return h == nil || !lists(m.inputs, h.segment) })
	for some := range slices.Chunk(heads, 8) { // A body may have megabytes.
		bodies, bodyErr := m.fetch(ctx, some, bodyTable)
		summaries, summaryErr := m.fetch(ctx, some, summaryTable)
		if err := errors.Join(bodyErr, summaryErr); err != nil {
			return err
		}
		for i, h := range some {
			if bodies[i] == nil || summaries[i] == nil {
				continue // Its segment is being deleted.
			}
			m.note(h)
			if err := m.out.add(ctx, entry{h.key(bodyTable), bodies[i]}, entry{h.key(summaryTable), summaries[i]}, h.entry()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *incidentMerge) note(h *head) {
	covered, has := m.out.Spans[h.class()]
	if !has {
		covered = noTime
	}
	m.out.Spans[h.class()] = covered.with(h.span)
	m.filter, m.index = append(m.filter, h.name[:4]...), append(m.index, h.indexEntry())
}

// settle takes open incidents out of the spans of sealed segments once they are superseded. An open one overlaps
// every later time, so each list would otherwise look through all old segments.
func (c *session) settle(ctx context.Context) error {
	const class = byte(len(longest) - 1)
	all := c.readable(c.manifest.Load(), incidents)
	for _, s := range all {
		if s.Spans[class].Last != allTime.Last {
			continue
		}
		var names []digest
		index := []byte{indexTable, class}
		err := c.walk(ctx, cursorsOver([]segment{s}, index, past(index)), 0, func(_ int64, e entry) error {
			names = append(names, digest(e.key[len(index)+8:]))
			return nil
		})
		if err != nil {
			return err
		}
		heads, err := c.latest(ctx, all, names)
		if err != nil {
			return err
		}
		covered := noTime
		for _, h := range heads {
			if h != nil && h.segment == s.ID {
				covered = covered.with(h.span)
			}
		}
		if covered.Last == allTime.Last {
			continue
		}
		err = c.change(ctx, func(m *manifest) error {
			if settled := m.find(s.ID); settled != nil {
				settled.Spans = maps.Clone(s.Spans)
				settled.Spans[class] = covered
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
