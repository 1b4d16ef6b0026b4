package transform

import (
	"hash/maphash"
	"time"
	"weak"

	"bitflow.com/bitflow/libs/stream"
)

const (
	// forgetAfter is how long a plan that is not used is kept at least, while there is room.
	forgetAfter = 5 * time.Minute
	// maxKnownHeaders bounds the entries for headers that are long gone.
	maxKnownHeaders = 1 << 15
	planOverhead    = 512
)

// plans remembers the plan for each header.
//
// Most inputs give all samples of a stream one *Header. But a connection that carries several streams repeats a
// header at each change, as a new value with the same names, and a thousand hosts have the same names too.
type plans struct {
	rules *Rules
	room  func() int64

	lastHeader *stream.Header
	last       *plan
	// known does not keep a header alive, as each may be used for one sample only.
	known   map[weak.Pointer[stream.Header]]*plan
	byNames map[uint64]*plan
	seed    maphash.Seed
	size    int64
	sweptAt time.Time
}

func newPlans(rules *Rules, room func() int64) *plans {
	return &plans{
		rules: rules, room: room, seed: maphash.MakeSeed(), sweptAt: time.Now(),
		known: map[weak.Pointer[stream.Header]]*plan{}, byNames: map[uint64]*plan{},
	}
}

func (ps *plans) get(header *stream.Header) *plan {
	if header != ps.lastHeader {
		key := weak.Make(header)
		p := ps.known[key]
		if p == nil {
			p = ps.find(header)
			if len(ps.known) >= maxKnownHeaders {
				clear(ps.known)
			}
			ps.known[key] = p
		}
		ps.lastHeader, ps.last = header, p
	}
	ps.last.used = true
	return ps.last
}

func (ps *plans) find(header *stream.Header) *plan {
	names := header.Metrics()
	var hash uint64
	for _, name := range names {
		hash = hash*31 + maphash.String(ps.seed, name)
	}
	if p := ps.byNames[hash]; p != nil && p.in.Equal(header) {
		return p
	}
	ps.forget(hash)
	p := newPlan(ps.rules, header, names)
	p.size += planOverhead
	ps.makeRoom(p.size)
	ps.byNames[hash] = p
	ps.size += p.size
	return p
}

// makeRoom forgets plans at random when they do not all fit. Streams take turns, so the one that was used least recently is due next.
func (ps *plans) makeRoom(needed int64) {
	before := len(ps.byNames)
	if time.Since(ps.sweptAt) > forgetAfter {
		ps.sweptAt = time.Now()
		for hash, p := range ps.byNames {
			if !p.used {
				ps.forget(hash)
			}
			p.used = false
		}
	}
	if room := ps.room(); ps.size+needed > room {
		for hash := range ps.byNames {
			if ps.size+needed <= room/8*7 {
				break
			}
			ps.forget(hash)
		}
	}
	if len(ps.byNames) < before {
		clear(ps.known)
	}
}

func (ps *plans) forget(hash uint64) {
	if p := ps.byNames[hash]; p != nil {
		ps.size -= p.size
		delete(ps.byNames, hash)
	}
}
