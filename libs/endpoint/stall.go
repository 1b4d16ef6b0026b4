package endpoint

import (
	"cmp"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// stalledAfter is how long a write may take before its client counts as stalled.
	stalledAfter = time.Second
	// sendBuffer is asked of the kernel for each client. It takes twice that, and charges it to the pod.
	// Left alone, it would take 4 MiB for a client that does not read.
	sendBuffer = 128 << 10
	// maxStalledBytes is what stalled clients may hold together, in a pod that has eight times that or more.
	maxStalledBytes = 64 << 20
	// sparedClients may stall whatever they hold.
	sparedClients = 2
)

var errStalled = errors.New("it does not read, and too many other clients do not either")

// stall is what is known of a client that may have stopped reading.
type stall struct {
	// writing is the piece that is on its way. It stays in memory even when the backlog has forgotten it.
	writing      *piece
	stalledSince time.Time
	hangUp       func(error)
}

// noteStall hangs up on the clients that have stalled longest, until the rest hold no more than they may.
func (f *fanout) noteStall(c *client) {
	allowed := stalledAllowance()
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.writing == nil {
		return
	}
	c.stalledSince = time.Now()
	stalled := slices.DeleteFunc(slices.Clone(f.clients), func(c *client) bool { return c.stalledSince.IsZero() || c.hangUp == nil })
	slices.SortFunc(stalled, func(a, b *client) int {
		return cmp.Or(cmp.Compare(b.role, a.role), b.stalledSince.Compare(a.stalledSince))
	})
	for i, c := range stalled {
		allowed -= int64(2*sendBuffer + cap(c.writing.chunk.data))
		if allowed < 0 && i >= sparedClients {
			c.hangUp(errStalled)
			c.stalledSince = time.Time{}
		}
	}
}

// stalledAllowance asks anew each time, as Bitflow changes a pod's limit while it runs.
func stalledAllowance() int64 {
	allowed := min(maxStalledBytes, debug.SetMemoryLimit(-1)/8)
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		allowed = min(allowed, int64(limit/8))
	}
	return allowed
}
