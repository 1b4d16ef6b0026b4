package watch

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"

	"github.com/wI2L/jsondiff"
	"golang.org/x/sync/semaphore"
)

// maxCompared bounds the work of one comparison, which holds both replies as trees.
const maxCompared = 2 << 20

// lastReply is what the page has of a route.
type lastReply struct {
	room   *semaphore.Weighted
	digest [sha256.Size]byte
	body   []byte // nil if there was no room for it
}

// replace returns the shortest message that gives the page this reply, which is an empty one if it has it.
func (l *lastReply) replace(body []byte) message {
	digest := sha256.Sum256(body)
	if digest == l.digest {
		return message{}
	}
	m := message{Value: body}
	if l.body != nil && len(body) <= maxCompared {
		if patch := patchBetween(l.body, body); patch != nil && len(patch) < len(body) {
			m = message{Patch: patch}
		}
	}
	l.forget()
	l.digest = digest
	if len(body) <= maxCompared && l.room.TryAcquire(int64(len(body))) {
		l.body = body
	}
	return m
}

func (l *lastReply) forget() {
	l.room.Release(int64(len(l.body)))
	l.body = nil
}

// patchBetween returns a JSON Patch, or nil if there is none.
func patchBetween(before, after []byte) json.RawMessage {
	// Without this, an item at the head of a list would change all the others. But its cost grows with the
	// square of a list's length, and a trace has thousands of points, and grows at its end.
	options := []jsondiff.Option{jsondiff.LCS()}
	if bytes.Contains(after, []byte(`"times":`)) {
		options = nil
	}
	patch, err := jsondiff.CompareJSON(before, after, options...)
	if err != nil || len(patch) == 0 {
		return nil
	}
	text, _ := json.Marshal(patch) // It was JSON before.
	return text
}
