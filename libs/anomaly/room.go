package anomaly

import "slices"

// room is the memory for models.
type room struct {
	capacity, used int64
	refused        int // since the last sample began
}

func (r *room) take(size int64) bool {
	if r.used+size > r.capacity {
		r.refused++
		return false
	}
	r.used += size
	return true
}

// These are bytes of heap, with the rounding of the allocator. A test holds them to that.
func seriesSize(name string) int64   { return 7750 + int64(len(name)) }
func streamSize(key streamKey) int64 { return 1400 + int64(len(key.tags)) }

// sweep lets go of the streams that have been silent for longer than they were not. When others wait for room,
// it is enough that they have missed several turns.
func (s *Streams) sweep(crowded bool) {
	s.sweptAt = s.arrivals
	round := int64(len(s.streams) + len(s.seeds))
	for _, streams := range []map[streamKey]*tracked{s.streams, s.seeds} {
		for key, t := range streams {
			pace := max(t.pace, round)
			patience := max(8*leastMemory, pace*min(max(16, t.at.samples), int64(t.at.memory())))
			if crowded {
				patience = 16 * pace
				if t.at.samples == 1 { // Its pace is unknown. However many take turns, a wait that keeps doubling comes to outlast a round.
					patience = max(patience, min(t.arrivedAt, 1<<20))
				}
				t.dropDead(&s.room, true)
			}
			if s.arrivals-t.arrivedAt > patience && t.open == nil && !t.awaitsShard() {
				s.recorder.finish(t, func(*Record) bool { return true })
				s.room.used -= t.size(key)
				s.owned.set(key, t, "")
				delete(streams, key)
			}
		}
	}
}

func (t *tracked) size(key streamKey) int64 {
	size := streamSize(key)
	for _, m := range t.models {
		size += seriesSize(m.name)
	}
	return size
}

// sweepEvery is how often dead series are looked for, and the fewest samples that one must have missed.
const sweepEvery = 64

// dropDead lets go of the series that have been away for longer than they were there, or for a week.
// When others wait for room, a short absence is enough.
func (d *detector) dropDead(room *room, crowded bool) {
	d.catchUp()
	isDead := func(m *model) bool {
		patience := max(sweepEvery, min(m.age*m.stride, int64(d.at.memory())))
		if crowded {
			patience = min(patience, max(8, 4*m.stride))
		}
		return d.at.samples-m.seenAt > patience
	}
	if !slices.ContainsFunc(d.models, isDead) {
		return
	}
	for _, m := range d.models {
		if isDead(m) {
			delete(d.byName, m.name)
			room.used -= seriesSize(m.name)
		} else if slices.ContainsFunc(m.relation.peers[:], func(peer *model) bool { return peer != nil && isDead(peer) }) {
			m.setPeers([maxPeers]*model{})
		}
	}
	d.models = slices.DeleteFunc(d.models, isDead)
	for i := range d.columns {
		if c := &d.columns[i]; c.model != nil && isDead(c.model) {
			c.model = nil
		}
	}
}
