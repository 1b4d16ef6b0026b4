package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// The keys of a segment of samples. An entry sorts after those that it refers to, so that a write which is cut short leaves none dangling.
const (
	// headerTable + header: the names of the metrics.
	headerTable = 'a'
	// groupTable + block's number + index: the values of some neighbouring columns.
	groupTable = 'g'
	// blockTable + source + tags + first time + header + number: a block. With zeros after the tags: the tags themselves.
	blockTable = 's'

	sourceKeyBytes = 1 + 16
	streamKeyBytes = sourceKeyBytes + 16
	blockKeyBytes  = streamKeyBytes + 8 + 16 + 8
)

const (
	maxBlockRows   = 4096
	maxBlockValues = 1 << 20
	// groupValues is how many values have to be decompressed for any one of them.
	groupValues = 4096
	// maxInlineBytes is up to where a block holds its only group itself.
	maxInlineBytes = 2048
)

// A stream is the samples of one source that have the same tags.
type streamKey [streamKeyBytes]byte

func sourceKey(namespace, source string) []byte {
	name := nameOf(namespace, source)
	return append([]byte{blockTable}, name[:]...)
}

func (k streamKey) ofTags() []byte {
	return append(k[:], make([]byte, blockKeyBytes-streamKeyBytes)...)
}

func isTagsKey(key []byte) bool { return binary.BigEndian.Uint64(key[streamKeyBytes:]) == 0 }

func headerKey(header digest) []byte { return append([]byte{headerTable}, header[:]...) }

func groupKey(number int64, group int) []byte {
	return binary.BigEndian.AppendUint32(appendOrdered([]byte{groupTable}, number), uint32(group))
}

// A block is samples of one stream with one header, by time. They share their times.
type block struct {
	span
	segment int64
	stream  streamKey
	header  digest
	// number is unique in the segment.
	number int64
	// arrival decides between two values for the same time: the higher wins.
	arrival     int64
	rows, width int
	// plain is set in a log, whose groups are just the bits of the values, column after column.
	plain         bool
	times, inline []byte
}

func (b *block) groupWidth() int { return max(1, groupValues/b.rows) }

// A table is samples with one header, in any order.
type table struct {
	times []int64
	// rows has the values for each time.
	rows     [][]float64
	arrivals []int64
}

func (t *table) add(times []int64, values []float64, arrival int64) {
	t.times = append(t.times, times...)
	for row := range slices.Chunk(values, len(values)/len(times)) {
		t.rows, t.arrivals = append(t.rows, row), append(t.arrivals, arrival)
	}
}

// byTime gives the row that counts for each time: the one that arrived last.
func byTime(times, arrivals []int64) []int {
	order := make([]int, len(times))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		if times[a] != times[b] {
			return cmp.Compare(times[a], times[b])
		}
		return cmp.Or(cmp.Compare(arrivals[b], arrivals[a]), b-a)
	})
	return slices.CompactFunc(order, func(a, b int) bool { return times[a] == times[b] })
}

// encode cuts the table into blocks, which take their stream, header and form from the template.
func (t *table) encode(template block) (entries []entry) {
	width := len(t.rows[0])
	for order := range slices.Chunk(byTime(t.times, t.arrivals), max(1, min(maxBlockRows, maxBlockValues/width))) {
		b, times, rows := template, make([]int64, len(order)), make([][]float64, len(order))
		for i, row := range order {
			times[i], rows[i], b.arrival = t.times[row], t.rows[row], max(b.arrival, t.arrivals[row])
		}
		b.span, b.number, b.rows, b.width = span{times[0], times[len(times)-1]}, unique(), len(order), width
		b.times = pack(encodeTimes(times))
		for from := 0; from < width; from += b.groupWidth() {
			group := encodeGroup(rows, from, min(width, from+b.groupWidth()), b.plain)
			if width <= b.groupWidth() && len(group) <= maxInlineBytes {
				b.inline = group
			} else {
				entries = append(entries, entry{groupKey(b.number, from/b.groupWidth()), group})
			}
		}
		entries = append(entries, b.entry())
	}
	return entries
}

func encodeGroup(rows [][]float64, from, to int, plain bool) []byte {
	data := make([]byte, 0, 8*len(rows)*(to-from))
	if plain {
		for column := from; column < to; column++ {
			for _, row := range rows {
				data = binary.LittleEndian.AppendUint64(data, math.Float64bits(row[column]))
			}
		}
		return data
	}
	values := make([]float64, len(rows))
	var encoded []byte
	for column := from; column < to; column++ {
		for i, row := range rows {
			values[i] = row[column]
		}
		encoded = appendColumn(encoded[:0], values)
		data = appendChunk(data, encoded)
	}
	return pack(data)
}

