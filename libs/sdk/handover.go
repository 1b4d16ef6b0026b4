package sdk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"bitflow.com/bitflow/libs/endpoint"
)

// A source moves between shards in three calls, all made by the shard that gains it:
//
//  1. It asks those that may have had the source, until none reads it any more.
//  2. It fetches the best state that they offer, and starts to read.
//  3. Once that is in its checkpoint, it has them release their copies.
//
// Each call can be repeated, so after a crash on either side the move just starts again.

var (
	// movePatience is how long a source waits for a shard that may have its model, and does not answer.
	movePatience = 2 * time.Minute
	// briefPatience is for a source that is new, or whose model is most likely here.
	briefPatience = 5 * time.Second
	// transferTimeout includes the wait for a turn with the other shard's step.
	transferTimeout = time.Minute
)

const (
	askTimeout = 5 * time.Second
	// sourcesPerCall keeps a request within its limit, even with names of the greatest length.
	sourcesPerCall = 2000
	// modelLossShown is how long a step is degraded after a source has had to start without its model.
	modelLossShown = 30 * time.Minute
)

// handover is a session's part in moving sources. Its lock is taken after the step's turn, never before.
type handover struct {
	*session

	mu       sync.Mutex
	holdings holdings
	// sharding and listed are from the last list. listed is nil until the first.
	sharding endpoint.Sharding
	listed   map[string]bool
	// waiting are listed, but may not be read yet. reading counts the readers, which outlast the listing.
	waiting map[string]*claim
	reading map[string]int
	// owed has, by pod and source, the version that makes its copy outdated. If unsaved, a checkpoint comes first.
	owed    map[string]map[string]int64
	unsaved bool
	lost    modelLoss

	changed event
}

// claim is the wait for one source.
type claim struct {
	// moved is set if another shard is likely to have its model.
	moved bool
	since time.Time
	// doubts has why each pod that may have the source has not said so. Only the loop that takes sources touches it.
	doubts map[string]string
}

type modelLoss struct {
	sources int
	cause   string
	at      time.Time
}

func newHandover(s *session, held holdings) *handover {
	return &handover{session: s, holdings: held, waiting: map[string]*claim{}, reading: map[string]int{}, owed: map[string]map[string]int64{}}
}

// run takes and gives sources until ctx ends.
func (h *handover) run(ctx context.Context) {
	h.process.giver.Store(&giver{h, ctx})
	defer h.process.giver.Store(nil)
	defer h.process.setHandedOver(false)
	var loops sync.WaitGroup
	for _, work := range []func(context.Context) bool{h.takeSources, h.releaseCopies, h.retire} {
		loops.Go(func() { h.repeat(ctx, work) })
	}
	loops.Wait()
}

// repeat calls work after each change, and with a growing pause for as long as it has more to do.
func (h *handover) repeat(ctx context.Context, work func(context.Context) (more bool)) {
	const shortest, longest = 20 * time.Millisecond, 2 * time.Second
	for pause := shortest; ctx.Err() == nil; {
		changed := h.changed.next()
		var again <-chan time.Time
		if work(ctx) {
			again, pause = time.After(pause), min(pause*3/2, longest)
		}
		select {
		case <-again:
		case <-changed:
			pause = shortest
		case <-ctx.Done():
		}
	}
}

// follow is [endpoint.Following.Listed].
func (h *handover) follow(input int, list endpoint.List) {
	if input != h.process.assigned {
		return
	}
	listed, now := make(map[string]bool, len(list.Sources)), time.Now()
	for _, source := range list.Sources {
		listed[source.Name] = true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holdings.age(listed, now)
	rescaled := h.listed == nil || list.Shards != h.sharding.Shards
	if !rescaled && len(list.Peers) == len(h.sharding.Peers) && maps.Equal(listed, h.listed) {
		return
	}
	defer h.changed.fire()
	before := h.listed
	h.sharding, h.listed = list.Sharding, listed
	h.holdings.saved = h.holdings.saved || len(list.Peers) > 1
	if !isSurplus(list.Sharding) {
		h.process.setHandedOver(false)
	}

	maps.DeleteFunc(h.waiting, func(source string, _ *claim) bool { return !listed[source] })
	maps.DeleteFunc(h.owed, func(pod string, _ map[string]int64) bool { return !slices.Contains(list.Peers, pod) })
	alone := len(formerReaders(list.Sharding)) == 0
	for source := range listed {
		switch held := h.holdings.Sources[source]; {
		case before[source]:
		case alone:
			h.holdings.begin(source, 0, now)
		default:
			// It was read here until the last checkpoint, or nobody has fetched it since. A shard that could not reach this
			// one may have started on it all the same, so the others are asked, but not waited for long.
			resumes := held != nil && (held.Left.IsZero() || held.latest)
			h.waiting[source] = &claim{moved: rescaled && !resumes, since: now, doubts: map[string]string{}}
		}
	}
}

func isSurplus(s endpoint.Sharding) bool { return s.Shards > 0 && s.Shard >= s.Shards }

// formerReaders returns the pods that may have read a source which is now this shard's. When shards are
// added, a source moves only to a new one. So it comes from a lower shard, or from a surplus one.
func formerReaders(s endpoint.Sharding) (pods []string) {
	for shard, pod := range s.Peers {
		if shard < s.Shard || shard >= s.Shards {
			pods = append(pods, pod)
		}
	}
	return pods
}

// admit is [endpoint.Following.Admit].
func (h *handover) admit(ctx context.Context, from endpoint.Origin) (done func(), err error) {
	if from.Input != h.process.assigned {
		return func() {}, nil
	}
	for err = ctx.Err(); err == nil; {
		changed := h.changed.next()
		if h.startReading(from.Source) {
			return func() { h.stopReading(from.Source) }, nil
		}
		err = await(ctx, changed)
	}
	return nil, err
}

func (h *handover) startReading(source string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.listed[source] || h.waiting[source] != nil {
		return false
	}
	h.reading[source]++
	return true
}

func (h *handover) stopReading(source string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reading[source]--
	if h.reading[source] == 0 {
		delete(h.reading, source)
	}
}

// withHoldings is called in the step's turn.
func (h *handover) withHoldings(state []byte) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.holdings.join(state)
}

// secureNow returns once the step's state as it is now is in a checkpoint, if it takes any.
func (h *handover) secureNow(ctx context.Context) error {
	urgent := make(chan struct{})
	close(urgent)
	return h.secure(ctx, urgent, func() {})
}

func (h *handover) countSources() (listed, waiting int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.listed), len(h.waiting)
}

func (h *handover) lostModels() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.lost.at) > modelLossShown {
		return ""
	}
	return fmt.Sprintf("%d of its sources started without the model that another shard may have had, the last because %.600s", h.lost.sources, h.lost.cause)
}
