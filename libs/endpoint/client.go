package endpoint

import (
	"context"
	"io"
	"math"
	"slices"
	"time"
)

const (
	// paceBacklog is how far behind a client may be, and still ask for more.
	paceBacklog = 64 << 10
	// A consumer that confirms is given what it has lately taken in a second, within these bounds.
	// So a crash costs little, and a producer that stops has little to wait for.
	minCredit, maxUnconfirmedBytes = 16, 512 << 10
	// placeKept is how long a consumer that has left is expected back.
	placeKept = 5 * time.Minute
)

// role is what a client is to its output.
type role int

const (
	// undecided has just connected. It is sent nothing until it has had the time to say what it is.
	undecided role = iota
	// An observer sees the samples that pass, but takes none, and sets no pace.
	observer
	// silent is a consumer that has taken whatever was written to it.
	silent
	// confirming is a consumer that says how many samples it has taken.
	confirming
)

// client is one reader of an output. The fanout's lock guards it.
type client struct {
	role role
	name string
	// next is the sample to send. It is beyond sentTo, the one after the last that was sent, once some were missed.
	next, sentTo    uint64
	sent, confirmed uint64
	// lately is what was confirmed since second, and before what in the second before it.
	second         time.Time
	lately, before uint64

	// leaving is set when it wants no more, and left if it has said that it took only what it has confirmed.
	leaving, left bool
	stall
}

// place is where a consumer that has left will go on.
type place struct {
	name  string
	next  uint64
	until time.Time
}

func (c *client) consumes() bool { return c.role >= silent }

func (c *client) unconfirmed() uint64 { return c.sent - c.confirmed }

func (c *client) credit() uint64 { return max(minCredit, c.lately, c.before) }

// needs returns the first sample that the client, or its successor, may yet be sent.
func (c *client) needs() uint64 {
	if c.next == c.sentTo {
		return c.next - c.unconfirmed()
	}
	return c.next
}

// behind counts the samples that the client has yet to take.
func (f *fanout) behind(c *client) uint64 { return f.backlog.head - c.next + c.unconfirmed() }

// wants reports whether the client asks for another sample.
func (f *fanout) wants(c *client) bool {
	if !c.consumes() || c.leaving || c.role == confirming && f.behind(c) >= c.credit() {
		return false
	}
	return f.bytesFrom(c.next) < paceBacklog
}

// sendable returns how many samples the client can be sent now.
func (f *fanout) sendable(c *client) uint64 {
	switch {
	case c.role == undecided, c.next == f.backlog.head:
		return 0
	case c.role != confirming:
		return math.MaxUint64
	// A count tells which samples are confirmed only while there is no gap among them.
	case c.unconfirmed() > 0 && c.next != c.sentTo,
		f.backlog.bytesBefore(c.next)-f.backlog.bytesBefore(c.needs()) >= maxUnconfirmedBytes:
		return 0
	}
	return c.credit() - min(c.credit(), c.unconfirmed())
}

// keepsPlaces reports whether some consumer is still expected back.
func (f *fanout) keepsPlaces() bool {
	f.places = slices.DeleteFunc(f.places, func(p place) bool { return time.Now().After(p.until) })
	return len(f.places) > 0
}

// join adds a client, which has to leave again. hangUp ends its connection, if it has one.
func (f *fanout) join(as role, hangUp func(error)) *client {
	c := &client{stall: stall{hangUp: hangUp}}
	f.update(func() {
		c.next = f.backlog.head
		f.clients = append(f.clients, c)
		f.stats.Connects++
		f.cast(c, as, "")
	})
	return c
}

// cast gives a client its role, and lets it start with what is held or kept for it.
func (f *fanout) cast(c *client, as role, name string) {
	if c.sent == 0 && !f.hasConsumer() {
		c.next = min(c.next, f.taken)
	}
	if as == observer && f.private {
		as = silent
	}
	c.role, c.name = as, name
	if as != confirming {
		return
	}
	c.confirmed = 0 // If it is late with its answer, it has passed for a silent one so far.
	i := slices.IndexFunc(f.places, func(p place) bool { return p.name == name && time.Now().Before(p.until) })
	if i < 0 {
		return
	}
	kept := f.places[i].next
	f.places = slices.Delete(f.places, i, i+1)
	if c.sent == 0 {
		c.next = max(kept, f.backlog.oldest())
	}
	f.drop(max(kept, c.next-c.sent)-kept, "a consumer was away for too long")
}

// confirm notes that a client has taken that many samples since it connected.
func (f *fanout) confirm(c *client, count uint64) {
	count = min(max(count, c.confirmed), c.sent)
	if c.role == confirming {
		if now := time.Now(); now.Sub(c.second) >= time.Second {
			c.second, c.before, c.lately = now, c.lately, 0
		}
		c.lately += count - c.confirmed
	}
	c.confirmed = count
	if c.consumes() {
		f.taken = max(f.taken, c.sentTo-c.unconfirmed())
	}
	f.moved.Broadcast()
}

// leave removes a client. What it was not sent stays for the next consumer, if no other is there to take it.
func (f *fanout) leave(c *client) {
	f.update(func() {
		f.clients = slices.DeleteFunc(f.clients, func(other *client) bool { return other == c })
		if !c.consumes() {
			return
		}
		if !c.left || c.next != c.sentTo {
			// It may have acted on some of these, so they are not sent again.
			f.drop(c.unconfirmed(), "a client went away before it had confirmed them")
			f.confirm(c, c.sent)
		}
		switch {
		case c.role == confirming && len(f.places) < maxPeers:
			f.places = append(f.places, place{c.name, c.needs(), time.Now().Add(placeKept)})
		case f.hasConsumer():
			f.drop(f.behind(c), "a client went away")
		}
	})
}

// sender writes a piece to a client, and returns the number of bytes.
type sender func(piece) (int, error)

func sendTo(w io.Writer) sender {
	return func(p piece) (size int, err error) {
		if p.header != nil && !p.continues {
			size, err = w.Write(p.header())
			if err != nil {
				return size, err
			}
		}
		n, err := w.Write(p.data)
		return size + n, err
	}
}

// serve sends a client its samples, until it leaves or has taken the whole stream, which gives nil.
// Whatever is there goes out at once, so an idle stream needs no flush and a busy one is batched.
func (f *fanout) serve(ctx context.Context, c *client, send sender) error {
	defer context.AfterFunc(ctx, func() { f.update(func() {}) })()
	stalling := time.AfterFunc(time.Hour, func() { f.noteStall(c) })
	defer stalling.Stop()
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		limit := f.sendable(c)
		switch {
		case c.leaving:
			return errClosed
		case f.ended && f.behind(c) == 0:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case limit == 0:
			f.added.Wait()
			continue
		}
		p := f.backlog.read(c.next, limit)
		p.continues = c.sent > 0 && c.next == c.sentTo
		c.next, c.sent = c.next+p.samples, c.sent+p.samples
		c.sentTo, c.writing = c.next, &p
		f.moved.Broadcast()

		f.mu.Unlock()
		stalling.Reset(stalledAfter)
		size, err := send(p)
		stalling.Stop()
		f.mu.Lock()

		p.release()
		c.writing, c.stalledSince = nil, time.Time{}
		f.stats.Bytes += uint64(size)
		if err != nil {
			return err
		}
		if c.role != confirming {
			f.confirm(c, c.sent)
		}
	}
}
