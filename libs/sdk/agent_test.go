package sdk

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/stream"
)

// diary is a step that says all that happens to it.
type diary chan string

func (d diary) Process(from Source, s *stream.Sample) error {
	d <- fmt.Sprint(from.Name, " ", s.Values[0])
	return nil
}

func (d diary) SourceChanged(source Source, change Change) error {
	d <- source.Name + map[Change]string{SourceAdded: " added", SourceChanged: " changed", SourceRemoved: " removed"}[change]
	return nil
}

func (d diary) expect(t *testing.T, entries ...string) {
	t.Helper()
	for _, want := range entries {
		select {
		case got := <-d:
			if got != want {
				t.Fatalf("the step saw %q, want %q", got, want)
			}
		case <-time.After(patience):
			t.Fatalf("gave up waiting for %q", want)
		}
	}
}

func TestSourcesComeMoveAndGo(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	t.Parallel()
	p, seen := newPod(t), make(diary, 100)
	o := p.withOperator()
	a, b, moved := listen(t, "127.0.0.1:0"), listen(t, "127.0.0.1:0"), listen(t, "127.0.0.1:0")
	p.run(Config{}, func(*Runtime) (Step, error) { return seen, nil })
	o.hears(t, "None not connected: source list")

	o.do(func() { o.sources["a"] = a.url() }) // and no hint: the poll finds it
	_, toA := a.accept()
	check(t, toA.Write(numbered(1)))
	seen.expect(t, "a added", "a 1")

	o.do(func() { o.sources["b"] = b.url() })
	p.hint()
	_, toB := b.accept()
	check(t, toB.Write(numbered(2)))
	seen.expect(t, "b added", "b 2")
	o.hears(t, "Full")

	o.do(func() { o.sources["b"] = "" }) // Its producer is missing.
	p.hint()
	o.hears(t, "Partial not connected: b")
	o.do(func() { o.sources["b"] = moved.url() })
	p.hint()
	_, toB = moved.accept()
	check(t, toB.Write(numbered(3)))
	seen.expect(t, "b changed", "b changed", "b 3")
	p.serves("/metrics", `bitflow_step_samples_in_total{source="b",step="step"} 2`)
	p.serves("/metrics", `bitflow_step_input_reconnects_total{source="b",step="step"} 1`)

	o.do(func() { delete(o.sources, "b") })
	p.hint()
	seen.expect(t, "b removed")
	check(t, toA.Write(numbered(4))) // on the first connection still
	seen.expect(t, "a 4")
	if metrics := p.get("/metrics"); strings.Contains(metrics, `source="b"`) || !strings.Contains(metrics, `bitflow_step_input_reconnects_total{source="a",step="step"} 0`) {
		t.Errorf("want no series of b, and no reconnect of a:\n%s", metrics)
	}
}

func TestALostInputAndAnAbsentOperatorAreNoReasonToDie(t *testing.T) {
	t.Parallel()
	p := newPod(t)
	o, a := p.withOperator(), listen(t, "127.0.0.1:0")
	o.sources["a"] = a.url()
	p.run(Config{StuckAfter: 20 * time.Millisecond}, passOn)
	conn, _ := a.accept()
	o.hears(t, "Full")

	o.do(func() { o.away = true })
	check(t, errors.Join(a.Close(), conn.Close()))
	eventually(t, "a report that fails", func() bool { return p.logs.FilterMessageSnippet("Cannot report").Len() > 0 })
	p.serves("/metrics", `bitflow_step_connectivity{state="None",step="step"} 1`)
	if live := p.get("/livez"); live != "200 ok\n" || !p.hasHealthFile() {
		t.Errorf("/livez says %q, and the health file exists: %v", live, p.hasHealthFile())
	}

	o.do(func() { o.away = false })
	o.hears(t, "None not connected: a")
	listen(t, a.Addr().String())
	o.hears(t, "Full")
}

