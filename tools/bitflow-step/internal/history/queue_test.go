package history

import (
	"fmt"
	"math"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/anomaly/trace"
	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestIncidentsGoFirstAndWhatComesDuringARequestStays(t *testing.T) {
	header, err := stream.NewHeader("load")
	if err != nil {
		t.Fatal(err)
	}
	var q queue
	next := func(meanwhile func()) string {
		parcel := q.parcel()
		meanwhile()
		q.remove(parcel)
		if i := parcel[0].incident; i != nil {
			return fmt.Sprint(len(parcel), " of revision ", i.GetRevision())
		}
		return fmt.Sprint(parcel[0].batch.GetValues())
	}
	sample := func(value float64) func() {
		return func() { q.addSample("a", &stream.Sample{Header: header, Values: []float64{value}}) }
	}
	revision := func(n int64) func() { return func() { q.addIncident(&pb.Incident{Id: "x", Revision: n}) } }
	for _, add := range []func(){sample(1), revision(1), revision(3), revision(2), sample(2)} {
		add()
	}
	got := fmt.Sprintln(next(revision(4)), next(func() {}), next(sample(3)), next(func() {}))
	if want := "1 of revision 3 1 of revision 4 [1 2] [3]\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if !q.isEmpty() || q.incidents.bytes != 0 || q.samples.bytes != 0 || len(q.filling) > 0 {
		t.Errorf("the queue is left as %+v", q)
	}
}

func TestAFullQueueTakesOnlySequels(t *testing.T) {
	s := &Sender{Options: Options{Capacity: func() int64 { return 4 }}}
	if got := fmt.Sprint(s.AddIncident(&pb.Incident{Id: "a"}, false), s.AddIncident(&pb.Incident{Id: "b"}, false), s.AddIncident(&pb.Incident{Id: "c"}, true)); got != "true false true" {
		t.Errorf("got %s", got)
	}
}

func TestAnOutlineWithoutNewsIsClosedUntilThereIsSome(t *testing.T) {
	o, start := NewOutlines("keep"), time.Unix(1e9, 0)
	at := func(minutes int) time.Time { return start.Add(time.Duration(minutes) * time.Minute) }
	observe := func(state incident.State, minutes int, score float64) *pb.Incident {
		return o.Observe(&incident.Incident{ID: "x", State: state, Start: start, Time: at(minutes), Score: score}, "a", at(minutes))
	}
	observe(incident.Opened, 0, 0.9)
	ongoing := observe(incident.Ongoing, 1, 0.6)
	early, abandoned := o.Abandoned(at(10)), o.Abandoned(at(12))
	if len(early) > 0 || len(abandoned) != 1 || abandoned[0].GetOpen() || abandoned[0].GetScore() != 0.9 || abandoned[0].GetRevision() <= ongoing.GetRevision() || !ongoing.GetOpen() {
		t.Fatalf("%v is closed as %v and %v", ongoing, early, abandoned)
	}
	back, closed := observe(incident.Ongoing, 20, 0.6), observe(incident.Closed, 19, 0)
	if back.GetRevision() <= abandoned[0].GetRevision() || closed.GetRevision() <= back.GetRevision() || closed.GetRevision() >= start.UnixMicro() {
		t.Errorf("it goes on as %v and %v", back, closed)
	}
}

func TestPointsMarkGapsAndTheWarmUp(t *testing.T) {
	course := trace.New(10)
	course.Add(500, trace.Point{Value: 1, Low: math.NaN(), High: math.NaN()})
	course.Add(1000, trace.Point{Value: 2, High: 3})
	course.Add(9000, trace.Point{Value: 4, High: 5})
	p := pointsOf(course)
	if got, want := fmt.Sprint(p.GetTimes(), p.GetValues(), p.GetLows(), p.GetHighs()), "[0.5 1 5 9] [1 2 NaN 4] [NaN 0 NaN 0] [NaN 3 NaN 5]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
