package pod

import (
	"context"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/process"
)

// scripted runs whichever script it is given next, and is seen as it is told.
type scripted struct {
	scripts chan string
	seen    atomic.Pointer[sighting]
	stopped atomic.Bool
}

func (p *scripted) prepare(context.Context) (*exec.Cmd, int64, error) {
	select {
	case script := <-p.scripts:
		return exec.Command("sh", "-c", script), 7, nil
	default:
		return nil, 0, waitFor("a script")
	}
}

func (p *scripted) watch(context.Context) (sighting, error) { return *p.seen.Load(), nil }

func (p *scripted) stop(_ context.Context, running *process.Process) {
	p.stopped.Store(true)
	running.Kill()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for: ", what)
		}
	}
}

func TestSupervisorFollowsItsProcessThroughEachState(t *testing.T) {
	p := &scripted{scripts: make(chan string, 1)}
	p.seen.Store(&sighting{phase: 4})
	s := newSupervisor(p)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		s.run(ctx)
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	await := func(what string, holds func(*pb.Node) bool) {
		t.Helper()
		eventually(t, what, func() bool { return holds(s.describe()) })
	}

	await("it says what it waits for", func(n *pb.Node) bool { return n.GetFailure() == "waiting for a script" })
	s.start() // There is nothing to kill yet.

	p.scripts <- "exit 0"
	await("a clean exit is a stop", func(n *pb.Node) bool { return n.GetState() == pb.State_STATE_STOPPED })
	p.scripts <- "echo ERROR no memory; echo bye; exit 1"
	s.start()
	await("a failure has its cause", func(n *pb.Node) bool {
		return n.GetState() == pb.State_STATE_FAILED && strings.HasSuffix(n.GetFailure(), "(exit status 1): ERROR no memory")
	})

	p.scripts <- "exec sleep 600"
	await("it starts again by itself", func(n *pb.Node) bool { return n.GetStartPhase() == 4 && n.GetGeneration() == 7 })
	p.seen.Store(&sighting{phase: 5})
	s.start()
	p.scripts <- "exec sleep 600"
	await("a hung start is replaced", func(n *pb.Node) bool { return n.GetKilledStarts() == 1 && s.restarts() == 3 })

	p.seen.Store(&sighting{phase: 101, serving: true})
	await("it serves", func(n *pb.Node) bool { return n.GetStartPhase() == 101 })
	s.start()
	p.seen.Store(&sighting{up: true, generation: 8})
	await("it is up, with a clean slate", func(n *pb.Node) bool {
		return n.GetState() == pb.State_STATE_UP && n.GetGeneration() == 8 && n.GetFailure() == "" && n.GetKilledStarts() == 0
	})
	s.start()

	cancel()
	<-ended
	if !p.stopped.Load() || s.restarts() != 3 {
		t.Errorf("stopped gently: %t, restarts: %d", p.stopped.Load(), s.restarts())
	}
}
