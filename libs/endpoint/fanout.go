package endpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// hurriedPatience is how long a step that has to finish still waits for a consumer that is far behind.
const hurriedPatience = 7 * time.Second

const (
	whyUnheard = "no client is connected"
	whyTooSlow = "a client is too slow"
)

// fanout gives each sample to every client, at the pace of the fastest consumer.
type fanout struct {
	tally
	backlog *backlog
	clients []*client
	// places are where consumers that have left will go on, oldest first.
	places []place
	// taken is the first sample that no consumer has had. Those from there on are held for the next one.
	taken uint64

	// private is set if the stream is made for its one client. An observer then takes it from nobody.
	private bool

	live, hurried bool
	ended         bool  // no more samples will come
	failure       error // why no more samples can be taken
}

func newFanout(format stream.Format, opts Options) *fanout {
	f := &fanout{backlog: newBacklog(format), live: opts.Live}
	f.init(opts.Log)
	return f
}

func (f *fanout) write(ctx context.Context, s *stream.Sample) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.ready() {
		f.stats.Waiting = true
		err := f.await(ctx, f.moved, f.ready)
		f.stats.Waiting = false
		if err != nil {
			f.drop(1, "the step stopped while no client was ready")
			return err
		}
	}
	if f.failure != nil {
		return f.failure
	}
	f.enqueue(s)
	if f.live && !f.expectsConsumer() {
		f.dropHeld(whyUnheard)
	}
	return nil
}

// offer is write for a stream that nobody need be reading.
func (f *fanout) offer(s *stream.Sample) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.enqueue(s)
	f.taken = f.backlog.head
}

// ready reports whether a sample can be added without waiting.
func (f *fanout) ready() bool {
	switch {
	case f.live, f.failure != nil:
		return true
	case f.hurried:
		return f.bytesFrom(f.taken) < maxBacklog/2 || !f.hasConsumer()
	}
	wanted := false
	for _, c := range f.clients {
		if c.role == undecided && f.bytesFrom(c.next) >= maxBacklog/2 {
			return false // It will be decided in a moment, and must not have missed samples by then.
		}
		wanted = wanted || f.wants(c)
	}
	return wanted
}

func (f *fanout) bytesFrom(sample uint64) uint64 {
	return f.backlog.size - f.backlog.bytesBefore(sample)
}

func (f *fanout) hasConsumer() bool { return slices.ContainsFunc(f.clients, (*client).consumes) }

// expectsConsumer also counts those that may turn out to be one, or may come back.
func (f *fanout) expectsConsumer() bool {
	return slices.ContainsFunc(f.clients, func(c *client) bool { return c.role != observer }) || f.keepsPlaces()
}

func (f *fanout) enqueue(s *stream.Sample) {
	f.stats.Samples++
	grown, err := f.backlog.add(s)
	if err != nil {
		f.drop(1, err.Error())
	}
	if grown {
		f.trim()
	}
	f.added.Broadcast()
}

// trim forgets what nobody needs any more, and what is beyond the limit.
func (f *fanout) trim() {
	needed := f.taken
	for _, c := range f.clients {
		needed = min(needed, c.needs())
	}
	if f.keepsPlaces() {
		for _, p := range f.places {
			needed = min(needed, p.next)
		}
	}
	for b := f.backlog; len(b.chunks) > 1; b.forgetOldest() {
		switch end := b.chunks[1].first; {
		case end <= needed:
		case b.overfull() && (end <= f.taken || f.live || f.hurried): // Otherwise the pace bounds what is held.
			f.skipTo(end)
		default:
			return
		}
	}
}

// skipTo has everyone miss the samples before end.
func (f *fanout) skipTo(end uint64) {
	for _, c := range f.clients {
		if c.next < end && c.consumes() {
			f.drop(end-c.next, whyTooSlow)
		}
		c.next = max(c.next, end)
	}
	if f.taken < end && !f.hasConsumer() {
		f.drop(end-f.taken, whyUnheard)
		for i := range f.places {
			f.places[i].next = max(f.places[i].next, end)
		}
	}
	f.taken = max(f.taken, end)
	f.moved.Broadcast()
}

func (f *fanout) dropHeld(reason string) {
	f.drop(f.backlog.head-f.taken, reason)
	f.taken = f.backlog.head
	f.moved.Broadcast()
}

// flush waits until some consumer has taken all that has been written so far.
func (f *fanout) flush(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	head := f.backlog.head
	err := f.await(ctx, f.moved, func() bool { return f.taken >= head || f.failure != nil || f.live && !f.hasConsumer() })
	// These are dropped only when the output closes, and their messages must not be acknowledged before that.
	if err == nil && f.failure == nil && f.hurried && f.taken < head {
		return errors.New("no client has taken the last samples")
	}
	return cmp.Or(err, f.failure)
}

// drain waits for every consumer to get to the end of the stream, and counts what is then left.
func (f *fanout) drain(ctx context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.await(ctx, f.moved, func() bool { return len(f.clients) == 0 && (f.taken == f.backlog.head || !f.keepsPlaces()) })
	if !f.hasConsumer() {
		f.dropHeld("no client was there to take them at the end")
	}
	for _, c := range f.clients {
		if c.consumes() {
			f.drop(f.behind(c), "a client was still behind at the end")
		}
		c.role = observer // so that they are not counted again when it is disconnected
	}
}

func (f *fanout) hurry() {
	f.update(func() { f.hurried = true })
	time.AfterFunc(hurriedPatience, func() { f.update(func() { f.live = true }) })
}
