package store

import (
	"bytes"
	"container/heap"
	"context"
	"slices"
)

// A cursor reads a range of keys of one segment, a page at a time.
type cursor struct {
	segment  int64
	from, to []byte
	page     []entry
	more     bool
}

func cursorsOver(segments []segment, from, to []byte) (cursors []*cursor) {
	for _, s := range segments {
		cursors = append(cursors, &cursor{segment: s.ID, from: from, to: to})
	}
	return cursors
}

// A merger is a heap of cursors, by their next keys less a prefix.
type merger struct {
	cursors []*cursor
	prefix  int
}

func (m *merger) Len() int      { return len(m.cursors) }
func (m *merger) Swap(i, j int) { m.cursors[i], m.cursors[j] = m.cursors[j], m.cursors[i] }
func (m *merger) Push(c any)    { m.cursors = append(m.cursors, c.(*cursor)) }

func (m *merger) Less(i, j int) bool {
	return bytes.Compare(m.cursors[i].page[0].key[m.prefix:], m.cursors[j].page[0].key[m.prefix:]) < 0
}

func (m *merger) Pop() any {
	m.cursors = m.cursors[:len(m.cursors)-1]
	return nil
}

// walk visits the entries of all cursors in the order of their keys, of which it ignores the first bytes. It ends at an error.
func (c *session) walk(ctx context.Context, cursors []*cursor, prefix int, visit func(segment int64, e entry) error) error {
	pageBytes := min(256<<10, max(8<<10, 4<<20/max(1, len(cursors))))
	turn := func(at *cursor) (err error) {
		if err := ctx.Err(); err != nil {
			return err
		}
		at.page, at.more, err = c.backend.scan(ctx, at.segment, at.from, at.to, pageBytes)
		if at.more {
			at.from = past(at.page[len(at.page)-1].key)
		}
		return err
	}
	for _, at := range cursors {
		if err := turn(at); err != nil {
			return err
		}
	}
	m := &merger{slices.DeleteFunc(cursors, func(at *cursor) bool { return len(at.page) == 0 }), prefix}
	for heap.Init(m); m.Len() > 0; {
		at := m.cursors[0]
		if err := visit(at.segment, at.page[0]); err != nil {
			return err
		}
		if at.page = at.page[1:]; len(at.page) == 0 && at.more {
			if err := turn(at); err != nil {
				return err
			}
		}
		if len(at.page) == 0 {
			heap.Pop(m)
		} else {
			heap.Fix(m, 0)
		}
	}
	return nil
}

// getOne gives nil if the key is missing.
func (c *session) getOne(ctx context.Context, segment int64, key []byte) ([]byte, error) {
	values, err := c.backend.get(ctx, segment, [][]byte{key})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}
