package watch

import (
	"crypto/sha256"
	"encoding/json"

	"github.com/wI2L/jsondiff"
	"golang.org/x/sync/semaphore"
)

const (
	// maxCompared bounds the work of one comparison, which holds both replies as trees.
	maxCompared = 2 << 20
	maxAligned  = 1000
)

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
	var from, to any
	if json.Unmarshal(before, &from) != nil || json.Unmarshal(after, &to) != nil {
		return nil
	}
	// Without this, an item at the head of a list would change all the others. But its time and memory grow with
	// the square of a list's length.
	var options []jsondiff.Option
	if max(longestList(from), longestList(to)) <= maxAligned {
		options = append(options, jsondiff.LCS())
	}
	patch, err := jsondiff.CompareWithoutMarshal(from, to, options...)
	if err != nil || len(patch) == 0 {
		return nil
	}
	text, _ := json.Marshal(patch) // It was JSON before.
	return text
}

func longestList(value any) (length int) {
	switch value := value.(type) {
	case []any:
		length = len(value)
		for _, item := range value {
			length = max(length, longestList(item))
		}
	case map[string]any:
		for _, field := range value {
			length = max(length, longestList(field))
		}
	}
	return length
}
