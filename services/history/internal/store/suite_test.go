package store

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// suite holds for every backend.
func suite(t *testing.T, newPlace func(testing.TB) place) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, place)
	}{
		{"odd names, values and times come back as they were", oddSamples},
		{"samples in any order, and sent again, are read once", samplesAgainstAModel},
		{"a read selects by metric, tags and time", selection},
		{"the widest header and the largest tags fit", largeSamples},
		{"a long range is thinned, with its extremes and gaps", thinning},
		{"a list has no traces, and an incident has them", wholeIncident},
		{"the highest revision is listed in every range that it overlaps", incidentsAgainstAModel},
		{"retention counts from the last arrival", retention},
		{"the size limit costs the oldest samples first", sizeLimit},
		{"a killed process loses nothing that it acknowledged", killed},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, newPlace(t)) })
	}
}

const oddText = "'); DROP TABLE x; -- \\\"?`%_\x00\n😀"

func oddSamples(t *testing.T, p place) {
	f := p.open(t, Config{})
	odd := []float64{math.Inf(-1), math.Inf(1), math.Copysign(0, -1), math.MaxFloat64, math.SmallestNonzeroFloat64, 0.1, math.NaN(), 1}
	tags := map[string]string{oddText: oddText, "": ""}
	batch, want := &pb.SampleBatch{Source: oddText, Tags: tags, Metrics: []string{oddText}, Values: odd}, &pb.Trace{Values: odd}
	for i := range odd {
		batch.Times, want.Times = append(batch.Times, int64(i-3)*250), append(want.Times, float64(i-3)/4)
	}
	f.put(batch, &pb.SampleBatch{Source: "old", Metrics: []string{"a", "a"}, Times: []int64{allTime.Last, allTime.First}, Values: []float64{1, 2, 3, 4}})
	f.inEachForm(func() {
		same(t, "the history", f.samples(&pb.ReadSamplesRequest{Source: oddText, Tags: tags}), &pb.SourceHistory{
			Series: []*pb.StoredSeries{{Metric: oddText, Tags: tags, Trace: want}}, SeriesFound: 1, Metrics: []string{oddText}, First: at(-750), Last: at(1000),
		})
		old := f.samples(&pb.ReadSamplesRequest{Source: "old"})
		same(t, "the ends of time", []any{old.GetFirst(), old.GetLast(), old.GetSeries()[0].GetTrace().GetValues()}, []any{at(allTime.First), at(allTime.Last), []float64{3, 1}})
	})
}

func samplesAgainstAModel(t *testing.T, p place) {
	f, random := p.open(t, Config{}), rand.New(rand.NewPCG(1, 2))
	model := map[string]map[float64]float64{}
	headers := [][]string{{"a", "b"}, {"b", "a"}, {"b", "c", "d"}}
	for round := range 40 {
		b := &pb.SampleBatch{Source: "source", Tags: map[string]string{"host": fmt.Sprint(random.IntN(2))}, Metrics: headers[random.IntN(len(headers))]}
		first := random.IntN(6000)
		for _, n := range random.Perm([]int{1, 20, 5000}[random.IntN(3)]) {
			b.Times = append(b.Times, int64(first+n)*second)
			for _, metric := range b.Metrics {
				value, series := float64((first+n)*int(metric[0]))/7, metric+b.Tags["host"]
				if model[series] == nil {
					model[series] = map[float64]float64{}
				}
				b.Values, model[series][float64(first+n)*1000] = append(b.Values, value), value
			}
		}
		f.put(b)
		if round%3 == 0 {
			f.pass(2 * maxLogAge)
		}
		if round == 20 {
			f.restart()
		}
		if round%10 == 9 {
			got := map[string]map[float64]float64{}
			for _, series := range f.samples(new(pb.ReadSamplesRequest)).GetSeries() {
				points, times := map[float64]float64{}, series.GetTrace().GetTimes()
				for i, v := range series.GetTrace().GetValues() {
					if i > 0 && times[i] <= times[i-1] {
						t.Fatalf("%v follows %v", times[i], times[i-1])
					} else if !math.IsNaN(v) {
						points[times[i]] = v
					}
				}
				got[series.GetMetric()+series.GetTags()["host"]] = points
			}
			if !maps.EqualFunc(got, model, maps.Equal) {
				same(t, "the points", got, model)
			}
		}
	}
	if count := len(f.session.manifest.Load().Segments); count > 7 {
		t.Errorf("14 logs have become %d segments", count)
	}

	for _, value := range []float64{1, 2} {
		f.put(&pb.SampleBatch{Source: "corrected", Metrics: []string{"a"}, Times: []int64{5}, Values: []float64{value}})
	}
	f.inEachForm(func() {
		same(t, "two values for one time", f.samples(&pb.ReadSamplesRequest{Source: "corrected"}).GetSeries()[0].GetTrace().GetValues(), []float64{2})
	})
}

