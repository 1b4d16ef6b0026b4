package compat

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// An upgrade restarts no pod, so steps of the release and steps of this checkout meet in one pipeline.
func TestStepsExchangeSamplesWithTheReleasesSteps(t *testing.T) {
	released, current := filepath.Join(t.TempDir(), "released"), program(t, "bitflow-step")
	run(t, "go", "build", "-C", checkOutRelease(t), "-o", released, "./tools/bitflow-step")

	const count = 60_000
	input := write(t, "in.csv", samples(0, count, func(i int) int { return i }))
	want := run(t, released, "sink", "--in", input)
	for name, c := range map[string]struct {
		producer, consumer string
		pushed             bool
	}{
		"the release serves":   {producer: released, consumer: current},
		"the release connects": {producer: current, consumer: released},
		"the release pushes":   {producer: released, consumer: current, pushed: true},
		"the release listens":  {producer: current, consumer: released, pushed: true},
	} {
		t.Run(name, func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "out.csv")
			var consumer *step
			if c.pushed {
				consumer = start(t, c.consumer, "sink", "--in", "listen://127.0.0.1:0", "--out", out)
				run(t, c.producer, "sink", "--in", input, "--out", consumer.address())
			} else {
				producer := start(t, c.producer, "sink", "--in", input, "--out", "listen://127.0.0.1:0")
				consumer = start(t, c.consumer, "sink", "--in", producer.address(), "--out", out)
				check(t, producer.Wait())
			}
			consumer.await(func() bool { return samplesIn(out) >= count })
			consumer.stop()
			if got := run(t, released, "sink", "--in", out); got != want {
				t.Errorf("got %d lines that differ from the %d that were sent", strings.Count(got, "\n"), strings.Count(want, "\n"))
			}
		})
	}
}

type step struct {
	*exec.Cmd
	t   *testing.T
	log string
}

func start(t *testing.T, program string, args ...string) *step {
	t.Helper()
	s := &step{exec.CommandContext(t.Context(), program, args...), t, filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(s.log)
	check(t, err)
	defer log.Close()
	s.Stderr = log
	check(t, s.Start())
	return s
}

func (s *step) await(condition func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	for ; !condition(); time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil {
			s.t.Fatalf("gave up waiting for %v\n%s", s.Args, read(s.t, s.log))
		}
	}
}

var listening = regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`)

func (s *step) address() string {
	s.t.Helper()
	s.await(func() bool { return listening.MatchString(read(s.t, s.log)) })
	return "tcp://" + listening.FindString(read(s.t, s.log))
}

func (s *step) stop() {
	s.t.Helper()
	check(s.t, s.Process.Signal(syscall.SIGTERM))
	if err := s.Wait(); err != nil {
		s.t.Fatalf("%v: %v\n%s", s.Args, err, read(s.t, s.log))
	}
}

func samplesIn(file string) int {
	content, _ := os.ReadFile(file) // It may not exist yet.
	return strings.Count(string(content), "\n20")
}
