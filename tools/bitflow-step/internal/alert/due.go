package alert

import (
	"maps"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// Batch is what one replica has to be told.
type Batch struct {
	Alerts []Alert
	// Version is what the replica knows once it has taken them.
	Version uint64

	firing, resolved []*Entry
}

// Due returns the changes since a version, and with repeat all else that is firing. A resolved alert is not repeated:
// Alertmanager would announce it again along with the next change in its group.
func (b *Book) Due(known uint64, repeat bool, now time.Time) Batch {
	b.advance(now)
	batch := Batch{Version: b.version}
	for _, queue := range b.queues {
		shown := len(queue) - 1
		for shown > 0 && queue[shown].Stage == Waiting {
			shown--
		}
		switch e := queue[shown]; {
		case e.Stage == Firing && !e.doubtful && (repeat || e.version > known):
			firing := e.Alert
			firing.EndsAt = now.Add(confirmWithin)
			if e.Closed.IsZero() {
				firing.EndsAt = later(firing.EndsAt, e.Expires)
			}
			batch.Alerts, batch.firing = append(batch.Alerts, firing), append(batch.firing, e)
		case e.Stage == Resolved && e.version > known:
			batch.Alerts, batch.resolved = append(batch.Alerts, e.Alert), append(batch.resolved, e)
		}
	}
	return batch
}

// Taken notes that a replica has taken a batch. It returns the alerts that no replica had before, as firing and as resolved.
func (b *Book) Taken(batch Batch, now time.Time) (fired, resolved []Alert) {
	if b.unreachable {
		b.unreachable, b.back = false, now
	}
	for _, e := range batch.firing {
		if e.Fired.IsZero() {
			e.Fired, fired = now, append(fired, e.Alert)
		}
	}
	for _, e := range batch.resolved {
		if e.Settled.IsZero() {
			e.Settled, resolved = now, append(resolved, e.Alert)
		}
	}
	return fired, resolved
}

// Unreachable notes that no replica answers.
func (b *Book) Unreachable() { b.unreachable = true }

// End notes that no more incidents will come, so that alerts are kept firing no longer than they must.
func (b *Book) End() { b.ending = true }

// Undelivered counts the alerts whose beginning or end no replica has taken.
func (b *Book) Undelivered() (count int) {
	for _, queue := range b.queues {
		for _, e := range queue {
			if e.Fired.IsZero() || !e.Closed.IsZero() && e.Settled.IsZero() {
				count++
			}
		}
	}
	return count
}

func (b *Book) advance(now time.Time) {
	forgotten := func(e *Entry) bool { return !e.Settled.IsZero() && now.Sub(e.Settled) > max(b.staleAfter, pause) }
	maps.DeleteFunc(b.latest, func(_ stream.Tags, e *Entry) bool { return e.Stage == Resolved })
	for key, queue := range b.queues {
		for len(queue) > 0 && forgotten(queue[0]) {
			b.bytes -= sizeOf(queue[0].Alert)
			queue = slices.Delete(queue, 0, 1)
		}
		b.queues[key] = queue
		if len(queue) == 0 {
			delete(b.queues, key)
		}
		b.advanceQueue(queue, now)
	}
}

func (b *Book) advanceQueue(queue []*Entry, now time.Time) {
	at := slices.IndexFunc(queue, func(e *Entry) bool { return e.Settled.IsZero() })
	if at < 0 {
		return
	}
	if last := queue[len(queue)-1]; last.Closed.IsZero() && now.After(last.Expires) {
		last.Closed = now
	}
	e, behind := queue[at], len(queue)-1-at
	rushed := behind >= maxPaced
	switch {
	case e.Stage == Waiting && (at == 0 || rushed || now.Sub(queue[at-1].Settled) >= pause):
		b.moveTo(e, Firing)
	case e.Stage == Firing && !e.Closed.IsZero() && !e.Fired.IsZero() && (rushed || b.hasFiredEnough(e, behind, now)):
		e.Alert.EndsAt = later(e.Alert.StartsAt, earlier(e.Alert.EndsAt, now.Add(-clockSlack)))
		b.moveTo(e, Resolved)
	}
}

func (b *Book) hasFiredEnough(e *Entry, behind int, now time.Time) bool {
	// An Alertmanager that was away may have lost the alert before it told anybody.
	if b.unreachable || now.Sub(b.back) < minFiring {
		return false
	}
	enough := minFiring
	if behind == 0 && !b.ending {
		enough = min(max(e.Closed.Sub(e.Opened), minFiring), maxFiring)
	}
	return now.Sub(e.Fired) >= enough
}
