package anomaly_test

import (
	"hash/crc32"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/anomaly/trace"
	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

// shelf has a record, and its state, for each time that one was handed over.
type shelf struct {
	records []*anomaly.Record
	states  []string
}

func record(streams *anomaly.Streams) *shelf {
	s := new(shelf)
	streams.Record(func(r *anomaly.Record) {
		state := string(r.State)
		if r.Final {
			state += " and final"
		}
		s.records, s.states = append(s.records, r), append(s.states, state)
	})
	return s
}

func (s *shelf) expect(t *testing.T, states ...string) *anomaly.Record {
	t.Helper()
	if diff := cmp.Diff(states, s.states); diff != "" {
		t.Fatal(diff)
	}
	return s.records[len(s.records)-1]
}

// outage has m0 out from row 500 on, and m1 from 70 rows later. Rows are a second apart.
func outage(length int) *source {
	s := newSource(1, during(steady, 500, length, shifted(steady, 100)), during(steady, 570, length-70, shifted(steady, -40)), steady)
	s.interval = time.Second
	return s
}

func secondAt(row int) int64 { return timeAt(row, time.Second).UnixMicro() }

func TestARecordHasEachSeriesBeforeDuringAndAfter(t *testing.T) {
	streams := newStreams()
	shelf := record(streams)
	_, incidents := outage(80).run(t, streams, 0, 700)
	r := shelf.expect(t, "opened", "closed", "closed and final")
	if len(r.Traces) != 2 || r.ID != incidents[0].ID || r.Score < 0.99 || !r.Time.Equal(incidents[0].Time) {
		t.Fatalf("the record is %+v", r)
	}
	for name, course := range r.Traces {
		buckets := course.Buckets()
		if want := 60 + incidents[0].closed - 499 + 40; len(buckets) != want || buckets[0].First != secondAt(440) {
			t.Errorf("%s has %d points from %d on, want %d", name, len(buckets), buckets[0].First, want)
		}
		for i, b := range buckets {
			row := 440 + i
			wantOut := row >= 500 && row < 580 && (name == "m0" || row >= 570)
			if out := b.Max.Value > b.High+10 || b.Min.Value < b.Low-10; out != wantOut || b.AfterGap {
				t.Errorf("%s at row %d is %+v", name, row, b)
			}
		}
	}
}

func TestARecordHasWhatWasJudged(t *testing.T) {
	sparse := func(i int, noise float64) float64 {
		if i%7 == 0 {
			return math.NaN()
		}
		return daily(i, noise)
	}
	streams, judged := newStreams(), map[int64][3]float64{}
	shelf := record(streams)
	for _, sample := range newSource(1, daily, sparse, during(daily, 5*day, 5, constant(900)), steady).samples(5*day + 60) {
		value, low, high := streams.Observe(0, &sample).Judged(2)
		judged[sample.Time.UnixMicro()] = [3]float64{value, low, high}
	}
	for _, b := range shelf.records[len(shelf.records)-1].Traces["m2"].Buckets() {
		if got := [3]float64{b.Min.Value, b.Low, b.High}; got != judged[b.First] {
			t.Errorf("it has %v, and %v was judged", got, judged[b.First])
		}
	}
}

func TestALongRecordIsThinnedOnlyWhileItLasts(t *testing.T) {
	streams, source := newStreams(), outage(9000)
	source.series[0] = during(source.series[0], 4321, 1, constant(1e4))
	shelf := record(streams)
	source.run(t, streams, 0, 6000)
	source.run(t, streams, 7000, 9700)
	buckets := shelf.expect(t, "opened", "closed", "closed and final").Traces["m0"].Buckets()
	thinned := func(b trace.Bucket) bool { return b.First != b.Last }
	if len(buckets) > 250 || slices.ContainsFunc(buckets[:60], thinned) || slices.ContainsFunc(buckets[len(buckets)-40:], thinned) {
		t.Errorf("it has %d stretches, or has thinned those around the incident", len(buckets))
	}
	if !slices.ContainsFunc(buckets, func(b trace.Bucket) bool { return b.Max == trace.Extreme{At: secondAt(4321), Value: 1e4} }) {
		t.Error("the peak is lost")
	}
	if gaps := slices.DeleteFunc(slices.Clone(buckets), func(b trace.Bucket) bool { return !b.AfterGap }); len(gaps) != 1 || gaps[0].First != secondAt(7000) {
		t.Errorf("gaps end at %+v", gaps)
	}
}

func TestARecordGoesOnAfterARestart(t *testing.T) {
	samples := outage(80).samples(700)
	final := func(restartAt int) *anomaly.Record {
		streams := newStreams()
		shelf := record(streams)
		for row := range samples {
			if row == restartAt {
				state := save(t, streams)
				streams = newStreams()
				shelf = record(streams)
				if err := streams.UnmarshalBinary(state); err != nil {
					t.Fatal(err)
				}
			}
			streams.ObserveFrom(0, "db-1", &samples[row])
		}
		return shelf.records[len(shelf.records)-1]
	}
	for _, row := range []int{575, 585, 600} {
		options := []cmp.Option{cmpopts.IgnoreUnexported(anomaly.Record{}), cmp.AllowUnexported(trace.Trace{})}
		if diff := cmp.Diff(final(-1), final(row), options...); diff != "" {
			t.Errorf("restarted at row %d: %s", row, diff)
		}
	}
}

func TestNoRecordInAStateMakesTheDetectorPanic(t *testing.T) {
	streams, source := newStreams(), outage(80)
	record(streams)
	source.run(t, streams, 0, 575)
	good := save(t, streams)
	streams.Record(nil)
	for i := len(save(t, streams)) - crc32.Size; i < len(good)-crc32.Size; i += 7 {
		body := slices.Clone(good[:len(good)-crc32.Size])
		body[i] ^= 1 << (i % 8)
		record(streams)
		if streams.UnmarshalBinary(sealed(body)) == nil {
			for row := 580; row < 590; row++ {
				streams.Observe(0, source.sample(row))
			}
		}
	}
}

func TestRecordsAreHandedOverAsTimePasses(t *testing.T) {
	streams, source := newStreams(), outage(80)
	shelf := record(streams)
	wait := func(seconds int) {
		for range seconds {
			streams.Wait(time.Second)
		}
	}
	source.run(t, streams, 0, 510)
	wait(30)
	shelf.expect(t, "opened", "ongoing")
	wait(60)
	shelf.expect(t, "opened", "ongoing", "ongoing")
	wait(600)
	r := shelf.records[0]
	if r.State != incident.Closed || !r.Final || r.Time.UnixMicro() != secondAt(509) || r.Silencers != nil || len(streams.Unfinished()) > 0 {
		t.Errorf("an incident whose source has gone is %+v", r)
	}

	streams, source = newStreams(), outage(80)
	shelf = record(streams)
	source.run(t, streams, 0, 600)
	wait(300)
	shelf.expect(t, "opened", "closed", "closed")
}

func TestARecordThatBeginsLateHasNoSilencers(t *testing.T) {
	streams, source := newStreams(), outage(80)
	source.run(t, streams, 0, 520)
	shelf := record(streams)
	source.run(t, streams, 520, 700)
	if r := shelf.expect(t, "closed", "closed and final"); r.Silencers != nil || r.Traces["m0"].Buckets()[0].First != secondAt(520) {
		t.Errorf("the record is %+v", r)
	}
}

func TestTwinSourcesAndDetectorsHaveIDsOfTheirOwn(t *testing.T) {
	ids, samples := map[string]bool{}, outage(80).samples(501)
	for _, names := range [][2]string{{"detect", "a"}, {"detect", "b"}, {"other", "a"}, {"detect", "a"}} {
		streams := newStreams()
		streams.Name = names[0]
		for row := range samples {
			if i := streams.ObserveFrom(0, names[1], &samples[row]).Incident; i != nil {
				ids[i.ID] = true
			}
		}
	}
	if len(ids) != 3 {
		t.Errorf("the ids are %v", ids)
	}
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestRecordingTakesOnlyTheMemoryThatModelsLeave(t *testing.T) {
	const capacity = 4 << 20
	for _, count := range []int{50, 350, 420, 1000} {
		plain := limited(capacity)
		interleave(plain, hosts(100, spiking), 0, 70)
		want := interleave(plain, hosts(count, spiking), 70, 150)
		wantStreams, _ := plain.Size()

		before, streams := heap(), limited(capacity)
		shelf := record(streams)
		interleave(streams, hosts(100, spiking), 0, 70) // These have full tapes by the time that others come.
		got := interleave(streams, hosts(count, spiking), 70, 150)
		used := heap() - before
		if held, _ := streams.Size(); held != wantStreams || !cmp.Equal(want, got) || used > capacity*102/100 { // A tape always has the latest sample.
			t.Errorf("of %d streams it holds %d in %d bytes, and %d without recording", count, held, used, wantStreams)
		}
		flagged := interleave(streams, hosts(count, spiking), 150, 151)
		if used := heap() - before; len(flagged) < 50 || len(shelf.records) != len(flagged) || used > capacity*5/4 {
			t.Errorf("%d incidents have %d records, in %d bytes", len(flagged), len(shelf.records), used)
		}
		recording := heap()
		streams.Record(nil)
		shelf.records = nil
		if freed := recording - heap(); count == 50 && freed < 50*60*24 {
			t.Errorf("the end of recording frees %d bytes", freed)
		}
		runtime.KeepAlive(streams)
	}
}

// BenchmarkRecording has a detector that records and one that does not take turns, and gives the ratio of their times.
func BenchmarkRecording(b *testing.B) {
	for name, count := range map[string]int{"44": 44, "5000": 5000} {
		b.Run(name, func(b *testing.B) {
			source := newSource(1, slices.Repeat([]series{steady}, count)...)
			plain, recording := newStreams(), newStreams()
			recording.Record(func(*anomaly.Record) {})
			var ratios []float64
			for row := 0; b.Loop(); {
				var samples []*stream.Sample
				for range max(10, 4400/count) {
					samples, row = append(samples, source.sample(row)), row+1
				}
				var took [2]time.Duration
				for i, streams := range []*anomaly.Streams{plain, recording} {
					start := time.Now()
					for _, sample := range samples {
						streams.Observe(0, sample)
					}
					took[i] = time.Since(start)
				}
				ratios = append(ratios, float64(took[1])/float64(took[0]))
			}
			slices.Sort(ratios)
			b.ReportMetric(math.Round(ratios[len(ratios)/2]*100)/100, "recording/plain")
		})
	}
}