func TestLivenessFailsWhileAStepIsStuck(t *testing.T) {
	t.Parallel()
	p, a, release := newPod(t), listen(t, "127.0.0.1:0"), make(chan error)
	p.run(Config{Agent: true, Inputs: []string{a.url()}, StuckAfter: 50 * time.Millisecond}, func(*Runtime) (Step, error) {
		return funcs(func(Source, *stream.Sample) error { return <-release }), nil
	})
	_, toA := a.accept()
	eventually(t, "the health file", p.hasHealthFile)
	check(t, toA.Write(numbered(1)))
	p.serves("/livez", "503 the step is stuck")
	eventually(t, "the health file to go", func() bool { return !p.hasHealthFile() })

	release <- nil
	p.serves("/livez", "200")
	eventually(t, "the health file", p.hasHealthFile)

	check(t, toA.Write(numbered(2)))
	release <- errors.New("fatal")
	if err := p.wait(); err == nil || p.hasHealthFile() {
		t.Errorf("the step ended with %v, and the health file exists: %v", err, p.hasHealthFile())
	}
}

type hangs struct {
	funcs
	release chan struct{}
}

func (h hangs) Close() error { <-h.release; return nil }

func TestLivenessFailsWhenStoppingHangs(t *testing.T) {
	t.Parallel()
	p, a, step := newPod(t), listen(t, "127.0.0.1:0"), hangs{release: make(chan struct{})}
	p.run(Config{Agent: true, Inputs: []string{a.url()}, StuckAfter: time.Second}, func(*Runtime) (Step, error) { return step, nil })
	defer close(step.release)
	a.accept()
	p.stop()
	p.serves("/livez", "503 stopping takes more than")
}

func TestCustomMetrics(t *testing.T) {
	t.Parallel()
	p, a, runtimes := newPod(t), listen(t, "127.0.0.1:0"), make(chan *Runtime, 1)
	p.run(Config{Agent: true, Inputs: []string{a.url()}}, func(rt *Runtime) (Step, error) {
		runtimes <- rt
		return passOn(rt)
	})
	rt := <-runtimes
	for range 2 {
		counter, err := rt.Counter("alarms_total", "Alarms.")
		check(t, err)
		counter.Inc()
	}
	p.serves("/metrics", `alarms_total{step="step"} 2`)
	for name, cause := range map[string]string{"alarms_total": "is a counter already", "two words": "a name has", "bitflow_step_queue_depth": "the agent's"} {
		if _, err := rt.Gauge(name, ""); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the gauge %q gives %v, want %q", name, err, cause)
		}
	}

	rt.SetConnected("database", false)
	p.serves("/metrics", `bitflow_step_connectivity{state="Partial",step="step"} 1`)
	rt.ForgetConnection("database")
	p.serves("/metrics", `bitflow_step_connectivity{state="Full",step="step"} 1`)
}

var longRun = flag.Int("samples", 1_500_000, "length of the run with a stalled consumer")

// flood emits as fast as it may.
type flood struct {
	rt   *Runtime
	sent *atomic.Int64
}

func (f flood) Tick(time.Time) (time.Duration, error) {
	return 0, f.rt.Emit(numbered(int(f.sent.Add(1))))
}