func selection(t *testing.T, p place) {
	f := p.open(t, Config{})
	var records []any
	for host := range 60 {
		records = append(records, &pb.SampleBatch{
			Source: "source", Tags: map[string]string{"host": fmt.Sprint("db-", host)}, Metrics: []string{"mem", "cpu"},
			Times: []int64{10, 20, 30}, Values: []float64{1, 2, 3, 4, 5, 6},
		})
	}
	f.put(append(records, &pb.SampleBatch{Source: "source", Metrics: []string{"late"}, Times: []int64{99}, Values: []float64{1}})...)
	_, err := f.Store.Store(t.Context(), request("other", counting("source", 0, 5)))
	check(t, err)
	f.inEachForm(func() {
		all := f.samples(&pb.ReadSamplesRequest{Until: at(98)})
		var order []string
		for _, s := range all.GetSeries() {
			order = append(order, s.GetMetric()+" "+s.GetTags()["host"])
		}
		same(t, "the first hundred", []any{all.GetSeriesFound(), len(order), slices.IsSorted(order), order[99]}, []any{int32(120), 100, true, "mem db-44"})

		host, kept := map[string]string{"host": "db-1"}, &pb.SourceHistory{First: at(10), Last: at(99)}
		same(t, "between two samples", f.samples(&pb.ReadSamplesRequest{Since: at(11), Until: at(19)}), kept)
		kept.Metrics, kept.SeriesFound = []string{"cpu", "mem"}, 1
		kept.Series = []*pb.StoredSeries{{Metric: "cpu", Tags: host, Trace: &pb.Trace{Times: []float64{0.02, 0.03}, Values: []float64{4, 6}}}}
		same(t, "one series", f.samples(&pb.ReadSamplesRequest{Since: at(20), Until: at(30), Metrics: []string{"cpu", "absent"}, Tags: host}), kept)
		same(t, "an unknown source", f.samples(&pb.ReadSamplesRequest{Source: "unknown"}), new(pb.SourceHistory))
		same(t, "the description", f.describe(), &pb.DescribeStoreResponse{Namespaces: []string{"ns", "other"}})
	})
}

func largeSamples(t *testing.T, p place) {
	f, wide := p.open(t, Config{}), noise(0, 3, 100_000)
	letters := make([]byte, stream.MaxTagsSize-2)
	for i := range letters {
		letters[i] = byte('a' + rand.IntN(26))
	}
	wide.Tags = map[string]string{"k": string(letters)}
	f.put(wide)
	f.inEachForm(func() {
		got := f.samples(&pb.ReadSamplesRequest{Metrics: []string{"m099998", "m004096"}})
		same(t, "the number of metrics", len(got.GetMetrics()), 100_000)
		for i, column := range []int{4097, 99_999} {
			same(t, "a series", got.GetSeries()[i], &pb.StoredSeries{Metric: wide.Metrics[column], Tags: wide.Tags, Trace: &pb.Trace{
				Times: []float64{0, 1000, 2000}, Values: []float64{wide.Values[column], wide.Values[column+100_000], wide.Values[column+200_000]},
			}})
		}
	})
}

