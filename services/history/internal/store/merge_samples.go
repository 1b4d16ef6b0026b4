package store

import (
	"context"
	"errors"

	"go.uber.org/zap"
)

// maxHeldValues bounds the memory of a merge. A time that it has not seen twice in one go stays twice, and is read once.
const maxHeldValues = 2 << 20

// A sampleMerge gathers the blocks of one stream after another, and writes them as few large ones.
type sampleMerge struct {
	*session
	out     *builder
	reader  blockReader
	headers map[digest]bool // those that are copied

	stream streamKey
	tables map[digest]*table
	held   int
}

func (c *session) mergeSamples(ctx context.Context, inputs []segment, out *builder) error {
	m := sampleMerge{session: c, out: out, reader: blockReader{backend: c.backend}, headers: map[digest]bool{}, tables: map[digest]*table{}}
	all := []byte{blockTable}
	err := c.walk(ctx, cursorsOver(inputs, all, past(all)), 0, func(segment int64, e entry) error {
		err := m.visit(ctx, segment, e)
		if errors.Is(err, errDamaged) { // It would otherwise hold up every later merge.
			c.store.config.Log.Error("Damaged samples are left out of the history", zap.Error(err))
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return m.flush(ctx)
}

func (m *sampleMerge) visit(ctx context.Context, segment int64, e entry) error {
	if stream := streamKey(e.key); stream != m.stream {
		if !isTagsKey(e.key) {
			return nil // Its segment is being deleted.
		}
		if err := m.flush(ctx); err != nil {
			return err
		}
		m.stream = stream
		return m.copyText(ctx, e)
	} else if isTagsKey(e.key) {
		return nil
	}
	b, err := decodeBlock(segment, e)
	if err != nil {
		return err
	}
	if !m.headers[b.header] {
		names, err := m.getOne(ctx, segment, headerKey(b.header))
		if err != nil || names == nil {
			return err
		}
		if err := m.copyText(ctx, entry{headerKey(b.header), names}); err != nil {
			return err
		}
		m.headers[b.header] = true
	}
	if err := m.gather(ctx, &b); err != nil || m.held < maxHeldValues {
		return err
	}
	return m.flush(ctx)
}

func (m *sampleMerge) copyText(ctx context.Context, e entry) error {
	text, err := unpack(nil, e.value)
	if err != nil {
		return err
	}
	return m.out.add(ctx, entry{e.key, pack(text)})
}

func (m *sampleMerge) gather(ctx context.Context, b *block) error {
	times, err := m.reader.readTimes(b)
	if err != nil {
		return err
	}
	columns, values := make([]int, b.width), make([]float64, b.rows*b.width)
	for i := range columns {
		columns[i] = i
	}
	found := 0
	err = m.reader.readColumns(ctx, b, columns, func(column int, read []float64) {
		for row, v := range read {
			values[row*b.width+column] = v
		}
		found++
	})
	if err != nil || found < b.width {
		return err
	}
	if m.tables[b.header] == nil {
		m.tables[b.header] = new(table)
	}
	m.tables[b.header].add(times, values, b.arrival)
	const rowOverhead = 6 // in the size of values
	m.held += b.rows * (b.width + rowOverhead)
	return nil
}

func (m *sampleMerge) flush(ctx context.Context) error {
	for header, t := range m.tables {
		if err := m.out.add(ctx, t.encode(block{stream: m.stream, header: header})...); err != nil {
			return err
		}
	}
	clear(m.tables)
	m.held = 0
	return nil
}
