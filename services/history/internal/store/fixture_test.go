package store

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	second = int64(1e6)
	day    = 24 * time.Hour
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// A place is an empty folder, or tables that do not exist yet.
type place struct {
	Dir      string
	Database Database
}

func (p place) config(c Config) Config {
	c.Dir = p.Dir
	if p.Dir == "" {
		c.Database = func(context.Context) (Database, error) { return p.Database, nil }
	}
	return c
}

// A fixture is a store whose time passes, and whose upkeep happens, only when the test says so.
type fixture struct {
	*Store
	t       testing.TB
	elapsed *atomic.Int64
}

func (p place) open(t testing.TB, config Config) *fixture {
	t.Helper()
	elapsed := new(atomic.Int64)
	config.Now = func() time.Time { return epoch.Add(time.Duration(elapsed.Load())) }
	f := &fixture{t: t, elapsed: elapsed}
	f.start(p.config(config))
	return f
}

func folder(t testing.TB) place { return place{Dir: t.TempDir()} }

func (f *fixture) start(config Config) {
	f.t.Helper()
	s, err := Open(config)
	check(f.t, err)
	f.Store = s
	f.t.Cleanup(func() { _ = s.close() })
}

func (f *fixture) restart() {
	f.t.Helper()
	check(f.t, f.close())
	f.start(f.config)
}

// pass lets time go by, and does what is then due.
func (f *fixture) pass(d time.Duration) {
	f.t.Helper()
	f.elapsed.Add(int64(d))
	check(f.t, f.use(f.t.Context(), func(c *session) error { return c.maintain(f.t.Context()) }))
}

// inEachForm runs checks on the log, and again once it is sealed.
func (f *fixture) inEachForm(checks func()) {
	f.t.Helper()
	checks()
	f.pass(2 * maxLogAge)
	if unsealed := f.session.manifest.Load().where(func(s segment) bool { return s.State != sealed }); len(unsealed) > 0 {
		f.t.Fatalf("these are not sealed: %+v", unsealed)
	}
	checks()
}

func request(namespace string, records ...any) *pb.StoreRequest {
	r := &pb.StoreRequest{Namespace: namespace, Records: new(pb.Records)}
	for _, record := range records {
		if batch, ok := record.(*pb.SampleBatch); ok {
			r.Records.Batches = append(r.Records.Batches, batch)
		} else {
			r.Records.Incidents = append(r.Records.Incidents, record.(*pb.Incident))
		}
	}
	return r
}

func (f *fixture) try(records ...any) error {
	_, err := f.Store.Store(f.t.Context(), request("ns", records...))
	return err
}

func (f *fixture) put(records ...any) {
	f.t.Helper()
	check(f.t, f.try(records...))
}

// samples fills in the namespace, the source and a width that thins nothing.
func (f *fixture) samples(r *pb.ReadSamplesRequest) *pb.SourceHistory {
	f.t.Helper()
	r.Namespace = "ns"
	if r.Source == "" {
		r.Source = "source"
	}
	if r.Width == 0 {
		r.Width = math.MaxInt32
	}
	response, err := f.ReadSamples(f.t.Context(), r)
	check(f.t, err)
	return response.GetHistory()
}

// list follows the pages.
func (f *fixture) list(r *pb.FindIncidentsRequest) (all []*pb.Incident) {
	f.t.Helper()
	if r.Namespaces == nil {
		r.Namespaces = []string{"ns"}
	}
	if r.Limit == 0 {
		r.Limit = 1000
	}
	for {
		page, err := f.FindIncidents(f.t.Context(), r)
		check(f.t, err)
		if count := len(page.GetIncidents()); count > int(r.Limit) || count == 0 && r.PageToken != "" {
			f.t.Fatalf("a page has %d incidents, with a limit of %d", count, r.Limit)
		}
		all, r.PageToken = append(all, page.GetIncidents()...), page.GetNextPageToken()
		if r.PageToken == "" {
			return all
		}
	}
}

func (f *fixture) describe() *pb.DescribeStoreResponse {
	f.t.Helper()
	response, err := f.DescribeStore(f.t.Context(), new(pb.DescribeStoreRequest))
	check(f.t, err)
	return response
}

func ids(incidents []*pb.Incident) string {
	var all []string
	for _, i := range incidents {
		all = append(all, i.GetId())
	}
	return strings.Join(all, " ")
}

func at(micros int64) *timestamppb.Timestamp { return timestamppb.New(time.UnixMicro(micros)) }

func incident(id string, start, end time.Duration) *pb.Incident {
	return &pb.Incident{Id: id, Source: "source", Start: timestamppb.New(epoch.Add(start)), End: timestamppb.New(epoch.Add(end))}
}

// counting has a sample each second, whose value is that second.
func counting(source string, first, count int) *pb.SampleBatch {
	b := &pb.SampleBatch{Source: source, Metrics: []string{"n"}}
	for n := first; n < first+count; n++ {
		b.Times, b.Values = append(b.Times, int64(n)*second), append(b.Values, float64(n))
	}
	return b
}

// noise is like counting, with more metrics, which cannot be compressed.
func noise(first, count, width int) *pb.SampleBatch {
	b := &pb.SampleBatch{Source: "source", Metrics: append([]string{"n"}, names(width-1)...)}
	for n := first; n < first+count; n++ {
		b.Times, b.Values = append(b.Times, int64(n)*second), append(b.Values, float64(n))
		for range width - 1 {
			b.Values = append(b.Values, rand.NormFloat64())
		}
	}
	return b
}

func names(count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprintf("m%06d", i))
	}
	return all
}

// counted gives the seconds that are kept of a source, which have to follow each other.
func (f *fixture) counted(source string) (first, end int) {
	f.t.Helper()
	series := f.samples(&pb.ReadSamplesRequest{Source: source, Metrics: []string{"n"}}).GetSeries()
	if len(series) == 0 {
		return 0, 0
	}
	trace := series[0].GetTrace()
	first = int(trace.GetValues()[0])
	for i, v := range trace.GetValues() {
		if v != float64(first+i) || trace.GetTimes()[i] != 1000*v {
			f.t.Fatalf("point %d of %s is %v at %v ms, want %d", i, source, v, trace.GetTimes()[i], first+i)
		}
	}
	return first, first + len(trace.GetValues())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t testing.TB, what string, got, want any) {
	t.Helper()
	bits := cmp.Comparer(func(a, b float64) bool {
		return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
	})
	if diff := cmp.Diff(want, got, protocmp.Transform(), bits); diff != "" {
		t.Fatalf("%s (-want +got):\n%.3000s", what, diff)
	}
}

func refused(t testing.TB, err error, code codes.Code, cause string) {
	t.Helper()
	if status.Code(err) != code || !strings.Contains(status.Convert(err).Message(), cause) {
		t.Errorf("got %v, want %v with %q", err, code, cause)
	}
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}
