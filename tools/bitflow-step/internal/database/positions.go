package database

import (
	"crypto/sha256"
	"fmt"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"bitflow.com/bitflow/libs/stream"
)

// maxStreams bounds memory. The stream that has been silent longest makes room.
const maxStreams = 16384

// Position is how far a stream has got: its latest time, and how many samples in a row have had that time.
type Position struct {
	// Stream is a hash of a source and a set of tags.
	Stream  [16]byte
	Time    int64
	Repeats int
}

// Positions follows each stream by itself, as a merge interleaves its inputs in another order each time it sends them.
type Positions struct {
	latest *simplelru.LRU[[16]byte, Position]
}

// NewPositions goes on from what All has returned.
func NewPositions(saved []Position) Positions {
	latest, _ := simplelru.NewLRU[[16]byte, Position](maxStreams, nil) // It fails only for a size of zero.
	for _, at := range saved {
		latest.Add(at.Stream, at)
	}
	return Positions{latest}
}

// Advance returns the position of a source's next sample.
func (p Positions) Advance(source string, s *stream.Sample) Position {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %s", source, s.Tags))
	id := [16]byte(hash[:])
	at, known := p.latest.Get(id)
	if !known || at.Time != s.Time.UnixNano() {
		at = Position{Stream: id, Time: s.Time.UnixNano()}
	}
	at.Repeats++
	p.latest.Add(id, at)
	return at
}

// All returns the position of each stream.
func (p Positions) All() []Position { return p.latest.Values() }
