package store

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestEmbedded(t *testing.T) {
	t.Parallel()
	suite(t, folder)
}

func TestASecondProcessWaitsForTheFolder(t *testing.T) {
	t.Parallel()
	p := folder(t)
	first := p.open(t, Config{})
	first.put(counting("source", 0, 5))
	second := p.open(t, Config{})
	refused(t, second.try(counting("source", 5, 5)), codes.Unavailable, "another process")
	check(t, first.close())
	await(t, "the folder", func() bool { return second.try(counting("source", 5, 5)) == nil })
	_, end := second.counted("source")
	same(t, "the end", end, 10)
}

func TestReadsSeeEverythingWhileSegmentsAreReplaced(t *testing.T) {
	t.Parallel()
	f := folder(t).running(t)
	for n := range 60 {
		_, err := f.Store.Store(t.Context(), step(0, n))
		check(t, err)
		f.hasSteps(0, n+1)
	}
}

func TestABadRequestIsRefusedAsAWhole(t *testing.T) {
	f, good := folder(t).open(t, Config{}), counting("source", 0, 1)
	for cause, record := range map[string]any{
		"batches[1]: it has no source": counting("", 0, 1),
		"1 values for 2 times":         &pb.SampleBatch{Source: "s", Metrics: []string{"a"}, Times: []int64{1, 2}, Values: []float64{1}},
		"a time outside":               &pb.SampleBatch{Source: "s", Metrics: []string{"a"}, Times: []int64{math.MinInt64}, Values: []float64{1}},
		"its tags have more":           &pb.SampleBatch{Source: "s", Tags: map[string]string{"k": strings.Repeat("v", stream.MaxTagsSize)}},
		"more than 1000000 metrics":    &pb.SampleBatch{Source: "s", Metrics: make([]string, stream.MaxMetrics+1)},
		"incidents[0]: it has no id":   incident("", 0, 0),
		"no start":                     &pb.Incident{Id: "a"},
		"its end":                      &pb.Incident{Id: "a", Start: at(0), End: &timestamppb.Timestamp{Nanos: -1}},
		"UTF-8":                        incident("\xff", 0, 0),
	} {
		refused(t, f.try(good, record), codes.InvalidArgument, cause)
	}
	ctx := t.Context()
	for cause, err := range map[string]error{
		"namespace":   errorOf(f.Store.Store(ctx, request("", good))),
		"limit":       errorOf(f.FindIncidents(ctx, new(pb.FindIncidentsRequest))),
		"page_token":  errorOf(f.FindIncidents(ctx, &pb.FindIncidentsRequest{Limit: 1, PageToken: "abcd"})),
		"after until": errorOf(f.FindIncidents(ctx, &pb.FindIncidentsRequest{Limit: 1, Since: at(2), Until: at(1)})),
		"an id":       errorOf(f.ReadIncident(ctx, &pb.ReadIncidentRequest{Namespace: "ns"})),
		"a source":    errorOf(f.ReadSamples(ctx, &pb.ReadSamplesRequest{Namespace: "ns", Width: 1})),
		"width":       errorOf(f.ReadSamples(ctx, &pb.ReadSamplesRequest{Namespace: "ns", Source: "s"})),
	} {
		refused(t, err, codes.InvalidArgument, cause)
	}
	f.put(&pb.SampleBatch{Source: "empty", Times: []int64{1}})
	same(t, "the description", f.describe(), new(pb.DescribeStoreResponse))
}

func errorOf[T any](_ T, err error) error { return err }

func TestAListPassesOverASegmentWhoseOpenIncidentsHaveEnded(t *testing.T) {
	f, ends, lasts := folder(t).open(t, Config{}), incident("ends", 0, time.Minute), incident("lasts", 0, time.Minute)
	ends.Open, lasts.Open = true, true
	for _, i := range []*pb.Incident{ends, lasts, {Id: "ends", Start: ends.Start, End: ends.End, Revision: 1}} {
		f.put(i)
		f.pass(2 * maxLogAge)
	}
	since := epoch.Add(day).UnixMicro()
	later := search{segments: f.session.manifest.Load().Segments, within: span{since, allTime.Last}}
	same(t, "the list, and the segments read", []any{ids(f.list(&pb.FindIncidentsRequest{Since: at(since)})), len(later.cursors(nil))}, []any{"lasts", 1})
}

