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
	// maxSortedPoints bounds the memory for samples out of order. Up to seriesAtOnce share it.
	maxSortedPoints = 4 * maxBlockRows * seriesAtOnce
	seriesAtOnce    = 25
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
		for some := range slices.Chunk(all, seriesAtOnce) {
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
		width := min(int(s.request.GetWidth()), maxStretches/len(s.series))
		sorters[i] = sorter{out: newThinner(shown, width), taken: shown, limit: maxSortedPoints / len(series)}
	}
	for left := shown; left != noTime; {
		if err := s.readPass(ctx, stream, series, sorters, left); err != nil {
			return false, err
		}
		left = noTime
		for i := range sorters {
			left = left.with(sorters[i].endPass(shown.Last))
		}
	}
	for i := range sorters {
		series[i].Trace = sorters[i].out.trace()
		thinned = thinned || sorters[i].out.thinned()
	}
	return thinned, nil
}

func (s *survey) readPass(ctx context.Context, stream *foundStream, series []*pb.StoredSeries, sorters []sorter, within span) error {
	var columns, owners []int
	var known *header
	cursors := cursorsOver(stream.segments, past(stream.key.ofTags()), appendOrdered(stream.key[:], within.Last+1))
	return s.walk(ctx, cursors, 0, func(segment int64, e entry) error {
		b, err := decodeBlock(segment, e)
		if err != nil || !slices.ContainsFunc(sorters, func(s sorter) bool { return b.overlaps(s.taken) }) {
			return err
		}
		h, err := s.header(ctx, &b)
		if err != nil {
			return err
		}
		if h != known {
			known = h
			columns, owners = h.locate(series)
		}
		times, err := s.reader.readTimes(&b)
		if err != nil || len(columns) == 0 {
			return err
		}
		return s.reader.readColumns(ctx, &b, columns, func(i int, values []float64) { sorters[owners[i]].add(times, values, b.arrival) })
	})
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
