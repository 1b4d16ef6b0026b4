package sdk

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func (o *operator) hearsOf(t *testing.T, text string) {
	t.Helper()
	eventually(t, text, func() (heard bool) {
		o.do(func() { heard = strings.Contains(o.reported, text) })
		return heard
	})
}

func TestASourceThatCannotBeReadDegradesTheStep(t *testing.T) {
	t.Parallel()
	p, junk := newPod(t), listen(t, "127.0.0.1:0")
	o := p.withOperator()
	o.sources["odd"] = "kafka://broker.invalid:9092/topic"
	p.run(Config{}, passOn)
	o.hearsOf(t, `UnreadableSource source odd cannot be read: unknown scheme "kafka"`)

	o.do(func() { o.sources = map[string]string{"junk": junk.url()} })
	p.hint()
	conn, _ := junk.accept()
	_, err := io.WriteString(conn, "time,a\n2024-01-01,1\nnonsense\n")
	check(t, err)
	eventually(t, "the log", func() bool { return p.logs.FilterMessage("Not connected, retrying").Len() > 0 })
	_, toStep := junk.accept()
	check(t, toStep.Write(numbered(1)))
	o.hears(t, "Full")
}

func TestADroppedSampleDegradesTheStep(t *testing.T) {
	t.Parallel()
	p, input := newPod(t), listen(t, "127.0.0.1:0")
	o := p.withOperator()
	p.run(Config{Inputs: []string{input.url()}, Output: os.DevNull}, func(rt *Runtime) (Step, error) {
		return funcs(func(_ Source, s *stream.Sample) error {
			s.Time = time.Time{}
			return rt.Emit(s)
		}), nil
	})
	_, toStep := input.accept()
	check(t, toStep.Write(numbered(1)))
	o.hearsOf(t, "DroppingSamples file:///dev/null has dropped 1 samples, the last because invalid sample")
}

// batcher holds its samples until it is flushed.
type batcher struct {
	rt   *Runtime
	held []stream.Sample
	seen chan int
}

func (b *batcher) Process(_ Source, s *stream.Sample) error {
	b.held = append(b.held, s.Clone())
	b.seen <- len(b.held)
	return nil
}

func (b *batcher) Flush() error {
	for ; len(b.held) > 0; b.held = b.held[1:] {
		if err := b.rt.Context().Err(); err != nil {
			return err
		}
		if err := b.rt.Emit(&b.held[0]); err != nil {
			return err
		}
	}
	return nil
}

func TestAMemberCompletesItsWorkWhenItsRegionIsDeleted(t *testing.T) {
	t.Parallel()
	r, out := newRegionOfOne(t), filepath.Join(t.TempDir(), "out.csv")
	r.operator.directive = inEpoch(&pb.Epoch{Number: 1, Joining: true, Open: true})
	r.start(Config{Output: out}, func(rt *Runtime) (Step, error) { return &batcher{rt: rt, seen: r.seen}, nil })
	_, toStep := r.input.accept()
	check(t, toStep.Write(numbered(7)))
	<-r.seen
	r.direct(nil)
	eventually(t, "the sample that was held", func() bool {
		written, _ := os.ReadFile(out)
		return strings.HasSuffix(string(written), ",,7\n")
	})
}
