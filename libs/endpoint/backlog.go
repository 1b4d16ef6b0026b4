package endpoint

import (
	"bytes"
	"slices"
	"sort"
	"sync"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

const (
	chunkSize = 64 << 10
	// maxBacklog is how much is kept for the clients that are behind.
	maxBacklog = 4 << 20
	// minBacklogSamples raises that for a stream in which one sample, with its header, may be larger.
	minBacklogSamples = 3
)

// backlog is the recent part of a stream. It is encoded once, however many clients read it.
// Samples are numbered from 0.
type backlog struct {
	format stream.Format
	writer *stream.Writer // into the last chunk
	chunks []*chunk
	// head is the number of the next sample, and size the bytes of all before it.
	head, size uint64

	header *stream.Header
	// encodedHeader is for a client that starts in the middle. It is rarely needed, and may take megabytes.
	encodedHeader func() []byte
}

// chunk is whole samples, with the headers that stand between them.
type chunk struct {
	first, position uint64
	data            []byte
	ends            []uint32
	// headers starts with the one that is in force at the chunk's start.
	headers []headerChange
	// readers counts the pieces that are being written.
	readers int
}

type headerChange struct {
	// before is the index of the sample that it stands before, or -1 if it is in an earlier chunk.
	before  int
	encoded func() []byte
}

var spareChunks = sync.Pool{New: func() any { return new(chunk) }}

func newBacklog(format stream.Format) *backlog {
	b := &backlog{format: format}
	b.writer = stream.NewWriter(b, format)
	return b
}

// add appends a sample, and reports whether that has begun a new chunk.
func (b *backlog) add(s *stream.Sample) (grown bool, err error) {
	chunks := len(b.chunks)
	if err := b.writer.Write(s); err != nil {
		return false, err
	}
	if last := b.chunks[len(b.chunks)-1]; !s.Header.Equal(b.header) {
		header := s.Header
		b.encodedHeader = sync.OnceValue(func() []byte { return encodeHeader(header, b.format) })
		last.headers = append(last.headers, headerChange{len(last.ends) - 1, b.encodedHeader})
	}
	b.header = s.Header
	return len(b.chunks) > chunks, nil
}

// Write takes one sample from the writer, with the header that it may need.
func (b *backlog) Write(encoded []byte) (int, error) {
	var last *chunk
	if len(b.chunks) > 0 {
		last = b.chunks[len(b.chunks)-1]
	}
	// A chunk never grows, as clients write from it without the lock.
	if last == nil || len(encoded) > cap(last.data)-len(last.data) {
		last = spareChunks.Get().(*chunk)
		if size := max(chunkSize, len(encoded)); cap(last.data) < size || cap(last.data) > 2*size {
			last.data = make([]byte, 0, size)
		}
		*last = chunk{first: b.head, position: b.size, data: last.data[:0], ends: last.ends[:0], headers: []headerChange{{-1, b.encodedHeader}}}
		b.chunks = append(b.chunks, last)
	}
	last.data = append(last.data, encoded...)
	last.ends = append(last.ends, uint32(len(last.data)))
	b.head, b.size = b.head+1, b.size+uint64(len(encoded))
	return len(encoded), nil
}

// encodeHeader returns what a writer puts before the first of two equal samples.
func encodeHeader(header *stream.Header, format stream.Format) []byte {
	if format == stream.JSON || format == stream.Influx {
		return nil // Each line names its metrics.
	}
	var encoded bytes.Buffer
	writer, sample := stream.NewWriter(&encoded, format), &stream.Sample{Time: time.Unix(0, 0), Header: header, Values: make([]float64, header.Len())}
	_ = writer.Write(sample) // A sample with this header has been written before.
	first := encoded.Len()
	_ = writer.Write(sample)
	return bytes.Clone(encoded.Bytes()[:2*first-encoded.Len()])
}

// oldest returns the number of the first sample that is still there.
func (b *backlog) oldest() uint64 {
	if len(b.chunks) == 0 {
		return b.head
	}
	return b.chunks[0].first
}

// find returns where a sample is that is still there.
func (b *backlog) find(sample uint64) (c *chunk, index, offset int) {
	c = b.chunks[len(b.chunks)-1]
	if sample < c.first {
		c = b.chunks[sort.Search(len(b.chunks), func(i int) bool { return b.chunks[i].first > sample })-1]
	}
	index = int(sample - c.first)
	if index > 0 {
		offset = int(c.ends[index-1])
	}
	return c, index, offset
}

// bytesBefore returns the size of the stream up to a sample, or up to the oldest if that one is gone.
func (b *backlog) bytesBefore(sample uint64) uint64 {
	sample = max(sample, b.oldest())
	if sample >= b.head {
		return b.size
	}
	c, _, offset := b.find(sample)
	return c.position + uint64(offset)
}

// piece is samples that are written in one go.
type piece struct {
	data    []byte
	samples uint64
	// header is what has to stand before data. It is nil if data starts with a header.
	header func() []byte
	// continues is set if the client has that header from the piece before.
	continues bool
	chunk     *chunk
}

// read returns at least one sample. The piece has to be released.
func (b *backlog) read(from, limit uint64) piece {
	c, index, offset := b.find(from)
	p := piece{samples: min(limit, uint64(len(c.ends)-index)), chunk: c}
	p.data = c.data[offset:c.ends[index+int(p.samples)-1]]
	if change := c.headers[sort.Search(len(c.headers), func(i int) bool { return c.headers[i].before > index })-1]; change.before < index {
		p.header = change.encoded
	}
	c.readers++
	return p
}

func (p piece) release() { p.chunk.readers-- }

// overfull reports whether more than the limit would be left without the oldest chunk.
func (b *backlog) overfull() bool {
	if len(b.chunks) < 2 || b.size-b.chunks[1].position < maxBacklog {
		return false
	}
	rest := b.size - b.chunks[1].position
	return !slices.ContainsFunc(b.chunks, func(c *chunk) bool { return rest < minBacklogSamples*uint64(len(c.data)) })
}

// forgetOldest removes a chunk, which must not be the last.
func (b *backlog) forgetOldest() {
	if c := b.chunks[0]; c.readers == 0 && cap(c.data) <= maxBacklog {
		c.headers = nil
		spareChunks.Put(c)
	}
	b.chunks = slices.Delete(b.chunks, 0, 1)
}
