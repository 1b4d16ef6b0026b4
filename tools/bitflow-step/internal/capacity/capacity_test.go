package capacity

import (
	"runtime/debug"
	"testing"
)

const mib = 1 << 20

func TestTheLowestLimitCounts(t *testing.T) {
	for name, tc := range map[string]struct {
		limits
		state, runtime int64
	}{
		"a container":                    {limits{unlimited, 80 * mib, 8192 * mib}, 16 * mib, 72 * mib},
		"GOMEMLIMIT alone":               {limits{6016 * mib, unlimited, 8192 * mib}, 1500 * mib, 6016 * mib},
		"GOMEMLIMIT in a container":      {limits{48 * mib, 80 * mib, 8192 * mib}, 8 * mib, 48 * mib},
		"a container that has shrunk":    {limits{500 * mib, 80 * mib, 8192 * mib}, 16 * mib, 72 * mib},
		"neither":                        {limits{unlimited, unlimited, 8192 * mib}, 1020 * mib, unlimited},
		"a limit that leaves no room":    {limits{8 * mib, unlimited, 8192 * mib}, mib, 8 * mib},
		"a container beyond the machine": {limits{unlimited, 8000 * mib, 1040 * mib}, 256 * mib, 7200 * mib},
	} {
		if state, runtime := tc.divide(); state != tc.state || runtime != tc.runtime {
			t.Errorf("%s: %d for the state and %d for the runtime, want %d and %d", name, state, runtime, tc.state, tc.runtime)
		}
	}
}

func TestBytesFollowsTheLimitThatTheProcessWasGiven(t *testing.T) {
	debug.SetMemoryLimit(48 * mib)
	if got := Bytes(); got != 8*mib {
		t.Errorf("got %d bytes", got)
	}
}
