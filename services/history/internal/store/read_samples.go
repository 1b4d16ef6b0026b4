package store

import (
	"context"
	"math"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// maxStretches bounds an answer: its series share that many.
	maxStretches = 200_000
	// maxOpenColumns bounds the memory for samples out of order, of which each segment can add a block to each series.
	maxOpenColumns = 256
)

// ReadSamples is that of the HistoryService.
func (s *Store) ReadSamples(ctx context.Context, request *pb.ReadSamplesRequest) (*pb.ReadSamplesResponse, error) {
	within, err := spanOf(request.GetSince(), request.GetUntil())
	switch {
	case err != nil:
		return nil, err
	case request.GetNamespace() == "" || request.GetSource() == "":
		return nil, status.Error(codes.InvalidArgument, "a namespace and a source are needed")
	case request.GetWidth() < 1:
		return nil, status.Error(codes.InvalidArgument, "width has to be at least 1")
	}
	if err := s.reads.Acquire(ctx, 1); err != nil {
		return nil, status.FromContextError(err).Err()
	}
	defer s.reads.Release(1)
	response := new(pb.ReadSamplesResponse)
	err = s.read(ctx, samples, []string{request.GetNamespace()}, func(c *session, segments []segment) error {
		found, err := c.survey(ctx, segments, request, within)
		if err == nil {
			response.History, err = found.history(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

func (s *survey) history(ctx context.Context) (*pb.SourceHistory, error) {
	history := &pb.SourceHistory{SeriesFound: int32(min(s.count, math.MaxInt32)), Metrics: s.metricNames()}
	if s.kept != noTime {
		history.First, history.Last = timestamppb.New(time.UnixMicro(s.kept.First)), timestamppb.New(time.UnixMicro(s.kept.Last))
	}
	byStream := map[*foundStream][]*pb.StoredSeries{}
	for _, found := range s.series {
		series := &pb.StoredSeries{Metric: found.metric, Tags: tagsOf(found.stream.tags)}
		history.Series, byStream[found.stream] = append(history.Series, series), append(byStream[found.stream], series)
	}
	for stream, all := range byStream {
		for some := range slices.Chunk(all, max(1, maxOpenColumns/len(stream.segments))) {
			thinned, err := s.readTraces(ctx, stream, some)
			if err != nil {
				return nil, err
			}
			history.Thinned = history.Thinned || thinned
		}
	}
	return history, nil
}

// readTraces fills in some series of one stream.
func (s *survey) readTraces(ctx context.Context, stream *foundStream, series []*pb.StoredSeries) (thinned bool, _ error) {
	shown := span{max(s.within.First, s.covered.First), min(s.within.Last, s.covered.Last)}
	sorters := make([]sorter, len(series))
	for i := range sorters {
		sorters[i].out = newThinner(shown, min(int(s.request.GetWidth()), maxStretches/len(s.series)))
	}
	var columns, owners []int
	var known *header
	cursors := cursorsOver(stream.segments, past(stream.key.ofTags()), appendOrdered(stream.key[:], shown.Last+1))
	err := s.walk(ctx, cursors, 0, func(segment int64, e entry) error {
		b, err := decodeBlock(segment, e)
		if err != nil || !b.overlaps(shown) {
			return err
		}
		h, err := s.header(ctx, &b)
		if h != known {
			known = h
			columns, owners = h.locate(series)
		}
		if err != nil || len(columns) == 0 {
			return err
		}
		times, err := s.reader.readTimes(&b)
		if err != nil {
			return err
		}
		from, to := cut(times, shown)
		return s.reader.readColumns(ctx, &b, columns, func(i int, values []float64) {
			sorters[owners[i]].add(b.First, times[from:to], values[from:to], b.arrival)
		})
	})
	for i := range sorters {
		sorters[i].release(math.MaxInt64)
		series[i].Trace = sorters[i].out.trace()
		thinned = thinned || sorters[i].out.thinned()
	}
	return thinned, err
}

// locate gives the columns of those series that the header has, in rising order, and whose each is.
func (h *header) locate(series []*pb.StoredSeries) (columns, owners []int) {
	for owner, s := range series {
		if i, found := slices.BinarySearch(h.wanted, s.GetMetric()); found {
			at, _ := slices.BinarySearch(columns, h.columns[i])
			columns, owners = slices.Insert(columns, at, h.columns[i]), slices.Insert(owners, at, owner)
		}
	}
	return columns, owners
}

// A sorter takes blocks in the order of their first times, and passes on one value for each time, in order.
type sorter struct {
	out             *thinner
	times, arrivals []int64
	values          []float64
	// mixed is set if the times do not rise.
	mixed bool
	// left is how many points the last release kept back.
	left int
}

func (s *sorter) add(first int64, times []int64, values []float64, arrival int64) {
	// Sorting for every one of many blocks that overlap would take quadratic time.
	if !s.mixed || len(s.times) > 2*s.left {
		s.release(first)
	}
	if len(times) == 0 {
		return
	}
	s.mixed = s.mixed || len(s.times) > 0 && times[0] <= s.times[len(s.times)-1]
	s.times, s.values = append(s.times, times...), append(s.values, values...)
	s.arrivals = slices.Grow(s.arrivals, len(times))
	for range times {
		s.arrivals = append(s.arrivals, arrival)
	}
}

// release passes on the points before a time.
func (s *sorter) release(before int64) {
	if s.mixed {
		order := byTime(s.times, s.arrivals)
		s.times, s.values, s.arrivals, s.mixed = pick(s.times, order), pick(s.values, order), pick(s.arrivals, order), false
	}
	count, _ := slices.BinarySearch(s.times, before)
	s.out.add(s.times[:count], s.values[:count])
	s.times, s.values, s.arrivals = without(s.times, count), without(s.values, count), without(s.arrivals, count)
	s.left = len(s.times)
}

// without drops the first elements, and keeps the buffer if none are left.
func without[T any](all []T, count int) []T {
	if count == len(all) {
		return all[:0]
	}
	return all[count:]
}

func pick[T any](all []T, order []int) []T {
	picked := make([]T, len(order))
	for i, at := range order {
		picked[i] = all[at]
	}
	return picked
}
