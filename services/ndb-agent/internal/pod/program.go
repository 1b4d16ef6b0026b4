package pod

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"bitflow.com/bitflow/services/ndb-agent/internal/process"
)

const (
	// pollFast is for what a roll waits on, and pollSlow for a node that is up.
	pollFast = 100 * time.Millisecond
	pollSlow = time.Second
	// askTimeout is for DNS and for other pods. The address of one that is gone often gives no answer at all.
	askTimeout = 2 * time.Second
	// stopTimeout leaves part of the pod's grace period of 300 s for the last resort.
	stopTimeout = 4 * time.Minute
	// signalTimeout is how long one of NDB's daemons gets after SIGTERM, if it has anything to write.
	signalTimeout = 30 * time.Second
)

// A program is what differs between the types of node. The supervisor makes one call at a time.
type program interface {
	// prepare returns what to run, and the generation that it will start with. It is called again soon after
	// errWaiting and errNeedsWipe. Any other error is a failure.
	prepare(ctx context.Context) (cmd *exec.Cmd, generation int64, err error)
	// watch looks at the running process. An error is a reason to end it.
	watch(ctx context.Context) (sighting, error)
	// stop ends the process as gently as it can, and returns when it has ended.
	stop(ctx context.Context, p *process.Process)
}

// A sighting is what one look has shown. What it leaves empty stays as it was.
type sighting struct {
	up bool
	// serving is set for a node that may not be killed as a hung start, though it is not up yet.
	serving    bool
	generation int64
	version    string
	phase      int32
}

var (
	errWaiting   = errors.New("waiting")
	errNeedsWipe = errors.New("the volume's files were made with other settings, and the manager has not yet allowed an initial start")
)

func waitFor(format string, args ...any) error {
	return fmt.Errorf("%w for %s", errWaiting, fmt.Sprintf(format, args...))
}