// Not parallel, as the heap is the whole process's.
func TestMemoryStaysFlatWithAStalledConsumer(t *testing.T) {
	p, sent := newPod(t), new(atomic.Int64)
	p.run(Config{Agent: true, Output: "listen://:9000", StuckAfter: 200 * time.Millisecond}, func(rt *Runtime) (Step, error) { return flood{rt, sent}, nil })
	dial := func() (conn net.Conn) {
		eventually(t, "the output", func() bool {
			conn, _ = net.Dial("tcp", p.address+":9000")
			return conn != nil
		})
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}

	dial() // and never read: alone, it holds the step back, which is not being stuck
	for last, still := int64(0), 0; still < 100; time.Sleep(5 * time.Millisecond) {
		if still++; sent.Load() != last || last == 0 {
			last, still = sent.Load(), 0
		}
	}
	if metrics, live := p.get("/metrics"), p.get("/livez"); live != "200 ok\n" || !strings.Contains(metrics, `bitflow_step_dropped_samples_total{output="listen://:9000",step="step"} 0`) {
		t.Fatalf("/livez says %q; want no drops in:\n%s", live, metrics)
	}

	// Beside a reader that keeps up, it misses samples.
	reader, sample, next := stream.NewReader(dial()), new(stream.Sample), 0.0
	heapAfter := func(samples int) int64 {
		for range samples {
			if check(t, reader.Read(sample)); next != 0 && sample.Values[0] != next {
				t.Fatalf("the reader that keeps up got %v, want %v", sample.Values[0], next)
			}
			next = sample.Values[0] + 1
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	early := heapAfter(500_000)
	late := heapAfter(*longRun)
	t.Logf("the heap has %d KiB after 500,000 samples, and %d KiB after %d more", early>>10, late>>10, *longRun)
	// The kernel decides when the stalled client's socket takes one more batch, so its queue may still be filling
	// at the first look. Without a bound, the run would leave some 30 MiB in it.
	if late-early > 12<<20 {
		t.Error("the heap has grown")
	}
	if metrics := p.get("/metrics"); strings.Contains(metrics, `bitflow_step_dropped_samples_total{output="listen://:9000",step="step"} 0`) {
		t.Errorf("no drop is counted:\n%s", metrics)
	}
}

func TestADegradedStepSaysSoUntilTheCauseEnds(t *testing.T) {
	t.Parallel()
	p, made := newPod(t), make(chan *Runtime, 1)
	o := p.withOperator()
	p.run(Config{}, func(rt *Runtime) (Step, error) {
		made <- rt
		return passOn(rt)
	})
	rt := <-made
	const connectivity = "None not connected: source list"
	rt.SetDegraded("Slow", "it is slow")
	o.hears(t, connectivity+" / Slow it is slow")
	rt.SetDegraded("Full", "it is full")
	o.hears(t, connectivity+" / Full it is full; it is slow")
	rt.SetDegraded("Full", "")
	rt.SetDegraded("Slow", "")
	o.hears(t, connectivity)
	p.serves("/livez", "200 ok")
}

func TestADegradedStepWithoutAnAgentLogsWithoutFlooding(t *testing.T) {
	t.Parallel()
	p := newPod(t).run(Config{Inputs: []string{fileOf(t, 1)}}, func(rt *Runtime) (Step, error) {
		for i := range 1000 {
			rt.SetDegraded("Counting", fmt.Sprint(i))
		}
		for range 1000 {
			rt.SetDegraded("Flapping", "again")
			rt.SetDegraded("Flapping", "")
		}
		return passOn(rt)
	})
	check(t, p.wait())
	counting, flapping := p.logs.FilterField(zap.String("reason", "Counting")).Len(), p.logs.FilterField(zap.String("reason", "Flapping")).Len()
	if counting != 1 || flapping < 2 || flapping > 10 {
		t.Errorf("logged a changing count %d times, and a flapping reason %d times", counting, flapping)
	}
}

func TestChangesOfADegradationAreDamped(t *testing.T) {
	for name, tc := range map[string]struct {
		at   func(second int) map[string]string
		want int
	}{
		"nothing":          {func(int) map[string]string { return nil }, 0},
		"a steady message": {func(int) map[string]string { return map[string]string{"A": "a"} }, 1},
		"a changing count": {func(second int) map[string]string { return map[string]string{"A": fmt.Sprint(second)} }, 12},
		"a flapping reason": {func(second int) map[string]string {
			return []map[string]string{{"A": "a"}, nil}[second%2]
		}, 66},
	} {
		d, reports, last := damper{flaps: newFlapLimiter()}, 0, degradation{}
		for second := range 3600 {
			if now := d.pass(degradationOf(tc.at(second)), time.Unix(int64(second), 0)); now != last {
				reports, last = reports+1, now
			}
		}
		if reports != tc.want {
			t.Errorf("%s: %d reports in an hour, want %d", name, reports, tc.want)
		}
	}
}
