package sdk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
)

// answer is what came of asking one pod.
type answer struct {
	pod string
	peerReply
	err error
}

func (h *handover) send(ctx context.Context, pod string, timeout time.Duration, request peerRequest) (reply peerReply, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request.From = h.process.pod
	err = h.process.peers.Call(ctx, pod, request, &reply)
	return reply, err
}

func (h *handover) ask(ctx context.Context, pods []string, shards int, sources []string) []answer {
	answers := make([]answer, len(pods))
	var calls sync.WaitGroup
	for i, pod := range pods {
		calls.Go(func() {
			reply, err := h.send(ctx, pod, askTimeout, peerRequest{Verb: verbAsk, Shards: shards, Sources: sources})
			answers[i] = answer{pod, reply, err}
		})
	}
	calls.Wait()
	return answers
}

// finding is what the answers say of one source.
type finding struct {
	// from is the pod with the best copy, unless that is this one or there is none.
	from string
	best offer
	// copies are the pods that are known to have one.
	copies []string
	busy   bool
}

// weigh reads the answers about a source, of which this shard has that version, or 0. It adds to doubts.
func weigh(source string, own int64, shards int, answers []answer, doubts map[string]string) finding {
	f := finding{best: offer{Version: own}}
	for _, a := range answers {
		offered, offers := a.Offers[source]
		switch {
		case a.err != nil:
			doubts[a.pod] = "gave no answer: " + a.err.Error()
		case a.Busy[source]:
			doubts[a.pod], f.busy = "was removed while it still had the source", true
		case a.Shards != shards:
			doubts[a.pod] = fmt.Sprintf("counts %d shards, and not %d", a.Shards, shards)
		default:
			if offered.Version > 0 {
				f.copies = append(f.copies, a.pod)
			}
			nothingYet := f.from == "" && own == 0
			if offers && (nothingYet || offered.Version > f.best.Version) {
				f.from, f.best = a.pod, offered
			}
		}
	}
	return f
}

// ripe reports whether the wait is over. There is no limit to it while another shard is known to read the source.
func (c *claim) ripe(f finding, answers []answer, stateful bool, now time.Time) bool {
	if f.busy {
		c.moved, c.since = true, now
		return false
	}
	patience := briefPatience
	if c.moved && stateful {
		patience = movePatience
	}
	allAnswered := !slices.ContainsFunc(answers, func(a answer) bool { return c.doubts[a.pod] != "" })
	return allAnswered || f.best.Latest || now.Sub(c.since) >= patience
}

// taking is a source whose wait is over.
type taking struct {
	source string
	*claim
	finding
}

// takeSources asks once for the sources that wait, and lets those be read that are settled.
func (h *handover) takeSources(ctx context.Context) (more bool) {
	h.mu.Lock()
	sharding, claims, own := h.sharding, map[string]*claim{}, map[string]int64{}
	for source, c := range h.waiting {
		if len(claims) == sourcesPerCall {
			break
		}
		claims[source] = c
		if held := h.holdings.Sources[source]; held != nil {
			own[source] = held.Version
		}
	}
	h.mu.Unlock()
	if len(claims) == 0 {
		return false
	}
	if h.process.saidHandedOver.Load() {
		return true // Were the shard surplus again before that is taken back, it would be deleted with what it takes now.
	}

	answers := h.ask(ctx, formerReaders(sharding), sharding.Shards, slices.Collect(maps.Keys(claims)))
	if ctx.Err() != nil {
		return false
	}
	_, stateful := h.step.(SourceStateful)
	byPod := map[string][]taking{}
	for source, c := range claims {
		// Only of a pod that has been removed is there nothing new to learn.
		maps.DeleteFunc(c.doubts, func(pod, _ string) bool { return slices.Contains(sharding.Peers, pod) })
		if f := weigh(source, own[source], sharding.Shards, answers, c.doubts); c.ripe(f, answers, stateful, time.Now()) {
			byPod[f.from] = append(byPod[f.from], taking{source, c, f})
			if f.from != "" && f.best.Version > 0 { // This stays a doubt only if the fetch fails, and the pod is gone next time.
				c.moved, c.doubts[f.from] = true, "was removed before it had handed the model over"
			}
		}
	}
	for _, pod := range slices.Sorted(maps.Keys(byPod)) { // Those that need no fetch come first.
		if pod != "" {
			h.fetch(ctx, pod, sharding.Shards, byPod[pod])
			continue
		}
		for _, t := range byPod[pod] {
			h.take(t, false, nil)
		}
		h.changed.fire()
	}
	return true
}

