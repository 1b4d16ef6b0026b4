package sdk

import (
	"context"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/endpoint"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// inlets stands in for a broker: it hands the test the step's inlet. The real ones are in tests/brokers.
type inlets chan *endpoint.Inlet

var brokers sync.Map // by host

func init() {
	endpoint.Register(endpoint.Protocol{Scheme: "broker", Input: func(a endpoint.Address) (endpoint.Source, error) {
		found, _ := brokers.Load(a.URL.Host)
		return found.(inlets), nil
	}})
}

func (i inlets) Receive(ctx context.Context, in *endpoint.Inlet) error {
	i <- in
	<-ctx.Done()
	return nil
}

func (p *pod) runOnBroker(config Config, newStep Factory) *endpoint.Inlet {
	handed := make(inlets, 10)
	brokers.Store(p.address, handed)
	config.Inputs, config.CheckpointInterval = []string{"broker://" + p.address}, time.Hour
	p.run(config, newStep)
	return <-handed
}

// securing is an urgent call of Secured.
type securing struct {
	marked atomic.Bool
	result chan error
}

func secure(t *testing.T, in *endpoint.Inlet) *securing {
	s, urgent := &securing{result: make(chan error, 1)}, make(chan struct{})
	close(urgent)
	go func() { s.result <- in.Secured(t.Context(), urgent, func() { s.marked.Store(true) }) }()
	return s
}

func (s *securing) isPending(t *testing.T) {
	t.Helper()
	eventually(t, "the mark", s.marked.Load)
	select {
	case err := <-s.result:
		t.Fatalf("the samples count as secured too early: %v", err)
	case <-time.After(200 * time.Millisecond):
	}
}

func TestAMessageIsSecuredOncePassedOnAndThenCheckpointed(t *testing.T) {
	t.Parallel()
	p, dir := newPod(t), t.TempDir()
	checkpoints := func() int {
		files, _ := filepath.Glob(filepath.Join(dir, "*.checkpoint"))
		return len(files)
	}
	receiver := listen(t, "127.0.0.1:0")
	in := p.runOnBroker(Config{CheckpointDir: dir, Output: receiver.url()}, func(rt *Runtime) (Step, error) { return blocked{&adder{}, rt}, nil })
	conn, _ := receiver.accept()
	say(t, conn, "bitflow/1:consume test")
	check(t, in.Deliver(numbered(7)))

	s := secure(t, in)
	if s.isPending(t); checkpoints() > 0 {
		t.Fatal("the state is saved before its results are passed on")
	}
	say(t, conn, "taken 1")
	if check(t, <-s.result); checkpoints() != 1 {
		t.Fatal("the samples count as secured without a checkpoint")
	}
	_ = conn.Close()
}

func say(t *testing.T, conn net.Conn, line string) {
	_, err := conn.Write([]byte(line + "\n"))
	check(t, err)
}

func TestInARegionAMessageIsSecuredByACompleteCheckpoint(t *testing.T) {
	t.Parallel()
	r := newRegionOfOne(t)
	r.operator.directive = inEpoch(&pb.Epoch{Number: 1, Joining: true, Open: true})
	in := r.runOnBroker(Config{CheckpointDir: r.dir}, func(*Runtime) (Step, error) { return &adder{}, nil })
	check(t, in.Deliver(numbered(7)))

	s := secure(t, in)
	r.reports("a request for a checkpoint", func(report *pb.MemberReport) bool { return report.GetWanted() == 1 })
	r.direct(inEpoch(&pb.Epoch{Number: 1, Joining: true, Open: true, Checkpoint: 1, Draining: true}))
	r.reports("the checkpoint", func(report *pb.MemberReport) bool { return report.GetSaved() == 1 })
	s.isPending(t)
	r.direct(inEpoch(&pb.Epoch{Number: 1, Joining: true, Open: true, Checkpoint: 1, Complete: 1}))
	check(t, <-s.result)
	r.direct(nil)
}
