// These tests run the real bitflow-step against a real NATS server, a real Kafka and a real Mosquitto.
package brokers_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/testbin"
)

const patience = 2 * time.Minute

var bin = sync.OnceValues(func() (string, error) { return testbin.Dir("bitflow-step") })

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, holds func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := holds(); err != nil; err = holds() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// step is a process of bitflow-step, with an agent on a loopback address of its own.
type step struct {
	t            *testing.T
	args, env    []string
	address      string
	log, printed string // files
	process      *exec.Cmd
}

func newStep(t *testing.T, args ...string) *step {
	dir := t.TempDir()
	s := &step{t: t, args: append(args, "--agent"), log: filepath.Join(dir, "log"), printed: filepath.Join(dir, "out")}
	s.address = fmt.Sprintf("127.%d.%d.%d", 150+rand.N(50), rand.N(256), 1+rand.N(254))
	s.env = []string{"BITFLOW_BIND_ADDRESS=" + s.address, "BITFLOW_HEALTH_FILE=" + filepath.Join(dir, "healthy")}
	t.Cleanup(func() {
		s.kill()
		if t.Failed() {
			t.Logf("%v:\n%s", s.args, s.logged())
		}
	})
	return s
}

func start(t *testing.T, args ...string) *step { return newStep(t, args...).start() }

func (s *step) start() *step {
	s.t.Helper()
	dir, err := bin()
	check(s.t, err)
	log, err := os.OpenFile(s.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	check(s.t, err)
	defer log.Close()
	printed, err := os.Create(s.printed)
	check(s.t, err)
	defer printed.Close()
	s.process = exec.Command(filepath.Join(dir, "bitflow-step"), s.args...)
	s.process.Env, s.process.Stdout, s.process.Stderr = s.env, printed, log
	check(s.t, s.process.Start())
	return s
}

func (s *step) kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
}

// wait expects the step to end well.
func (s *step) wait() {
	s.t.Helper()
	process := s.process.Process
	defer time.AfterFunc(patience, func() { _ = process.Kill() }).Stop()
	check(s.t, s.process.Wait())
}

func (s *step) stop() {
	s.t.Helper()
	check(s.t, s.process.Process.Signal(syscall.SIGTERM))
	s.wait()
}

func (s *step) logged() string {
	log, _ := os.ReadFile(s.log)
	return string(log)
}

func (s *step) logs(pattern string) *step {
	s.t.Helper()
	eventually(s.t, func() error {
		if !regexp.MustCompile(pattern).MatchString(s.logged()) {
			return fmt.Errorf("%s does not log %q", s.args[0], pattern)
		}
		return nil
	})
	return s
}

// metric returns the first series of a name, or -1.
func (s *step) metric(name string) int {
	response, err := http.Get("http://" + s.address + ":9696/metrics")
	if err != nil {
		return -1
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	match := regexp.MustCompile(`(?m)^bitflow_step_` + name + `\{.*\} (\S+)$`).FindSubmatch(page)
	if match == nil {
		return -1
	}
	value, _ := strconv.ParseFloat(string(match[1]), 64)
	return int(value)
}

func (s *step) counts(name string, want int) {
	s.t.Helper()
	eventually(s.t, func() error {
		if got := s.metric(name); got != want {
			return fmt.Errorf("%s of %s is %d, want %d", name, s.args[0], got, want)
		}
		return nil
	})
}

// prints waits until the step's standard output is exactly that.
func (s *step) prints(want string) {
	s.t.Helper()
	var got []byte
	eventually(s.t, func() error {
		if got, _ = os.ReadFile(s.printed); len(got) < len(want) && strings.HasPrefix(want, string(got)) {
			return fmt.Errorf("got only\n%.2000s\nwant\n%.2000s", got, want)
		}
		return nil
	})
	if string(got) != want {
		s.t.Fatalf("got\n%.2000s\nwant\n%.2000s", got, want)
	}
}

// samplesIn returns those that are whole so far.
func samplesIn(path string) (samples []stream.Sample) {
	content, _ := os.ReadFile(path)
	reader := stream.NewReader(bytes.NewReader(content[:bytes.LastIndexByte(content, '\n')+1]))
	for {
		var s stream.Sample
		if reader.Read(&s) != nil {
			return samples
		}
		samples = append(samples, s)
	}
}

func (s *step) printsSample() stream.Sample {
	s.t.Helper()
	eventually(s.t, func() error {
		if len(samplesIn(s.printed)) == 0 {
			return errors.New("no sample has arrived")
		}
		return nil
	})
	return samplesIn(s.printed)[0]
}

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

var beginning = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// numbers is CSV with a sample for each, a second apart, from some hosts in turn.
func numbers(first, last, hosts int) string {
	text := []byte("time,tags,n\n")
	for n := first; n <= last; n++ {
		text = fmt.Appendf(text, "%s,host=h%d,%d\n", beginning.Add(time.Duration(n)*time.Second).Format(time.DateTime), n%hosts, n)
	}
	return string(text)
}

// publish has a step send CSV to an endpoint, and end.
func publish(t *testing.T, url, csv string) {
	t.Helper()
	start(t, "sink", "--in", fileWith(t, csv), "--out", url).wait()
}
