package history

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// linger is how long samples wait for more to share their request.
	linger = time.Second
	// These are the longest pauses after a failure, and between two questions to a history that is off.
	retryPause, offPause = 5 * time.Second, time.Minute
	// mostQueued is in bytes, however much memory there is.
	mostQueued = 64 << 20
)

// Reporter hears how sending goes. It is called from the sender's goroutine.
type Reporter interface {
	// Tried tells the outcome of an attempt to store something, or to find out whether the history is on. It is not called while the sender is Off.
	Tried(err error)
	// Refused tells of what the history will never take.
	Refused(lost Count, err error)
}

// Options say how to send.
type Options struct {
	Reporter Reporter
	// Capacity is the memory for the step's state. Samples may take half as much, and incidents a quarter.
	Capacity func() int64
	// Insist has the sender discard nothing: neither while the history is off, nor for want of room. AwaitRoom then bounds the queue.
	Insist bool
}

// Sender stores records in the background. No method but Await waits for the network.
type Sender struct {
	Options
	client  *Client
	off     atomic.Bool
	stop    context.CancelFunc
	stopped chan struct{}
	// filled wakes the sender, and urgent ends its lingering.
	filled, urgent chan struct{}

	mu    sync.Mutex
	queue queue
	// progress is closed and replaced whenever the queue has shrunk.
	progress chan struct{}
}

// Start begins by asking whether the history is on.
func Start(client *Client, options Options) *Sender {
	ctx, stop := context.WithCancel(context.Background())
	s := &Sender{
		Options: options, client: client, stop: stop, stopped: make(chan struct{}),
		filled: make(chan struct{}, 1), urgent: make(chan struct{}, 1), progress: make(chan struct{}),
	}
	go s.run(ctx)
	return s
}

// Stop returns what was not stored.
func (s *Sender) Stop() *pb.Records {
	s.stop()
	<-s.stopped
	return s.Waiting()
}

// Off reports whether the history is known to be off. The sender then discards what it is given.
func (s *Sender) Off() bool { return s.off.Load() }

// AddIncident queues a record, which must not change afterwards, in place of its earlier revisions. It reports whether
// there was room. There always is for a sequel, which follows a revision that was taken: that must not remain the last.
func (s *Sender) AddIncident(i *pb.Incident, sequel bool) bool {
	defer signal(s.urgent)
	return s.add(func(q *queue) bool { return sequel || s.hasRoomForIncidents(q) }, func(q *queue) { q.addIncident(i) })
}

// AddSample queues a copy of a sample, and reports whether there was room.
func (s *Sender) AddSample(source string, sample *stream.Sample) bool {
	return s.add(s.hasRoomForSamples, func(q *queue) { q.addSample(source, sample) })
}

// AddAll queues what Waiting has returned, whatever its size.
func (s *Sender) AddAll(records *pb.Records) {
	s.add(func(*queue) bool { return true }, func(q *queue) { q.addAll(records) })
}

// Waiting returns what is not yet stored.
func (s *Sender) Waiting() *pb.Records {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.all()
}

func (s *Sender) hasRoomForIncidents(q *queue) bool {
	return q.incidents.bytes < min(s.Capacity()/4, mostQueued)
}

func (s *Sender) hasRoomForSamples(q *queue) bool {
	return q.samples.bytes < min(s.Capacity()/2, mostQueued)
}

func (s *Sender) add(fits func(*queue) bool, add func(*queue)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Off() {
		return true
	}
	if !s.Insist && !fits(&s.queue) {
		return false
	}
	add(&s.queue)
	signal(s.filled)
	if s.queue.samples.bytes >= min(parcelSize, s.Capacity()/4) {
		signal(s.urgent)
	}
	return true
}

// AwaitRoom returns once there is room for a sample and for an incident.
func (s *Sender) AwaitRoom(ctx context.Context) error {
	return s.await(ctx, func(q *queue) bool { return s.hasRoomForSamples(q) && s.hasRoomForIncidents(q) }, func() {})
}

// AwaitStored returns once nothing waits any more. It calls progressed whenever something has been stored.
func (s *Sender) AwaitStored(ctx context.Context, progressed func()) error {
	return s.await(ctx, (*queue).isEmpty, progressed)
}

func (s *Sender) await(ctx context.Context, reached func(*queue) bool, progressed func()) error {
	for {
		s.mu.Lock()
		done, progress := reached(&s.queue), s.progress
		s.mu.Unlock()
		if done {
			return nil
		}
		signal(s.urgent)
		select {
		case <-progress:
			progressed()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *Sender) run(ctx context.Context) {
	defer close(s.stopped)
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval = 200 * time.Millisecond
	for {
		s.mu.Lock()
		parcel := s.queue.parcel()
		s.mu.Unlock()
		err := s.deliver(ctx, parcel)
		if ctx.Err() != nil {
			return
		}
		s.noteAnswer(err)
		if !s.Off() {
			s.Reporter.Tried(err)
		}
		if err == nil {
			pause.Reset()
			s.awaitWork(ctx)
			continue
		}
		pause.MaxInterval = retryPause
		if s.Off() {
			pause.MaxInterval = offPause
		}
		receive(ctx, nil, time.After(pause.NextBackOff()))
	}
}

// deliver asks whether the history is on if there are no items. It halves what is refused, so that one bad record costs no other.
func (s *Sender) deliver(ctx context.Context, items []*item) error {
	records := recordsOf(items)
	err := s.client.store(ctx, records)
	switch refused := errors.Is(err, errRefused); {
	case refused && len(items) > 1:
		if err := s.deliver(ctx, items[:len(items)/2]); err != nil {
			return err
		}
		return s.deliver(ctx, items[len(items)/2:])
	case refused:
		s.Reporter.Refused(CountOf(records), err)
	case err != nil:
		return err
	}
	s.shrink(func(q *queue) { q.remove(items) })
	return nil
}

// noteAnswer goes by the last answer that says whether the history is on. An outage says neither.
func (s *Sender) noteAnswer(err error) {
	if err == nil {
		s.off.Store(false)
	} else if errors.Is(err, ErrOff) && !s.Insist {
		s.off.Store(true)
		s.shrink(func(q *queue) { *q = queue{} })
	}
}

func (s *Sender) shrink(change func(*queue)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.queue)
	close(s.progress)
	s.progress = make(chan struct{})
}

// awaitWork returns once there is something to send, and it has lingered unless it is urgent.
func (s *Sender) awaitWork(ctx context.Context) {
	for ctx.Err() == nil {
		s.mu.Lock()
		empty, urgent := s.queue.isEmpty(), len(s.queue.incidents.items) > 0 || s.queue.samples.bytes >= parcelSize
		s.mu.Unlock()
		if empty {
			receive(ctx, s.filled, nil)
			continue
		}
		if !urgent {
			receive(ctx, s.urgent, time.After(linger))
		}
		return
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func receive(ctx context.Context, signalled <-chan struct{}, due <-chan time.Time) {
	select {
	case <-signalled:
	case <-due:
	case <-ctx.Done():
	}
}
