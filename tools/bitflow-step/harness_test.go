package main_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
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

	"bitflow.com/bitflow/tools/testbin"
)

const patience = 2 * time.Minute

var program string

func TestMain(m *testing.M) {
	dir, err := testbin.Dir("bitflow-step")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	program = filepath.Join(dir, "bitflow-step")
	m.Run()
}

// output collects what a process writes, and may be read while it does.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// process is a step that is killed with the test at the latest.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr output
}

func command(t *testing.T, args ...string) *process { return other(t, program, args...) }

// other is for any program.
func other(t *testing.T, program string, args ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	p := &process{Cmd: exec.CommandContext(ctx, program, args...), t: t}
	// Nothing is inherited, so that no step can find the developer's cluster.
	p.Env = []string{"HOME=" + t.TempDir(), "BITFLOW_BIND_ADDRESS=127.0.0.1"}
	p.Env = append(p.Env, "GORACE=atexit_sleep_ms=0") // The race detector would add a second to every exit.
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	t.Cleanup(func() {
		cancel()
		_ = p.Wait()
	})
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	check(p.t, p.Start())
	return p
}

// feed starts the process, and returns its standard input.
func (p *process) feed() io.WriteCloser {
	p.t.Helper()
	stdin, err := p.StdinPipe()
	check(p.t, err)
	p.start()
	return stdin
}

func send(t *testing.T, to io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(to, text)
	check(t, err)
}

// succeed waits for a clean exit, and returns the standard output.
func (p *process) succeed() string {
	p.t.Helper()
	if err := p.Wait(); err != nil {
		p.t.Fatalf("%v: %v\n%s", p.Args[1:], err, &p.stderr)
	}
	return p.stdout.String()
}

func (p *process) stop() string {
	p.t.Helper()
	check(p.t, p.Process.Signal(syscall.SIGTERM))
	return p.succeed()
}

func (p *process) await(what string, condition func() bool) {
	p.t.Helper()
	poll, deadline := time.Tick(5*time.Millisecond), time.After(patience)
	for !condition() {
		select {
		case <-poll:
		case <-deadline:
			p.t.Fatalf("%v: gave up waiting for %s\n%s", p.Args[1:], what, &p.stderr)
		}
	}
}

func (p *process) awaitOutput(text string, times int) {
	p.t.Helper()
	p.await(fmt.Sprintf("%q %d times", text, times), func() bool { return strings.Count(p.stdout.String(), text) >= times })
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	p.await(fmt.Sprintf("%q in the log", text), func() bool { return strings.Contains(p.stderr.String(), text) })
}

// freePort is for a program that cannot say which port it has chosen.
func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

var listening = regexp.MustCompile(`Listening.*"address": "([^"]+)"`)

func (p *process) address() string {
	p.t.Helper()
	p.await("the server", func() bool { return listening.MatchString(p.stderr.String()) })
	return listening.FindStringSubmatch(p.stderr.String())[1]
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "samples.csv")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