func (b *block) entry() entry {
	key := append(make([]byte, 0, blockKeyBytes), b.stream[:]...)
	key = appendOrdered(append(appendOrdered(key, b.First), b.header[:]...), b.number)
	value := make([]byte, 1, 32+len(b.times)+len(b.inline))
	if b.plain {
		value[0] = 1
	}
	for _, n := range []int64{b.Last - b.First, b.arrival, int64(b.rows), int64(b.width)} {
		value = binary.AppendUvarint(value, uint64(n))
	}
	return entry{key, append(appendChunk(value, b.times), b.inline...)}
}

func decodeBlock(segment int64, e entry) (block, error) {
	rest, d := e.key[streamKeyBytes:], decoder{data: e.value}
	b := block{segment: segment, stream: streamKey(e.key), header: digest(rest[8:]), number: ordered(rest[24:])}
	b.First, b.plain = ordered(rest), d.unsigned() == 1
	b.Last, b.arrival = b.First+int64(d.unsigned()), int64(d.unsigned())
	b.rows, b.width = int(d.unsigned()), int(d.unsigned())
	b.times = d.chunk()
	b.inline = d.data
	if b.rows < 1 || b.rows > maxBlockRows || b.width < 1 || b.width > maxBlockValues/b.rows {
		return b, errDamaged
	}
	return b, d.err
}

// A blockReader reuses its buffers, so what it gives holds only until it is asked for the same again.
type blockReader struct {
	backend backend
	buffer  []byte
	times   []int64
	values  []float64
}

func (r *blockReader) unpack(packed []byte) ([]byte, error) {
	data, err := unpack(r.buffer, packed)
	if err == nil && packed[0] == compressed {
		r.buffer = data
	}
	return data, err
}

func (r *blockReader) readTimes(b *block) ([]int64, error) {
	data, err := r.unpack(b.times)
	if err != nil {
		return nil, err
	}
	r.times = slices.Grow(r.times[:0], b.rows)[:b.rows]
	return r.times, decodeTimes(r.times, b.First, data)
}

// readColumns takes the indexes of columns in rising order, and calls back with a position among them.
// It passes over those of a segment that is being deleted.
func (r *blockReader) readColumns(ctx context.Context, b *block, columns []int, visit func(i int, values []float64)) (err error) {
	width := b.groupWidth()
	groups := [][]byte{b.inline}
	if len(b.inline) == 0 {
		var keys [][]byte
		for i, column := range columns {
			if i == 0 || column/width != columns[i-1]/width {
				keys = append(keys, groupKey(b.number, column/width))
			}
		}
		if groups, err = r.backend.get(ctx, b.segment, keys); err != nil {
			return err
		}
	}
	r.values = slices.Grow(r.values[:0], b.rows)[:b.rows]
	i := 0
	for _, group := range groups {
		next, d := columns[i]/width*width, decoder{data: group}
		if group != nil && !b.plain {
			if d.data, err = r.unpack(group); err != nil {
				return err
			}
		}
		for end := next + width; i < len(columns) && columns[i] < end; i++ {
			switch {
			case group == nil:
				continue
			case b.plain:
				err = decodePlain(r.values, group, columns[i]%width)
			default:
				var data []byte
				for ; next <= columns[i]; next++ {
					data = d.chunk()
				}
				err = decodeColumn(r.values, data)
			}
			if err != nil {
				return err
			}
			visit(i, r.values)
		}
	}
	return nil
}

func decodePlain(values []float64, group []byte, column int) error {
	if len(group) < 8*len(values)*(column+1) {
		return errDamaged
	}
	group = group[8*len(values)*column:]
	for i := range values {
		values[i] = math.Float64frombits(binary.LittleEndian.Uint64(group[8*i:]))
	}
	return nil
}

func (w *write) addBatch(batch *pb.SampleBatch) {
	if len(batch.GetValues()) == 0 {
		return
	}
	names, tags := encodeTexts(batch.GetMetrics()), encodeTags(batch.GetTags())
	header, tagsDigest := digestOf(names), digestOf(tags)
	stream := streamKey(append(sourceKey(w.namespace, batch.GetSource()), tagsDigest[:]...))
	var t table
	t.add(batch.GetTimes(), batch.GetValues(), unique())
	w.add(samples, record{id: header, entries: []entry{{headerKey(header), unpacked(names)}}})
	w.add(samples, record{id: digestOf(stream[:]), entries: []entry{{stream.ofTags(), unpacked(tags)}}})
	w.add(samples, record{entries: t.encode(block{stream: stream, header: header, plain: true})})
}