func thinning(t *testing.T, p place) {
	f, before, after := p.open(t, Config{}), counting("source", 0, 9000), counting("source", 9005, 10_995)
	before.Values[1234], after.Values[4000] = 1e9, -1e9
	f.put(after, before, before)
	f.inEachForm(func() {
		got := f.samples(&pb.ReadSamplesRequest{Width: 2})
		same(t, "the trace", []any{got.GetThinned(), got.GetSeries()[0].GetTrace()}, []any{true, &pb.Trace{
			Times: []float64{0, 1234e3, 9002e3, 13005e3, 19999e3}, Values: []float64{0, 1e9, math.NaN(), -1e9, 19999},
		}})
	})
}

func detailed(id string) *pb.Incident {
	i := incident(id, 0, time.Minute)
	i.Namespace, i.Step, i.Score, i.SeriesCount, i.Revision, i.Tags, i.Metrics = "ns", "detect", 7, 25, 3, map[string]string{oddText: oddText}, names(5)
	i.Silencers = []*pb.Silencer{{Args: []string{"--min-change", "a=8"}, Effect: "It hides little."}}
	for n, name := range i.Metrics {
		trace := &pb.Trace{}
		for point := range 500 {
			v := math.Sqrt(float64(point*5 + n))
			trace.Times, trace.Values = append(trace.Times, float64(point)), append(trace.Values, v)
			trace.Lows, trace.Highs = append(trace.Lows, math.NaN()), append(trace.Highs, 2*v)
		}
		i.Series = append(i.Series, &pb.IncidentSeries{Name: name, Value: 3, Low: 1, High: 2, Description: "It is high.", Trace: trace})
	}
	return i
}

func wholeIncident(t *testing.T, p place) {
	f, whole := p.open(t, Config{}), detailed(oddText)
	sent, listed := proto.CloneOf(whole), proto.CloneOf(whole)
	sent.Namespace, listed.Series = "forged", listed.Series[:3]
	for _, series := range listed.Series {
		series.Trace = nil
	}
	f.put(sent)
	f.inEachForm(func() {
		read, err := f.ReadIncident(t.Context(), &pb.ReadIncidentRequest{Namespace: "ns", Id: oddText})
		check(t, err)
		same(t, "the incident", read.GetIncident(), whole)
		same(t, "the list", f.list(&pb.FindIncidentsRequest{Tags: whole.Tags}), []*pb.Incident{listed})
		same(t, "the list of no namespace", ids(f.list(&pb.FindIncidentsRequest{Namespaces: []string{}})), "")
		_, err = f.ReadIncident(t.Context(), &pb.ReadIncidentRequest{Namespace: "forged", Id: oddText})
		refused(t, err, codes.NotFound, "no incident")
	})
}

// Revisions come in any order, and differ in everything, even in their start.
func incidentsAgainstAModel(t *testing.T, p place) {
	f, random, model := p.open(t, Config{}), rand.New(rand.NewPCG(3, 4)), map[string]*pb.Incident{}
	hours := func(below int) time.Duration { return time.Duration(random.IntN(below)) * time.Hour }
	for round := range 16 {
		namespace := []string{"ns", "other"}[random.IntN(2)]
		var records []any
		for range 60 {
			start := hours(500)
			i := incident(fmt.Sprint(random.IntN(200)), start, start+hours([]int{2, 20, 300}[random.IntN(3)]))
			i.Namespace, i.Open, i.Revision = namespace, random.IntN(10) == 0, random.Int64()
			i.Source, i.Tags = fmt.Sprint("source", random.IntN(2)), map[string]string{"host": fmt.Sprint(random.IntN(2))}
			if known := model[namespace+i.Id]; known == nil || known.Revision < i.Revision {
				model[namespace+i.Id] = i
			}
			records = append(records, i)
		}
		for range 2 {
			_, err := f.Store.Store(t.Context(), request(namespace, records...))
			check(t, err)
			f.pass(hours(3))
		}
		since := epoch.Add(hours(600))
		query := &pb.FindIncidentsRequest{
			Namespaces: []string{"ns", "other"}[:1+round%2], Limit: []int32{7, 150}[random.IntN(2)], Source: []string{"", "source1"}[round/2%2],
			Since: timestamppb.New(since), Until: timestamppb.New(since.Add(hours(50))),
		}
		switch round % 3 {
		case 0:
			query.Since, query.Until = nil, nil
		case 1:
			query.Tags = map[string]string{"host": "1"}
		}
		want := slices.DeleteFunc(slices.Collect(maps.Values(model)), func(i *pb.Incident) bool {
			return !slices.Contains(query.Namespaces, i.Namespace) || query.Source != "" && i.Source != query.Source || query.Tags != nil && i.Tags["host"] != "1" ||
				query.Since != nil && (i.Start.Seconds > query.Until.Seconds || !i.Open && i.End.Seconds < query.Since.Seconds)
		})
		got, latestFirst := f.list(query), func(a, b *pb.Incident) int { return cmp.Compare(b.Start.Seconds, a.Start.Seconds) }
		if !slices.IsSortedFunc(got, latestFirst) {
			t.Fatalf("round %d: the list is out of order", round)
		}
		for _, list := range [][]*pb.Incident{got, want} {
			slices.SortFunc(list, func(a, b *pb.Incident) int { return cmp.Compare(a.Revision, b.Revision) })
		}
		if !slices.EqualFunc(got, want, func(a, b *pb.Incident) bool { return proto.Equal(a, b) }) {
			same(t, fmt.Sprint("round ", round), got, want)
		}
	}
}

