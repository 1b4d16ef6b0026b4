package sdk

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// regionOfOne is an adder whose operator plays the coordinator. Whole regions are in tests/region.
type regionOfOne struct {
	*pod
	operator *operator
	input    feeder
	dir      string
	seen     chan int
}

func newRegionOfOne(t *testing.T) *regionOfOne {
	r := &regionOfOne{pod: newPod(t), input: listen(t, "127.0.0.1:0"), dir: t.TempDir(), seen: make(chan int, 1)}
	r.operator = r.withOperator()
	return r
}

func (r *regionOfOne) start(config Config, newStep Factory) {
	config.Inputs, config.CheckpointDir = []string{r.input.url()}, r.dir
	r.run(config, newStep)
}

func startRegionOfOne(t *testing.T) *regionOfOne {
	r := newRegionOfOne(t)
	r.operator.directive = inEpoch(&pb.Epoch{Number: 1, Joining: true, Open: true})
	r.start(Config{}, func(*Runtime) (Step, error) { return &adder{seen: r.seen}, nil })
	return r
}

func inEpoch(epoch *pb.Epoch) *pb.Directive { return &pb.Directive{RegionUid: "r", Epoch: epoch} }

func (r *regionOfOne) direct(d *pb.Directive) {
	r.operator.do(func() { r.operator.directive = d })
	r.hint()
}

func (r *regionOfOne) reports(what string, holds func(*pb.MemberReport) bool) {
	r.t.Helper()
	eventually(r.t, what, func() (held bool) {
		r.operator.do(func() { held = holds(&r.operator.report) })
		return held
	})
}

func TestAMemberWhoseRegionGoesWhileItStopsSavesByItself(t *testing.T) {
	t.Parallel()
	r := startRegionOfOne(t)
	_, toStep := r.input.accept()
	check(t, toStep.Write(numbered(7)))
	<-r.seen

	r.stop()
	r.reports("a request for a checkpoint", func(report *pb.MemberReport) bool { return report.GetWanted() == 1 })
	r.direct(nil)
	check(t, r.wait())
	newPod(t).expectSum(17, r.dir, 10)
}

func TestAMemberThatWouldReadItsSourceTwiceSaysSo(t *testing.T) {
	t.Parallel()
	r := newRegionOfOne(t)
	r.operator.directive = inEpoch(&pb.Epoch{Number: 1, Joining: true, Upstreams: []*pb.Upstream{{Source: "before", Address: "127.0.0.1"}}})
	r.start(Config{}, func(*Runtime) (Step, error) { return &adder{seen: r.seen}, nil })
	r.reports("the problem", func(report *pb.MemberReport) bool {
		return strings.Contains(report.GetProblem(), "exactly $"+envSource)
	})
}

func TestAbandonedCheckpointsDoNotPileUp(t *testing.T) {
	t.Parallel()
	r := startRegionOfOne(t)
	for id := int64(1); id <= 3; id++ {
		r.reports("the epoch", func(report *pb.MemberReport) bool { return report.GetEpoch() == id && report.GetLoaded() })
		r.direct(inEpoch(&pb.Epoch{Number: id, Joining: true, Open: true, Checkpoint: id, Draining: true}))
		r.reports("the checkpoint", func(report *pb.MemberReport) bool { return report.GetSaved() == id })
		if id < 3 {
			r.direct(inEpoch(&pb.Epoch{Number: id + 1, Joining: true, Checkpoint: id}))
		}
	}
	files, err := filepath.Glob(filepath.Join(r.dir, "*.checkpoint"))
	if check(t, err); len(files) != 2 || !strings.HasSuffix(files[0], ".r.0.checkpoint") || !strings.HasSuffix(files[1], ".r.3.checkpoint") {
		t.Errorf("got %v, want the complete checkpoint and that of this round", files)
	}
	r.direct(nil)
}

// blocked is an adder whose flush, like that of a program, fails if its work is abandoned.
type blocked struct {
	*adder
	rt *Runtime
}

func (b blocked) Process(from Source, s *stream.Sample) error {
	return errors.Join(b.adder.Process(from, s), b.rt.Emit(s))
}

func (b blocked) Flush() error { return b.rt.Context().Err() }

func TestAStepWithoutAReaderTakesItsStateIntoARegion(t *testing.T) {
	t.Parallel()
	r := newRegionOfOne(t)
	r.start(Config{Output: "listen://:9000"}, func(rt *Runtime) (Step, error) { return blocked{&adder{seen: r.seen}, rt}, nil })
	_, toStep := r.input.accept()
	check(t, toStep.Write(numbered(7)))
	<-r.seen

	r.direct(inEpoch(&pb.Epoch{Number: 1, Joining: true}))
	r.reports("the epoch", (*pb.MemberReport).GetLoaded)
	r.stop()
	check(t, r.wait())
	newPod(t).expectSum(17, r.dir, 10)
}
