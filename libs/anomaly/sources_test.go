package anomaly_test

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

func bySource() *anomaly.Streams {
	streams := newStreams()
	streams.BySource = true
	streams.Record(func(*anomaly.Record) {})
	return streams
}

func restarted(t *testing.T, streams *anomaly.Streams) *anomaly.Streams {
	t.Helper()
	next := bySource()
	state, err := streams.AppendBinary(nil)
	if err == nil {
		err = next.UnmarshalBinary(state)
	}
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func TestASourceThatMovesDuringAnIncidentGoesOnAsIfItHadStayed(t *testing.T) {
	const moveAt, rows = 403, 500
	for name, c := range map[string]struct {
		tag            string
		knew, restarts bool
	}{
		"from a running detector":                       {"host", true, false},
		"from a checkpoint":                             {"host", true, true},
		"from a checkpoint that does not have its name": {"source", false, true},
	} {
		t.Run(name, func(t *testing.T) {
			stayed, giver, taker := bySource(), bySource(), bySource()
			giver.BySource = c.knew
			moving, other := newSource(1, during(steady, 400, 8, constant(1e3))), newSource(2, steady)
			moving.tags, other.tags = moving.tags.With(c.tag, "a"), other.tags.With(c.tag, "b")
			judge, states := giver, map[incident.State]int{}
			for row := range rows {
				if row == moveAt {
					if c.restarts {
						giver = restarted(t, giver)
					}
					state, err := giver.MarshalSource("a")
					if err == nil {
						err = taker.UnmarshalSource("a", state)
					}
					if err != nil {
						t.Fatal(err)
					}
					if records := giver.DropSource("a"); len(records) != 1 || len(taker.Unfinished()) != 1 {
						t.Fatalf("%d records have left and %d have arrived, want the open one", len(records), len(taker.Unfinished()))
					}
					judge = taker
				}
				giver.ObserveFrom(0, "b", other.sample(row))
				sample := moving.sample(row)
				want, got := stayed.ObserveFrom(0, "a", sample), judge.ObserveFrom(0, "a", sample)
				if got.Score != want.Score || !reflect.DeepEqual(got.Incident, want.Incident) {
					t.Fatalf("row %d: got %v and %+v, want %v and %+v", row, got.Score, got.Incident, want.Score, want.Incident)
				}
				if got.Incident != nil && row >= moveAt {
					states[got.Incident.State]++
				}
			}
			if states[incident.Opened] != 0 || states[incident.Closed] != 1 {
				t.Errorf("after the move the incident was %v, want it closed once, and not opened", states)
			}
			if streams, _ := giver.Size(); streams != 1 || len(giver.Wait(time.Hour)) > 0 {
				t.Errorf("the giver has %d streams, or an incident", streams)
			}
		})
	}
}

func TestAnIncidentThatHasMovedIsNoLongerReportedByItsOldShard(t *testing.T) {
	for name, c := range map[string]struct {
		returns bool
		silence time.Duration
		want    int
	}{"it has moved": {false, 20 * time.Minute, 0}, "it is back": {true, 20 * time.Minute, 1}, "nobody has taken it after all": {false, 2 * time.Hour, 1}} {
		streams, source := bySource(), newSource(1, during(steady, 400, 8, constant(1e3)))
		for row := range 403 {
			streams.ObserveFrom(0, "a", source.sample(row))
		}
		if _, err := streams.MarshalSource("a"); err != nil {
			t.Fatal(err)
		}
		if c.returns {
			streams.Returns("a")
		}
		if got := streams.Wait(c.silence); len(got) != c.want {
			t.Errorf("%s: it reports %v, want %d", name, got, c.want)
		}
	}
}

func TestABadStateOfASourceChangesNothing(t *testing.T) {
	streams := bySource()
	streams.ObserveFrom(0, "a", newSource(1, steady).sample(0))
	before, _ := streams.MarshalSource("a")
	err := streams.UnmarshalSource("a", before[:len(before)-1])
	after, _ := streams.MarshalSource("a")
	if unknown, _ := streams.MarshalSource("b"); err == nil || len(before) == 0 || !bytes.Equal(before, after) || unknown != nil {
		t.Errorf("got %v; the state went from %d bytes to %d, and an unknown source has %d", err, len(before), len(after), len(unknown))
	}
}

func TestACrowdedShardKeepsAModelForTheNextOneForAWhile(t *testing.T) {
	streams := bySource()
	streams.Capacity = func() int64 { return 20_000 } // two streams of one series
	header, _ := stream.NewHeader("load")
	send := func(samples int, sources ...string) {
		for i := range samples {
			for _, source := range sources {
				streams.ObserveFrom(0, source, &stream.Sample{Time: time.Unix(int64(i), 0), Tags: stream.Tags{}.With("host", source), Header: header, Values: []float64{1}})
			}
		}
	}
	send(10, "moves", "stays")
	streams.Leaves("moves")
	for _, waited := range []time.Duration{9 * time.Minute, 2 * time.Minute} {
		streams.Wait(waited)
		send(500, "stays", "refused")
		if state, _ := streams.MarshalSource("moves"); (state != nil) != (waited == 9*time.Minute) {
			t.Errorf("after a further %v, it has %d bytes of the model", waited, len(state))
		}
	}
}
