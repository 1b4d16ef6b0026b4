package alert

import (
	"errors"
	"maps"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

const (
	// Alertmanager tells nobody of an alert that is resolved before its group is next flushed. So an alert that gets there
	// late fires for as long as its incident lasted, within these bounds. The upper one exceeds the default group_interval.
	minFiring, maxFiring = 5 * time.Second, 6 * time.Minute
	// pause lies between two alerts with the same labels, which Alertmanager would otherwise take for one.
	pause = 2 * time.Second
	// maxPaced is how many alerts with the same labels get those times. Any before them are rushed through.
	maxPaced = 3
	// confirmWithin is the time in which detect, which repeats an open incident every 30 s, is sure to do so.
	confirmWithin = time.Minute
	// clockSlack puts the end of a resolved alert into the past of a replica whose clock is behind. To that replica
	// the alert would still be firing, and it would keep the later end that it had.
	clockSlack = 2 * time.Second
)

// ErrFull is for an incident that finds no room.
var ErrFull = errors.New("there is no memory for more alerts")

// Book decides what Alertmanager should be told, and when. It does no I/O, and reads no clock.
type Book struct {
	// staleAfter is how long an incident stays open without news, and how long a resolved alert is remembered.
	staleAfter time.Duration
	// queues has the entries by their labels, oldest first. Alertmanager can hold one of each queue at a time.
	queues map[string][]*Entry
	// latest has the newest entry of each source.
	latest map[stream.Tags]*Entry
	bytes  int64
	// version counts the changes that replicas must hear of at once.
	version uint64

	unreachable bool      // no replica answers
	back        time.Time // when one last did again
	ending      bool
}

// Entry is one alert on its way. It is kept in checkpoints.
type Entry struct {
	// Alert's EndsAt is the time of the latest sample, until it is resolved.
	Alert Alert
	Stage Stage
	// Open and Ended have the ids of its incidents. There are several if detect has restarted without its state, or
	// if sources have equal tags.
	Open, Ended []string

	// These are by the step's clock, as the samples of a recording can have any time. Closed is zero while an
	// incident is open. Fired and Settled are when a replica first took the alert as firing, and as resolved.
	Opened, Closed, Expires time.Time
	Fired, Settled          time.Time

	version uint64
	// doubtful is an entry from an old checkpoint. It may have long been resolved, and must not page anybody again.
	doubtful bool
}

// Stage is what replicas are told of an entry.
type Stage int

// The stages.
const (
	Waiting Stage = iota
	Firing
	Resolved
)

// NewBook returns a book with the entries of a checkpoint, if there are any.
func NewBook(staleAfter time.Duration, saved []Entry, now time.Time) *Book {
	b := &Book{staleAfter: staleAfter, queues: map[string][]*Entry{}, latest: map[stream.Tags]*Entry{}}
	for _, e := range saved {
		if e.Closed.IsZero() {
			e.doubtful = !e.Fired.IsZero() && now.After(e.Expires)
			e.Expires = later(e.Expires, now.Add(min(confirmWithin, staleAfter)))
		}
		if e.Settled.IsZero() {
			b.moveTo(&e, e.Stage)
		}
		b.add(&e)
	}
	return b
}

// Entries returns what a checkpoint has to hold.
func (b *Book) Entries() (all []Entry) {
	for _, key := range slices.Sorted(maps.Keys(b.queues)) {
		for _, e := range b.queues[key] {
			saved := *e
			saved.Open, saved.Ended = slices.Clone(e.Open), slices.Clone(e.Ended)
			all = append(all, saved)
		}
	}
	return all
}

// Observe takes news of an incident, in whichever state it is first heard of. It reports whether an alert has begun or ended.
// Room is how many bytes the book may hold.
func (b *Book) Observe(i *incident.Incident, link string, room int64, now time.Time) (changed bool, err error) {
	news := describe(i, link)
	news.StartsAt, news.EndsAt = earlier(i.Start, now), i.Time
	queue := b.queues[keyOf(news)]
	var e *Entry
	if len(queue) > 0 && queue[len(queue)-1].takes(i.ID) {
		e = queue[len(queue)-1]
	}
	if (e == nil || !slices.Contains(e.Open, i.ID)) && slices.ContainsFunc(queue, func(e *Entry) bool { return e.hasEnded(i) }) {
		return false, nil
	}
	if e == nil {
		if b.bytes+sizeOf(news) > room {
			return false, ErrFull
		}
		e, changed = &Entry{Alert: news, Opened: now}, true
		b.add(e)
	}
	// A source has one incident at a time, so the end of the last was most likely missed. If not, detect will say so.
	if last := b.latest[i.Tags]; last != nil && last != e {
		last.Expires = earlier(last.Expires, now.Add(confirmWithin))
	}
	b.latest[i.Tags] = e

	b.bytes += sizeOf(news) - sizeOf(e.Alert)
	news.StartsAt = e.Alert.StartsAt
	e.Alert, e.Expires, e.doubtful = news, now.Add(b.staleAfter), false
	e.follow(i, now)
	return changed || i.State == incident.Closed, nil
}

// takes reports whether an incident with the entry's labels is part of its alert.
func (e *Entry) takes(id string) bool {
	return e.Closed.IsZero() || e.Stage != Resolved && slices.Contains(e.Open, id)
}

// hasEnded reports whether the news is old, as from a detect that goes on from an earlier checkpoint.
func (e *Entry) hasEnded(i *incident.Incident) bool {
	return slices.Contains(e.Ended, i.ID) && (!i.Anomaly || !i.Time.After(e.Alert.EndsAt))
}

// maxIDs bounds the ids of an entry, which only a source that opens incidents without closing them can reach.
const maxIDs = 16

func (e *Entry) follow(i *incident.Incident, now time.Time) {
	e.Open = slices.DeleteFunc(e.Open, func(id string) bool { return id == i.ID })
	switch i.State {
	case incident.Opened: // It replaces any other. One that is still open comes back with its next sample.
		e.Open = []string{i.ID}
	case incident.Ongoing:
		e.Open = append(e.Open[max(0, len(e.Open)-maxIDs):], i.ID)
	case incident.Closed:
		e.Ended = append(e.Ended[max(0, len(e.Ended)-maxIDs):], i.ID)
	}
	e.Closed = (time.Time{})
	if len(e.Open) == 0 {
		e.Closed = now
	}
}

func (b *Book) add(e *Entry) {
	key := keyOf(e.Alert)
	b.queues[key] = append(b.queues[key], e)
	b.bytes += sizeOf(e.Alert)
}

func (b *Book) moveTo(e *Entry, stage Stage) {
	b.version++
	e.Stage, e.version = stage, b.version
}

func keyOf(a Alert) string { return series.Name("", a.Labels) }

// sizeOf is roughly the memory that an entry takes.
func sizeOf(a Alert) int64 {
	size := 1024
	for _, pairs := range []map[string]string{a.Labels, a.Annotations} {
		for key, value := range pairs {
			size += 2 * (len(key) + len(value))
		}
	}
	return int64(size)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
