package sdk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const (
	// holdingsMark starts the state of a step that has had several shards. A line of JSON and the step's own state follow.
	holdingsMark = "bitflow-shard/1\n"
	// holdingKept is how long a source that has left the list, and that nobody has taken, is still offered.
	holdingKept = 24 * time.Hour
)

// holdings is the sources whose state a shard has. It is saved with that state, so the two cannot disagree.
type holdings struct {
	Sources map[string]*holding `json:"sources"`
	// Unlisted is set if the state goes back to a checkpoint without holdings, and so may have further sources.
	Unlisted bool `json:"unlisted,omitempty"`
	// saved is unset until the step has had several shards. Its checkpoints then hold its own state and no more.
	saved bool
}

type holding struct {
	// Version grows whenever a shard begins to read the source. It tells which of two copies a crash has left behind.
	Version int64 `json:"version"`
	// Left is when the source was found to have left the list.
	Left time.Time `json:"left,omitzero"`
	// latest is set if this process was the last to read the source, and has handed its state to nobody.
	latest bool
}

// splitState is the inverse of [holdings.join].
func splitState(state []byte) (_ holdings, own []byte, _ error) {
	h := holdings{Sources: map[string]*holding{}}
	rest, marked := bytes.CutPrefix(state, []byte(holdingsMark))
	if !marked {
		h.Unlisted = state != nil
		return h, state, nil
	}
	line, own, _ := bytes.Cut(rest, []byte("\n"))
	if err := json.Unmarshal(line, &h); err != nil {
		return h, nil, fmt.Errorf("read the shard's sources: %w", err)
	}
	h.saved = true
	return h, own, nil
}

func (h *holdings) join(own []byte) []byte {
	if !h.saved {
		return own
	}
	line, _ := json.Marshal(h) // our own types
	return slices.Concat([]byte(holdingsMark), line, []byte("\n"), own)
}

// begin notes that the shard reads a source, from a state of that version. The clock orders
// the versions of shards that could not reach each other.
func (h *holdings) begin(source string, from int64, now time.Time) {
	if last := h.Sources[source]; last != nil {
		from = max(from, last.Version)
	}
	h.Sources[source] = &holding{Version: max(from+1, now.UnixMilli()), latest: true}
}

// age forgets the sources that have long been off the list.
func (h *holdings) age(listed map[string]bool, now time.Time) {
	for source, held := range h.Sources {
		switch {
		case listed[source]:
		case held.Left.IsZero():
			held.Left = now
		case now.Sub(held.Left) > holdingKept:
			delete(h.Sources, source)
		}
	}
}