func TestAPageOfLargeIncidentsEndsEarly(t *testing.T) {
	f := folder(t).open(t, Config{})
	for n := range 8 {
		i := incident(fmt.Sprint(n), time.Duration(n), 0)
		i.Start.Seconds, i.Tags = int64(-n), map[string]string{"k": strings.Repeat("v", 1<<20)}
		f.put(i)
	}
	page, err := f.FindIncidents(t.Context(), &pb.FindIncidentsRequest{Namespaces: []string{"ns"}, Limit: 100})
	check(t, err)
	same(t, "the first page, and all", []string{ids(page.GetIncidents()), ids(f.list(new(pb.FindIncidentsRequest)))}, []string{"0 1", "0 1 2 3 4 5 6 7"})
}

func TestEverChangingTagsTakeNoMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	const rounds, streams = 6, 10_000
	f := folder(t).open(t, Config{})
	var heap [rounds]int64
	for round := range rounds {
		var records []any
		for n := range streams {
			b := counting("source", n, 1)
			b.Tags = map[string]string{"request": fmt.Sprint(round, "-", n)}
			records = append(records, b)
		}
		f.put(records...)
		f.pass(2 * maxLogAge)
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heap[round] = int64(stats.HeapAlloc)
	}
	if each := (heap[rounds-1] - heap[1]) / ((rounds - 2) * streams); each >= int64(len(digest{})) {
		t.Errorf("each stream has left %d bytes: %d", each, heap)
	}
	same(t, "the series found", f.samples(&pb.ReadSamplesRequest{Width: 1}).GetSeriesFound(), int32(rounds*streams))
}

func TestSamplesInRandomOrderAreSortedInSeveralPasses(t *testing.T) {
	const rows = 2 * maxSortedPoints / seriesAtOnce
	f := folder(t).open(t, Config{})
	for seconds := range slices.Chunk(rand.Perm(rows), 1000) {
		b := &pb.SampleBatch{Source: "source", Metrics: names(seriesAtOnce)}
		for _, n := range seconds {
			b.Times, b.Values = append(b.Times, int64(n)*second), append(b.Values, slices.Repeat([]float64{float64(n)}, seriesAtOnce)...)
		}
		f.put(b)
	}
	var want []float64
	for n := 0.0; n < rows; n += 8 {
		want = append(want, n, n+7)
	}
	all := f.samples(&pb.ReadSamplesRequest{Width: rows / 8}).GetSeries()
	if len(all) != seriesAtOnce || slices.ContainsFunc(all, func(s *pb.StoredSeries) bool { return !slices.Equal(s.GetTrace().GetValues(), want) }) {
		t.Errorf("%d series, or some differ", len(all))
	}
}

func TestAReplayTakesNoSpaceOnceItIsMerged(t *testing.T) {
	f, batch := folder(t).open(t, Config{Retention: 8 * day}), noise(0, 5000, 10)
	f.put(batch)
	f.pass(2 * maxLogAge)
	once := f.Stats().Bytes
	f.put(batch, batch)
	f.pass(2 * day)
	if got := f.Stats().Bytes; got > once+once/10 {
		t.Errorf("it has grown from %d to %d bytes", once, got)
	}
	files, err := os.ReadDir(f.config.Dir)
	check(t, err)
	same(t, "the number of files", len(files), 2)
}

// A volume's bad sector, or a restore that was cut short, must not cost more than that file.
func TestADamagedFileCostsOnlyItsRecords(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty": func([]byte) []byte { return nil }, "cut short": func(data []byte) []byte { return data[:len(data)/2] },
		"zeros": func(data []byte) []byte { return make([]byte, len(data)) }, "overwritten": func(data []byte) []byte { clear(data[2048:]); return data },
	} {
		t.Run(name, func(t *testing.T) {
			f := folder(t).open(t, Config{Retention: 8 * day})
			for round := range 2 {
				f.put(noise(round*5000, 5000, 10))
				f.pass(2 * maxLogAge)
			}
			check(t, f.close())
			files, err := filepath.Glob(filepath.Join(f.config.Dir, "*.db"))
			check(t, err)
			data, err := os.ReadFile(files[0])
			check(t, err)
			check(t, os.WriteFile(files[0], damage(data), 0o600))
			f.start(f.config)
			for range 2 {
				first, end := f.counted("source")
				same(t, "the seconds", []int{first, end}, []int{5000, 10_000})
				f.pass(2 * day)
			}
		})
	}
}
