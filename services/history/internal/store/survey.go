package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	maxSeries = 100
	// maxHeaderCacheBytes is how much of decoded headers a read holds on to.
	maxHeaderCacheBytes = 16 << 20
	// nameOverhead is about what a name takes in a map, beside its text.
	nameOverhead = 48
)

// A header is what a read needs of the metrics of a block.
type header struct {
	// wanted has the names that the request selects, sorted, and columns their places.
	wanted  []string
	columns []int
}

// A foundStream has samples in the requested time.
type foundStream struct {
	key streamKey
	// tags has each key and then its value, by key.
	tags     []string
	segments []segment
}

type foundSeries struct {
	metric string
	stream *foundStream
}

func compareSeries(a, b foundSeries) int {
	if order := strings.Compare(a.metric, b.metric); order != 0 {
		return order
	}
	return slices.Compare(a.stream.tags, b.stream.tags)
}

// A survey finds out what a source has, without reading any values.
type survey struct {
	*session
	request *pb.ReadSamplesRequest
	within  span
	wanted  map[string]bool
	reader  blockReader

	headers     map[digest]*header
	headerBytes int

	// kept is the time of all the source's samples, and covered that of the blocks which the request selects.
	kept, covered span
	metrics       map[string]bool
	metricBytes   int
	count         int
	// series has the first that are selected, in order.
	series []foundSeries

	// Of the stream that is being walked:
	current  *foundStream
	selected bool
	seen     map[digest]bool
	names    []string
}

// noTime is the span that adds nothing to another.
var noTime = span{allTime.Last + 1, allTime.First - 1}

func (c *session) survey(ctx context.Context, segments []segment, request *pb.ReadSamplesRequest, within span) (*survey, error) {
	s := &survey{
		session: c, request: request, within: within, wanted: map[string]bool{}, reader: blockReader{backend: c.backend},
		headers: map[digest]*header{}, kept: noTime, covered: noTime, metrics: map[string]bool{}, seen: map[digest]bool{},
	}
	for _, name := range request.GetMetrics() {
		s.wanted[name] = true
	}
	source := sourceKey(request.GetNamespace(), request.GetSource())
	err := c.walk(ctx, cursorsOver(segments, source, past(source)), 0, func(id int64, e entry) error { return s.visit(ctx, id, e) })
	s.endStream()
	return s, err
}

func (s *survey) visit(ctx context.Context, id int64, e entry) error {
	if key := streamKey(e.key); s.current == nil || key != s.current.key {
		if !isTagsKey(e.key) {
			return nil // Its segment is being deleted.
		}
		s.endStream()
		tags, err := decodeTexts(e.value)
		s.current, s.selected = &foundStream{key: key, tags: tags}, hasTags(tagsOf(tags), s.request.GetTags())
		return err
	} else if isTagsKey(e.key) {
		return nil
	}
	b, err := decodeBlock(id, e)
	if err != nil {
		return err
	}
	s.kept = s.kept.with(b.span)
	if has, err := s.hasSampleWithin(&b); !has {
		return err
	}
	h, err := s.header(ctx, &b)
	if err != nil || !s.selected || len(h.wanted) == 0 {
		return err
	}
	s.covered = s.covered.with(b.span)
	if !lists(s.current.segments, id) {
		s.current.segments = append(s.current.segments, segment{ID: id})
	}
	switch {
	case len(s.seen) == 0:
		s.names = h.wanted
	case !s.seen[b.header] && len(s.names) < stream.MaxMetrics:
		s.names = union(s.names, h.wanted)
	}
	s.seen[b.header] = true
	return nil
}

func (s *survey) hasSampleWithin(b *block) (bool, error) {
	if b.First >= s.within.First || b.Last <= s.within.Last {
		return b.overlaps(s.within), nil
	}
	times, err := s.reader.readTimes(b)
	from, to := cut(times, s.within)
	return err == nil && from < to, err
}

// cut gives the part of sorted times that is within a span.
func cut(times []int64, within span) (from, to int) {
	from, _ = slices.BinarySearch(times, within.First)
	to, _ = slices.BinarySearch(times, within.Last+1)
	return from, to
}

func (s *survey) endStream() {
	s.count += len(s.names)
	for _, name := range s.names {
		series := foundSeries{name, s.current}
		at, _ := slices.BinarySearchFunc(s.series, series, compareSeries)
		if at == maxSeries {
			break
		}
		s.series = slices.Insert(s.series[:min(len(s.series), maxSeries-1)], at, series)
	}
	s.names = nil
	clear(s.seen)
}

// header also notes the names among the source's metrics.
func (s *survey) header(ctx context.Context, b *block) (*header, error) {
	if h := s.headers[b.header]; h != nil {
		return h, nil
	}
	h := new(header)
	packed, err := s.getOne(ctx, b.segment, headerKey(b.header))
	if err != nil || packed == nil {
		return h, err
	}
	names, err := decodeTexts(packed)
	if err != nil || len(names) != b.width {
		return h, cmp.Or(err, errDamaged)
	}
	if s.headerBytes > maxHeaderCacheBytes {
		clear(s.headers)
		s.headerBytes = 0
	}
	for column, name := range names {
		if len(s.wanted) == 0 || s.wanted[name] {
			h.columns = append(h.columns, column)
		}
		if !s.metrics[name] && s.metricBytes < stream.MaxHeaderSize {
			s.metrics[strings.Clone(name)] = true
			s.metricBytes += len(name) + nameOverhead
		}
		s.headerBytes += len(name) + nameOverhead
	}
	// Of a name that is there twice, the first column counts.
	slices.SortStableFunc(h.columns, func(a, b int) int { return strings.Compare(names[a], names[b]) })
	h.columns = slices.CompactFunc(h.columns, func(a, b int) bool { return names[a] == names[b] })
	for _, column := range h.columns {
		h.wanted = append(h.wanted, strings.Clone(names[column]))
	}
	s.headers[b.header] = h
	return h, nil
}

func (s *survey) metricNames() []string { return slices.Sorted(maps.Keys(s.metrics)) }