func retention(t *testing.T, p place) {
	f := p.open(t, Config{Retention: 8 * day, IncidentRetention: 16 * day})
	kept := func() string {
		first, end := f.counted("source")
		return strings.TrimSpace(fmt.Sprint(first, end, " ", ids(f.list(new(pb.FindIncidentsRequest)))))
	}
	f.put(counting("source", 0, 10), incident("once", -900*day, -900*day), incident("again", -800*day, -800*day))
	f.pass(4 * day)
	f.put(counting("source", 10, 10), incident("again", -800*day, -800*day))
	for _, want := range []string{"0 20 again once", "10 20 again once", "0 0 again once", "0 0 again", "0 0"} {
		f.pass(4*day - time.Minute)
		same(t, fmt.Sprint("after ", time.Duration(f.elapsed.Load())), kept(), want)
	}
	same(t, "the description", f.describe(), new(pb.DescribeStoreResponse))
	same(t, "the figures", f.Stats(), Stats{Up: true, Values: 20, Incidents: 3})
}

// holdsOnly fails unless the backend has forgotten all the segments that the manifest no longer lists.
func (f *fixture) holdsOnly(once map[int64]bool) {
	f.t.Helper()
	for id := range once {
		entries, _, err := f.session.backend.scan(f.t.Context(), id, []byte{blockTable}, past([]byte{blockTable}), 8<<10)
		check(f.t, err)
		if len(entries) > 0 && f.session.manifest.Load().find(id) == nil {
			f.t.Fatalf("segment %d is still stored", id)
		}
	}
}

func sizeLimit(t *testing.T, p place) {
	const limit, rows, rounds = 2 << 20, 100, 50
	f, once := p.open(t, Config{MaxBytes: limit}), map[int64]bool{}
	f.put(incident("oldest", 0, 0))
	for round := range rounds {
		f.put(noise(round*rows, rows, 100))
		if f.Stats().Bytes > limit {
			t.Fatalf("it has %d bytes", f.Stats().Bytes)
		}
		for _, s := range f.session.manifest.Load().Segments {
			once[s.ID] = true
		}
		f.pass(time.Minute)
	}
	first, end := f.counted("source")
	if bytes := (end - first) * 100 * 8; first == 0 || end != rounds*rows || bytes < limit/2 || f.Stats().EvictedBytes < limit/2 {
		t.Errorf("it has the seconds from %d to %d, and %+v", first, end, f.Stats())
	}
	f.holdsOnly(once)
	refused(t, f.try(noise(0, 2000, 100)), codes.ResourceExhausted, "more than half")
	same(t, "the incidents", ids(f.list(new(pb.FindIncidentsRequest))), "oldest")
	same(t, "the warning", f.describe().GetWarning(), "")
}
