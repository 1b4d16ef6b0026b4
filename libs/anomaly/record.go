package anomaly

import (
	"maps"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/anomaly/trace"
	"bitflow.com/bitflow/libs/incident"
)

const (
	// A record has this many samples before its incident and after it. In between it has the extremes of at most stretches.
	samplesBefore, samplesAfter, stretches = 60, 40, 150
	// traceSize is the most bytes that a trace takes, with the slack of a slice that has grown.
	traceSize = (samplesBefore + stretches + samplesAfter) * trace.BucketSize * 5 / 4
	// A record that changes is handed over after a tenth of its age, within these bounds. An open one is, even if it does not.
	soonestUpdate, latestUpdate = 2 * time.Second, time.Minute
)

// Record is an incident with the course of its series. It goes on changing until it is Final.
type Record struct {
	// Incident's Score is the highest that it has had, and its Time is always that of a sample.
	incident.Incident
	Source string
	// Traces are by name. A series has none if there was no memory for it.
	Traces map[string]*trace.Trace
	// Silencers are set at the closing.
	Silencers []Silencer
	Final     bool
	// Revision is for whoever keeps the record. It outlasts a restart.
	Revision int64

	// causes is nil if they are too many, or not known from the opening to the closing.
	causes *causes
	traced int64 // how many traces the recorder has counted
	after  int64 // samples since the closing

	changed     bool
	age, unkept time.Duration
}

// recorder makes the records of all streams.
type recorder struct {
	keep func(*Record)
	// depth is how many of its latest samples a stream may hold.
	depth int
	// traces is how many there are, and mostTraces how many there may be.
	traces, mostTraces int64
}

// Record has keep called with the record of each incident: at its opening, now and then, at its closing, and when it is final.
// With nil, it lets go of all that recording takes. Either way, the results are the same.
func (s *Streams) Record(keep func(*Record)) {
	s.recorder = recorder{keep: keep}
	for _, t := range s.streams {
		t.tape, t.records = tape{}, nil
	}
}

// Unfinished returns the records that are not final.
func (s *Streams) Unfinished() (records []*Record) {
	for _, t := range s.streams {
		records = append(records, t.records...)
	}
	return records
}

// fitRecorder gives the tapes the memory that the models leave. Traces, which only incidents have, get an eighth on top.
func (s *Streams) fitRecorder() {
	perSample := s.room.used/seriesSize("")*pointSize + int64(len(s.streams))*rowSize
	depth := int(min(max(0, s.room.capacity-s.room.used)/perSample, samplesBefore))
	if depth < s.recorder.depth {
		for _, t := range s.streams {
			t.tape.shorten(depth)
		}
	}
	s.recorder.depth, s.recorder.mostTraces = depth, s.room.capacity/8/traceSize
}

// observe takes the sample that a stream has just judged, and returns the record of its incident, if it is in one.
func (r *recorder) observe(t *tracked, source string, at time.Time, i *incident.Incident) (current *Record) {
	latest := t.tape.read(&t.detector, at)
	if i != nil {
		current = r.follow(t, source, i)
	}
	for _, record := range t.records {
		record.add(latest)
	}
	t.tape.advance(r.depth)

	if current != nil && i.State != incident.Ongoing {
		if i.State == incident.Closed {
			r.close(current)
		}
		r.hand(current)
	}
	r.finish(t, func(record *Record) bool { return record.after >= samplesAfter })
	return current
}

// follow brings the record of an incident up to date, but for its latest sample.
func (r *recorder) follow(t *tracked, source string, i *incident.Incident) *Record {
	record := t.openRecord()
	if record == nil {
		record = &Record{Source: source, Traces: map[string]*trace.Trace{}}
		if i.State == incident.Opened {
			record.causes = new(causes)
		}
		t.records = append(t.records, record)
		// Any series may yet join the incident. One that is not traced from now on will only have what the tape has then.
		if all := t.tape.latest.names; r.traces+int64(len(all)) <= r.mostTraces/2 {
			r.startTraces(record, &t.tape, all)
		}
	}
	var named []string
	for _, s := range i.Series {
		if record.Traces[s.Name] == nil && r.traces+int64(len(named)) < r.mostTraces {
			named = append(named, s.Name)
		}
	}
	r.startTraces(record, &t.tape, named)

	peak := max(record.Score, i.Score)
	record.Incident = *i
	record.Score = peak
	if record.causes != nil && !record.causes.note(&t.detector) {
		record.causes = nil
	}
	return record
}

func (t *tracked) openRecord() *Record {
	if n := len(t.records); n > 0 && t.records[n-1].State != incident.Closed {
		return t.records[n-1]
	}
	return nil
}

func (r *recorder) startTraces(record *Record, past *tape, names []string) {
	if len(names) == 0 {
		return
	}
	started := make(map[string]*trace.Trace, len(names))
	for _, name := range names {
		started[name] = trace.New(stretches)
	}
	for _, row := range past.rows {
		if row.at <= past.latest.at { // The source may have started over.
			row.addTo(started)
		}
	}
	for _, t := range started {
		t.Pin()
	}
	maps.Copy(record.Traces, started)
	r.count(record, len(record.Traces))
}

func (r *recorder) count(record *Record, traces int) {
	r.traces += int64(traces) - record.traced
	record.traced = int64(traces)
}

func (record *Record) add(latest *row) {
	latest.addTo(record.Traces)
	record.changed = true
	if record.State == incident.Closed {
		record.after++
	}
}

// close lets go of the series that the incident does not name.
func (r *recorder) close(record *Record) {
	named := map[string]*trace.Trace{}
	for _, s := range record.Series {
		if t := record.Traces[s.Name]; t != nil {
			t.Pin()
			named[s.Name] = t
		}
	}
	if record.causes != nil {
		record.Silencers = record.causes.silencers()
	}
	record.State, record.Traces, record.causes, record.after = incident.Closed, named, nil, 0
	r.count(record, len(named))
}

func (r *recorder) hand(record *Record) {
	record.changed, record.unkept = false, 0
	r.keep(record)
}

// finish hands over, for the last time, the records of a stream that are done.
func (r *recorder) finish(t *tracked, done func(*Record) bool) {
	t.records = slices.DeleteFunc(t.records, func(record *Record) bool {
		if !done(record) {
			return false
		}
		if record.State != incident.Closed {
			record.causes = nil // Nobody knows how it went on.
			r.close(record)
		}
		record.Final = true
		r.count(record, 0)
		r.hand(record)
		return true
	})
}

// wait hands over the records of a stream that are due.
func (r *recorder) wait(t *tracked, waited time.Duration) {
	r.finish(t, func(*Record) bool { return t.isAbandoned() })
	for _, record := range t.records {
		record.age, record.unkept = record.age+waited, record.unkept+waited
		if record.changed && record.unkept >= max(soonestUpdate, record.age/10) ||
			record.unkept >= latestUpdate && (record.changed || record.State != incident.Closed) {
			r.hand(record)
		}
	}
}
