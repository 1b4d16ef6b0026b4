package endpoint

import (
	"context"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

const (
	// sampleOverhead and nameOverhead are about what a sample and a metric's name take in memory.
	sampleOverhead, nameOverhead = 80, 64
	// pacedBatches are one that is being sent, and one that fills meanwhile.
	pacedBatches = 2
	// keptHeaders is how many headers a queue remembers to have counted.
	keptHeaders = 4096
)

// queue holds the samples of a batched output as they are, until the receiver has acknowledged them.
type queue struct {
	tally
	// batches are oldest first. The first takes no more once it is being sent.
	batches []*batch
	sending bool
	spare   *batch
	// queued counts the samples in them that are not dealt with, and head all that were ever added.
	queued int
	head   uint64
	// headers are shared by many samples, so each counts toward a batch's size only while it is new.
	headers map[*stream.Header]struct{}

	live, hurried, givenUp bool
}

type batch struct {
	samples []stream.Sample
	values  []float64 // of all samples
	size    int
	// first is the number of the first sample that is not dealt with, and end that of the one after the last.
	first, end uint64
}

func newQueue(opts Options) *queue {
	q := &queue{live: opts.Live, headers: map[*stream.Header]struct{}{}}
	q.init(opts.Log)
	return q
}

func (q *queue) write(ctx context.Context, s *stream.Sample) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.ready() {
		q.stats.Waiting = true
		err := q.await(ctx, q.moved, q.ready)
		q.stats.Waiting = false
		if err != nil {
			q.drop(1, "the step stopped while the receiver was not ready")
			return err
		}
	}
	q.enqueue(s)
	return nil
}

func (q *queue) offer(s *stream.Sample) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.enqueue(s)
}

func (q *queue) ready() bool {
	switch n := len(q.batches); {
	case q.live, q.givenUp, n < pacedBatches:
		return true
	case q.hurried:
		return q.size() < maxBacklog/2 || n == pacedBatches
	default:
		return n == pacedBatches && q.batches[n-1].size < BatchBytes
	}
}

func (q *queue) size() (size int) {
	for _, b := range q.batches {
		size += b.size
	}
	return size
}

func (q *queue) enqueue(s *stream.Sample) {
	q.stats.Samples++
	if err := s.Check(); err != nil {
		q.drop(1, err.Error())
		return
	}
	b := q.open()
	b.size += sampleOverhead + 8*len(s.Values) + len(s.Tags.String())
	if _, counted := q.headers[s.Header]; !counted {
		if len(q.headers) == keptHeaders || len(q.headers)*len(s.Values)*nameOverhead > maxBacklog {
			clear(q.headers)
		}
		q.headers[s.Header] = struct{}{}
		b.size += nameOverhead * len(s.Values)
	}
	start := len(b.values)
	b.values = append(b.values, s.Values...)
	b.samples = append(b.samples, stream.Sample{Time: s.Time, Tags: s.Tags, Header: s.Header, Values: slices.Clip(b.values[start:])})
	q.queued, q.head, b.end = q.queued+1, q.head+1, q.head+1
	q.added.Signal()
}

// open returns the batch that takes the next sample. Only a writer that cannot wait makes it drop the oldest.
func (q *queue) open() *batch {
	if n := len(q.batches); n > 0 && q.batches[n-1].size < BatchBytes && (n > 1 || !q.sending) {
		return q.batches[n-1]
	}
	for len(q.batches) >= minBacklogSamples+1 && q.size() >= maxBacklog {
		missed := len(q.batches[1].samples)
		q.batches, q.queued = slices.Delete(q.batches, 1, 2), q.queued-missed
		q.drop(uint64(missed), "the receiver is too slow or away")
	}
	b := q.spare
	if b == nil {
		b = new(batch)
	}
	b.first = q.head
	q.batches, q.spare = append(q.batches, b), nil
	return b
}

// next waits for a batch, and returns nil when ctx has ended.
func (q *queue) next(ctx context.Context) []stream.Sample {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ctx.Err() != nil || q.await(ctx, q.added, func() bool { return len(q.batches) > 0 }) != nil {
		return nil
	}
	q.sending = true
	return q.batches[0].samples
}

// advance notes that some samples of the batch that is being sent are dealt with.
func (q *queue) advance(samples int, sentAgain bool) {
	q.update(func() {
		b := q.batches[0]
		b.first, q.queued = b.first+uint64(samples), q.queued-samples
		if sentAgain {
			q.stats.Resent += uint64(samples)
		}
		if b.first < b.end {
			return
		}
		q.batches, q.sending = slices.Delete(q.batches, 0, 1), false
		if 8*cap(b.values) <= maxBacklog {
			clear(b.samples)
			*b = batch{samples: b.samples[:0], values: b.values[:0]}
			q.spare = b
		}
	})
}

// flush does not wait behind a live producer, whose samples may be dropped anyway.
func (q *queue) flush(ctx context.Context) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	head := q.head
	return q.await(ctx, q.moved, func() bool { return len(q.batches) == 0 || q.batches[0].first >= head || q.live })
}

func (q *queue) drain(ctx context.Context) {
	q.mu.Lock()
	defer q.mu.Unlock()
	_ = q.await(ctx, q.moved, func() bool { return len(q.batches) == 0 })
}

func (q *queue) hurry() {
	q.update(func() { q.hurried = true })
	time.AfterFunc(hurriedPatience, func() { q.update(func() { q.givenUp = true }) })
}
