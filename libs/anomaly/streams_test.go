package anomaly_test

import (
	"runtime"
	"strconv"
	"testing"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/stream"
)

func hosts(count int, value series) (sources []*source) {
	for i := range count {
		s := newSource(uint64(i), value)
		s.tags = s.tags.With("source", strconv.Itoa(i))
		sources = append(sources, s)
	}
	return sources
}

// interleave returns which sources have had an alarm at the last row.
func interleave(streams *anomaly.Streams, sources []*source, from, to int) (flagged []int) {
	for row := from; row < to; row++ {
		for i, s := range sources {
			if streams.Observe(0, s.sample(row)).Anomaly && row == to-1 {
				flagged = append(flagged, i)
			}
		}
	}
	return flagged
}

func limited(bytes int64) *anomaly.Streams {
	streams := newStreams()
	streams.Capacity = func() int64 { return bytes }
	return streams
}

var spiking = during(steady, 150, 1, constant(1e5))

func TestEachOfManyInterleavedStreamsIsJudged(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	const count = 10_000
	if flagged := interleave(newStreams(), hosts(count, spiking), 0, 151); len(flagged) != count {
		t.Errorf("%d of %d spikes were found", len(flagged), count)
	}
}

func TestALimitHarmsOnlyTheNewcomers(t *testing.T) {
	streams, sources := limited(1<<20), hosts(300, spiking)
	flagged := interleave(streams, sources, 0, 151)
	held, _ := streams.Size()
	if held < 100 || held > 128 || len(flagged) != held || flagged[held-1] != held-1 || !streams.Refused() {
		t.Fatalf("it holds %d streams, and has flagged %v", held, flagged)
	}
	if streams.Observe(0, sources[0].sample(151)); streams.Refused() {
		t.Error("an old stream is refused")
	}

	// Once the first have fallen silent, others get their room.
	interleave(streams, sources[:held], 151, 170)
	if flagged := interleave(streams, sources[200:], 0, 151); len(flagged) < 100 {
		t.Errorf("only %v of the newcomers were judged", flagged)
	}
}

func TestSomeStreamsAreJudgedHoweverManyTakeTurns(t *testing.T) {
	streams := limited(100 << 10)
	flagged := interleave(streams, hosts(1000, spiking), 0, 151)
	if held, _ := streams.Size(); held < 10 || len(flagged) != held {
		t.Errorf("it holds %d streams, and has flagged %v", held, flagged)
	}
}

func TestNamesThatHaveComeAndGoneMakeRoom(t *testing.T) {
	for name, streams := range map[string]*anomaly.Streams{"with a limit": limited(1 << 20), "without one": newStreams()} {
		for row := range 10_000 {
			streams.Observe(0, &stream.Sample{Time: timeOf(row), Header: headerOf("pod" + strconv.Itoa(row)), Values: []float64{1}})
		}
		alarms, _ := newSource(1, during(steady, 10_300, 1, constant(1e3))).run(t, streams, 10_000, 10_301)
		if _, series := streams.Size(); len(alarms) != 1 || series > 10 {
			t.Errorf("%s: alarms at %v, and %d series are kept", name, alarms, series)
		}
	}
}

func TestStreamsAreToldApartByTheirTags(t *testing.T) {
	for args, want := range map[string]int{"--sensitivity=normal": 4, "--stream-by=run": 3, "--stream-by=": 1} {
		streams := newStreams(args)
		for i := range 12 {
			tags := stream.NewTags(map[string]string{"host": strconv.Itoa(i % 2), "instance": strconv.Itoa(i / 6), "run": strconv.Itoa(i % 3)})
			streams.Observe(0, &stream.Sample{Time: timeOf(i), Tags: tags, Header: headerOf("a"), Values: []float64{1}})
		}
		if got, _ := streams.Size(); got != want {
			t.Errorf("%s: %d streams, want %d", args, got, want)
		}
	}
}

func TestTheModelsTakeNoMoreThanTheirCapacity(t *testing.T) {
	const capacity = 8 << 20
	wide := newSource(1)
	for range 2000 {
		wide.series = append(wide.series, steady)
	}
	wide.header = headerOf(numbered(len(wide.series))...)
	for name, sources := range map[string][]*source{"many streams": hosts(2000, steady), "many series": {wide}} {
		before, streams := heap(), limited(capacity)
		interleave(streams, sources, 0, 300)
		used := heap() - before
		_, series := streams.Size()
		if used > capacity || used < capacity*8/10 || len(sources) == 1 && (used > int64(series)<<13 || len(save(t, streams)) > series<<13) {
			t.Errorf("%s: %d series take %d bytes, and %d in a checkpoint", name, series, used, len(save(t, streams)))
		}
		runtime.KeepAlive(sources)
	}
}