func (h *handover) fetch(ctx context.Context, pod string, shards int, sources []taking) {
	request := peerRequest{Verb: verbFetch, Shards: shards}
	for _, t := range sources {
		request.Sources = append(request.Sources, t.source)
	}
	reply, err := h.send(ctx, pod, transferTimeout, request)
	if err != nil && ctx.Err() == nil {
		if h.process.degradedLog.Allow() {
			h.Log().Warn("Cannot fetch the state of sources", zap.String("pod", pod), zap.Error(err))
		}
		h.takeNew(sources)
	}
	if len(reply.States) == 0 {
		return
	}
	defer h.changed.fire()
	step, stateful := h.step.(SourceStateful)
	_ = h.call(func() error { // It fails only if the step has, which ends the session.
		for _, t := range sources {
			state, given := reply.States[t.source]
			if !given || !h.awaits(t) {
				continue
			}
			var refusal error
			if len(state) > 0 && stateful {
				refusal = step.RestoreSource(t.source, state)
			} else if stateful && t.best.Version > 0 && !h.neverGave(t.source) {
				step.DropSource(t.source) // What is left from an earlier stay has been worked off there.
			}
			h.take(t, len(state) > 0 || t.best.Version > 0, refusal)
		}
		return nil
	})
}

// takeNew gives up on the sources that are most likely new. A shard that was once the only one offers
// every source, so while its step is held back, no other could start on any.
func (h *handover) takeNew(sources []taking) {
	for _, t := range sources {
		if !t.moved && t.best.Version == 0 && time.Since(t.since) >= briefPatience {
			h.take(t, false, nil)
			h.changed.fire()
		}
	}
}

func (h *handover) neverGave(source string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	held := h.holdings.Sources[source]
	return held != nil && held.latest
}

func (h *handover) awaits(t taking) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.waiting[t.source] == t.claim
}

// take lets a source be read, unless it has left the list meanwhile. fetched says that its state has come from another shard.
func (h *handover) take(t taking, fetched bool, refusal error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.waiting[t.source] != t.claim {
		if fetched && refusal == nil { // Its next shard has to hear of this copy.
			h.holdings.Sources[t.source] = &holding{Version: max(t.best.Version, 1)}
		}
		return
	}
	delete(h.waiting, t.source)
	h.holdings.begin(t.source, t.best.Version, time.Now())

	copies, doubted := t.copies, slices.Sorted(maps.Keys(t.doubts))
	if fetched {
		copies = append(copies, t.from)
	}
	if t.moved {
		copies = append(copies, doubted...)
	}
	for _, pod := range copies {
		if !slices.Contains(h.sharding.Peers, pod) {
			continue
		}
		if h.owed[pod] == nil {
			h.owed[pod] = map[string]int64{}
		}
		h.owed[pod][t.source], h.unsaved = h.holdings.Sources[t.source].Version, true
	}

	switch _, stateful := h.step.(SourceStateful); {
	case refusal != nil:
		h.loseModel(t.source, fmt.Sprintf("the step refuses the state from pod %s: %v", t.from, refusal))
	case fetched:
		h.process.metrics.moved.Inc()
	case stateful && t.moved && len(doubted) > 0:
		h.loseModel(t.source, "pod "+doubted[0]+" "+t.doubts[doubted[0]])
	}
}

// loseModel is called with the lock.
func (h *handover) loseModel(source, cause string) {
	if time.Since(h.lost.at) > modelLossShown {
		h.lost.sources = 0
	}
	h.lost = modelLoss{h.lost.sources + 1, cause, time.Now()}
	h.process.metrics.lost.Inc()
	h.Log().Warn("A source starts without its model", zap.String("source", source), zap.String("cause", cause))
}

// releaseCopies tells the other shards which sources are safe here.
func (h *handover) releaseCopies(ctx context.Context) (more bool) {
	h.mu.Lock()
	due, unsaved := map[string]map[string]int64{}, h.unsaved
	h.unsaved = false
	for pod, sources := range h.owed {
		due[pod] = map[string]int64{}
		for source, version := range sources {
			if len(due[pod]) < sourcesPerCall {
				due[pod][source] = version
			}
		}
	}
	h.mu.Unlock()
	if len(due) == 0 {
		return false
	}
	if unsaved && h.secureNow(ctx) != nil {
		h.mu.Lock()
		h.unsaved = true
		h.mu.Unlock()
		_ = await(ctx, time.After(briefPatience)) // A disk that is full is no reason to keep the step saving.
		return true
	}
	var calls sync.WaitGroup
	for pod, versions := range due {
		calls.Go(func() {
			if reply, err := h.send(ctx, pod, requestTimeout, peerRequest{Verb: verbRelease, Versions: versions}); err == nil {
				h.released(pod, versions, reply.Busy)
			}
		})
	}
	calls.Wait()
	return true
}

func (h *handover) released(pod string, versions map[string]int64, busy map[string]bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.owed[pod], func(source string, version int64) bool {
		held := h.holdings.Sources[source]
		wentBack := held == nil || !held.latest // Should it come here once more, that pod is asked again.
		return versions[source] == version && (!busy[source] || wentBack)
	})
	if len(h.owed[pod]) == 0 {
		delete(h.owed, pod)
	}
}
