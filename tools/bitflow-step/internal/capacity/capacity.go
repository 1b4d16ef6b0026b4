// Package capacity says how much memory a step may spend on its state.
//
// That follows the container's memory limit, which Bitflow changes while the pod runs, or GOMEMLIMIT if that is lower.
package capacity

import (
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	refresh = 2 * time.Second
	// overhead is what a step takes without any state: the program, and the buffers of its streams.
	overhead = 16 << 20
	// copies is the state itself, the two copies that a checkpoint makes, and one's worth for the garbage collector.
	copies   = 4
	minState = 1 << 20
	// unlimited stands for a limit that is not set, as it does for the Go runtime.
	unlimited = math.MaxInt64
)

var (
	following sync.Once
	state     atomic.Int64
)

// Bytes returns how much memory a step may spend on its state now. It is cheap enough to call for each sample.
func Bytes() int64 {
	Follow()
	return state.Load()
}

// Follow has the garbage collector keep to the container's limit from now on, so that garbage never gets a step killed.
func Follow() { following.Do(func() { update(debug.SetMemoryLimit(-1)) }) }

func update(given int64) {
	forState, forRuntime := limits{given, read(memlimit.FromCgroup), read(memlimit.FromSystem)}.divide()
	state.Store(forState)
	debug.SetMemoryLimit(forRuntime)
	time.AfterFunc(refresh, func() { update(given) })
}

func read(provider memlimit.Provider) int64 {
	limit, err := provider()
	if err != nil || limit == 0 { // There is none, or this system has no cgroups.
		return unlimited
	}
	return int64(min(limit, unlimited))
}

// limits are in bytes. The one that is given is GOMEMLIMIT.
type limits struct{ given, container, machine int64 }

func (l limits) divide() (forState, forRuntime int64) {
	forRuntime = l.given
	if l.container != unlimited {
		forRuntime = min(l.given, l.container/10*9) // The runtime does not count the program's code.
	}
	total := min(l.given, l.container, l.machine)
	if l.given == unlimited && l.container == unlimited {
		total = l.machine / 2
	}
	return max(minState, (total-overhead)/copies), forRuntime
}
