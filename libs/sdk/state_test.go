package sdk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// adder sums its samples, and fails half way through a negative one.
type adder struct {
	sum      int
	finished bool
	seen     chan int
}

func (a *adder) Process(_ Source, s *stream.Sample) error {
	if a.sum += int(s.Values[0]); s.Values[0] < 0 {
		return errors.New("negative")
	}
	if a.seen != nil {
		a.seen <- a.sum
	}
	return nil
}

func (a *adder) Finish() error         { a.finished = true; return nil }
func (a *adder) Save() ([]byte, error) { return []byte(strconv.Itoa(a.sum)), nil }

func (a *adder) Restore(state []byte) (err error) {
	a.sum, err = strconv.Atoi(string(state))
	return err
}

func (p *pod) add(dir string, values ...int) (sum int, err error) {
	var step *adder
	err = p.run(Config{Inputs: []string{fileOf(p.t, values...)}, CheckpointDir: dir}, func(*Runtime) (Step, error) {
		step = &adder{}
		return step, nil
	}).wait()
	if err == nil && !step.finished {
		err = errors.New("the step was not told of the end")
	}
	return step.sum, err
}

func (p *pod) expectSum(want int, dir string, values ...int) {
	p.t.Helper()
	if got, err := p.add(dir, values...); err != nil || got != want {
		p.t.Fatalf("got %d, %v; want %d", got, err, want)
	}
}

func TestACorruptCheckpointFallsBackToThePreviousOneAndSaysSo(t *testing.T) {
	t.Parallel()
	p, dir := newPod(t), t.TempDir()
	p.expectSum(1, dir, 1)
	p.expectSum(11, dir, 10)
	check(t, os.Truncate(filepath.Join(dir, "0000000002.checkpoint"), 23))
	p.expectSum(101, dir, 100)

	warnings := p.logs.FilterMessageSnippet("falling back to the previous one").All()
	if len(warnings) != 1 || !strings.Contains(warnings[0].ContextMap()["error"].(string), "1 of 2 bytes") {
		t.Errorf("the log is %v", p.logs.All())
	}
}

func TestTheStateOfAStepThatFailsIsNotSaved(t *testing.T) {
	t.Parallel()
	p, dir := newPod(t), t.TempDir()
	p.expectSum(1, dir, 1)
	if _, err := p.add(dir, 10, -100); err == nil {
		t.Fatal("the step did not fail")
	}
	p.expectSum(1001, dir, 1000)
}

// faulty is an adder that does something more before it fails.
type faulty struct {
	*adder
	first func()
}

func (f faulty) Process(from Source, s *stream.Sample) error {
	f.first()
	return f.adder.Process(from, s)
}

func TestTheStateOfAStepThatFailsIsNotSavedByWhoeverWaitsForIt(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]func(*Runtime){
		"a stop": func(rt *Runtime) {
			rt.Stop(nil)
			runtime.Gosched()
		},
		"a checkpoint": func(rt *Runtime) {
			for rt.RequestCheckpoint(); len(rt.requests) > 0; {
				runtime.Gosched()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, dir := newPod(t), t.TempDir()
			err := p.run(Config{Inputs: []string{fileOf(t, -100)}, CheckpointDir: dir}, func(rt *Runtime) (Step, error) {
				return faulty{&adder{}, func() { first(rt) }}, nil
			}).wait()
			if err == nil || err.Error() != "negative" {
				t.Errorf("the step ended with %v", err)
			}
			p.expectSum(1, dir, 1)
		})
	}
}

func TestStateIsSavedRegularlyAndAtAStop(t *testing.T) {
	t.Parallel()
	for name, interval := range map[string]time.Duration{"regularly": 10 * time.Millisecond, "at a stop": time.Hour} {
		t.Run(name, func(t *testing.T) {
			p, a, dir, step := newPod(t), listen(t, "127.0.0.1:0"), t.TempDir(), &adder{seen: make(chan int, 1)}
			p.run(Config{Inputs: []string{a.url()}, CheckpointDir: dir, CheckpointInterval: interval}, func(*Runtime) (Step, error) { return step, nil })
			_, toA := a.accept()
			check(t, toA.Write(numbered(424242)))
			<-step.seen
			if interval == time.Hour {
				p.stop()
				if check(t, p.wait()); step.finished {
					t.Error("a stop was taken for the end")
				}
			}
			eventually(t, "the checkpoint", func() bool {
				files, _ := filepath.Glob(filepath.Join(dir, "*.checkpoint"))
				content, _ := os.ReadFile(append([]string{""}, files...)[len(files)])
				return strings.Contains(string(content), "424242")
			})
		})
	}
}

// slowToLoad is an adder that gives up on its state when it is stopped.
type slowToLoad struct {
	*adder
	rt *Runtime
}

func (s slowToLoad) Restore([]byte) error {
	s.rt.Stop(nil)
	return fmt.Errorf("load the model: %w", context.Canceled)
}

func TestAStopDuringRestoreLeavesTheCheckpointAlone(t *testing.T) {
	t.Parallel()
	p, dir := newPod(t), t.TempDir()
	p.expectSum(1, dir, 1)
	check(t, p.run(Config{Inputs: []string{fileOf(t)}, CheckpointDir: dir}, func(rt *Runtime) (Step, error) { return slowToLoad{&adder{}, rt}, nil }).wait())
	p.expectSum(11, dir, 10)
}

// learner changes its state in a goroutine of its own.
type learner struct {
	funcs
	saves chan struct{}
}

func (l learner) Save() ([]byte, error) { l.saves <- struct{}{}; return nil, nil }
func (learner) Restore([]byte) error    { return nil }

func TestARequestedCheckpointIsTakenEvenIfNoSampleHasCome(t *testing.T) {
	t.Parallel()
	a, step, runtimes := listen(t, "127.0.0.1:0"), learner{saves: make(chan struct{}, 1)}, make(chan *Runtime, 1)
	newPod(t).run(Config{Inputs: []string{a.url()}, CheckpointDir: t.TempDir(), CheckpointInterval: time.Hour}, func(rt *Runtime) (Step, error) {
		runtimes <- rt
		return step, nil
	})
	rt := <-runtimes
	for range 2 {
		rt.RequestCheckpoint()
		eventually(t, "a checkpoint", func() bool { return len(step.saves) > 0 })
		<-step.saves
	}
}

type (
	savesOnly      struct{ funcs }
	savesAsPointer struct{ savesOnly }
)

func (savesOnly) Save() ([]byte, error)      { return nil, nil }
func (*savesAsPointer) Restore([]byte) error { return nil }

func TestBadConfigurationsAreNamed(t *testing.T) {
	t.Parallel()
	for cause, test := range map[string]struct {
		config Config
		step   Step
	}{
		"no input":                         {Config{}, &adder{}},
		"neither a Process nor a Tick":     {Config{}, adder{}},
		"needs both Save":                  {Config{}, savesOnly{}},
		"return a pointer":                 {Config{}, savesAsPointer{}},
		"--out: ":                          {Config{Output: "ftp://x"}, &adder{}},
		"--checkpoint-interval: -1s is":    {Config{CheckpointInterval: -time.Second}, &adder{}},
		"open the checkpoints: mkdir /dev": {Config{CheckpointDir: os.DevNull + "/state"}, &adder{}},
	} {
		err := newPod(t).run(test.config, func(*Runtime) (Step, error) { return test.step, nil }).wait()
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
