package sdk

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"bitflow.com/bitflow/libs/sdk/internal/peer"
)

const (
	// bytesPerFetch is the size after which a reply takes no further state. The step waits while they are saved.
	bytesPerFetch = 4 << 20
	// resultsFirst is how long a source's last results get to reach their receiver, before the next shard's can.
	resultsFirst = 5 * time.Second
)

const verbAsk, verbFetch, verbRelease = "ask", "fetch", "release"

type peerRequest struct {
	Verb string `json:"verb"`
	From string `json:"from"`
	// Shards is their number by the caller's list.
	Shards  int      `json:"shards"`
	Sources []string `json:"sources,omitempty"`
	// Versions takes the place of Sources in a release. They are those of the caller's own copies.
	Versions map[string]int64 `json:"versions,omitempty"`
}

type peerReply struct {
	Shards int `json:"shards,omitempty"`
	// Busy are the sources that the shard still counts as its own.
	Busy   map[string]bool  `json:"busy,omitempty"`
	Offers map[string]offer `json:"offers,omitempty"`
	// Needs is set while the shard may yet have a call for the one that asks.
	Needs bool `json:"needs,omitempty"`
	// States has an empty one for a source of which nothing is kept, and may leave some for the next fetch.
	States map[string][]byte `json:"states,omitempty"`
}

// offer is a copy of a source's state. Version 0 means that there may be one.
type offer struct {
	Version int64 `json:"version"`
	Latest  bool  `json:"latest,omitempty"`
}

var errNotReady = errors.New("its step is starting or stopping")

// giver answers the other shards for as long as the step is fed.
type giver struct {
	*handover
	fed context.Context
}

func (p *process) servePeer(w http.ResponseWriter, r *http.Request) {
	g := p.giver.Load()
	if g == nil {
		http.Error(w, errNotReady.Error(), http.StatusServiceUnavailable)
		return
	}
	peer.Serve(p.peers, w, r, g.answer)
}

func (g *giver) answer(ctx context.Context, request peerRequest) (peerReply, error) {
	switch request.Verb {
	case verbAsk:
		return g.tell(request)
	case verbFetch:
		return g.give(ctx, request)
	case verbRelease:
		return g.release(ctx, request)
	default:
		return peerReply{}, fmt.Errorf("this release does not know the call %.40q", request.Verb)
	}
}

// tell needs no turn with the step, so a shard that is held back is not taken for dead.
func (g *giver) tell(request peerRequest) (peerReply, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listed == nil {
		return peerReply{}, errNotReady
	}
	reply := peerReply{
		Shards: g.sharding.Shards, Needs: len(g.waiting) > 0 || len(g.owed[request.From]) > 0,
		Busy: map[string]bool{}, Offers: map[string]offer{},
	}
	for _, source := range request.Sources {
		switch held := g.holdings.Sources[source]; {
		case g.owns(source):
			reply.Busy[source] = true
		case held != nil:
			reply.Offers[source] = offer{held.Version, held.latest}
		case g.holdings.Unlisted:
			reply.Offers[source] = offer{}
		}
	}
	return reply, nil
}

// owns is called with the lock.
func (h *handover) owns(source string) bool {
	return h.listed == nil || h.listed[source] || h.reading[source] > 0
}

// withStep calls the step, unless that may be closed. Its error ends the session, and stays in the pod.
func (g *giver) withStep(method func() error) error {
	called := false
	err := g.call(func() error {
		called = g.fed.Err() == nil
		if !called {
			return nil
		}
		return method()
	})
	if err != nil {
		g.end(err)
	}
	if err != nil || !called {
		return errNotReady
	}
	return nil
}

func (g *giver) give(ctx context.Context, request peerRequest) (peerReply, error) {
	reply := peerReply{States: map[string][]byte{}}
	err := g.withStep(func() (err error) {
		size := 0
		for _, source := range request.Sources {
			if size >= bytesPerFetch || ctx.Err() != nil {
				break
			}
			if !g.part(source, request.Shards) {
				continue
			}
			var state []byte
			if step, ok := g.step.(SourceStateful); ok {
				if state, err = step.SaveSource(source); err != nil {
					return fmt.Errorf("save the state of source %s: %w", source, err)
				}
			}
			reply.States[source], size = state, size+len(state)
		}
		return g.flush()
	})
	if err != nil {
		return peerReply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, resultsFirst)
	defer cancel()
	_ = g.passOn(ctx) // They stay queued, and then only come late.
	return reply, nil
}

// part reports whether a source may be handed out. Shards that disagree on their number could each think it theirs.
func (g *giver) part(source string, shards int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.owns(source) || g.sharding.Shards != shards {
		return false
	}
	if held := g.holdings.Sources[source]; held != nil {
		held.latest = false
	}
	return true
}

func (g *giver) release(ctx context.Context, request peerRequest) (peerReply, error) {
	reply := peerReply{Busy: map[string]bool{}}
	err := g.withStep(func() error {
		step, stateful := g.step.(SourceStateful)
		for source, version := range request.Versions {
			switch owned, outdated := g.letGo(source, version); {
			case owned:
				reply.Busy[source] = true
			case outdated && stateful:
				step.DropSource(source)
			}
		}
		return nil
	})
	if err == nil && len(reply.Busy) < len(request.Versions) {
		_ = g.secureNow(ctx) // Without that, a crash brings back copies, which their versions show to be old.
	}
	return reply, err
}

func (g *giver) letGo(source string, version int64) (owned, outdated bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.owns(source) {
		return true, false
	}
	if held := g.holdings.Sources[source]; held != nil && held.Version >= version {
		return false, false
	}
	delete(g.holdings.Sources, source)
	return false, true
}

// retire has a surplus shard report when it can go. What nobody has asked for by then is of sources that are gone.
func (h *handover) retire(ctx context.Context) (more bool) {
	h.mu.Lock()
	sharding, reads, holds := h.sharding, len(h.reading) > 0, len(h.holdings.Sources) > 0
	h.mu.Unlock()
	if !isSurplus(sharding) || h.process.handedOver.Load() {
		return false
	}
	if reads {
		return true
	}
	if holds {
		for _, a := range h.ask(ctx, sharding.Peers[:min(sharding.Shards, len(sharding.Peers))], sharding.Shards, nil) {
			if a.err != nil || a.Shards != sharding.Shards || a.Needs {
				return true
			}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sharding.Shards == sharding.Shards {
		h.process.setHandedOver(true)
		h.Log().Info("This shard is surplus, and has handed over its sources")
	}
	return false
}

func (p *process) setHandedOver(done bool) {
	p.handedOver.Store(done)
	p.linksChanged.fire() // It is reported with the connectivity.
}
