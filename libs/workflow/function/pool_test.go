//go:build linux

package function

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
)

// occupy starts calls that last until the returned function is called, which expects them to succeed.
func (s *subject) occupy(calls int) (release func()) {
	file := filepath.Join(s.t.TempDir(), "released")
	var running sync.WaitGroup
	for range calls {
		running.Go(func() {
			if _, err := s.call(fmt.Sprintf(`{"do":"await","file":%q}`, file)); err != nil {
				s.t.Error(err)
			}
		})
	}
	return func() {
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			s.t.Error(err)
		}
		running.Wait()
	}
}

func (s *subject) awaitPool(busy, waiting int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%d processes are busy and %d calls wait", busy, waiting), func() bool {
		p := s.pools["f"]
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.loaded-len(p.idle) == busy && len(p.waiting) == waiting && p.starting == 0
	})
}

func TestAPoolGrowsUnderLoadAndShrinksWithout(t *testing.T) {
	t.Parallel()
	s := startMisbehaving(t, serverless.Python, Options{MaxProcesses: 3, IdleTimeout: 200 * time.Millisecond})
	release := s.occupy(5)
	s.awaitPool(3, 2)
	release()

	// A trickle of calls must not keep the extras alive by taking turns on them.
	eventually(t, "the extras are retired", func() bool {
		s.mustCall(t, `{}`)
		return s.processes() == 1
	})
	if s.noted(&s.failed, " ") {
		t.Errorf("retiring counted as failure: %q", s.failed)
	}
}

func TestACallAvoidsABusyProcessAndACrashFailsNoOther(t *testing.T) {
	t.Parallel()
	s := startMisbehaving(t, serverless.Python, Options{})
	busy := s.mustCall(t, `{"do":"pid"}`)
	release := s.occupy(1)
	defer release()
	s.awaitPool(1, 0)

	if got := s.mustCall(t, `{"do":"pid"}`); got == busy {
		t.Errorf("the busy process %s got the call", busy)
	}
	_, err := s.call(`{"do":"crash"}`)
	wantError(t, err, "crashed")
}

func TestADeadProcessIsReplacedWithoutACall(t *testing.T) {
	t.Parallel()
	s := startMisbehaving(t, serverless.Python, Options{})
	pid, _ := strconv.Atoi(s.mustCall(t, `{"do":"pid"}`))
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	eventually(t, "another has loaded", func() bool { return s.noted(&s.printed, "loading\nloading") && s.processes() == 1 })
}

func TestAFunctionThatFailedToLoadIsTriedAgain(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "model")
	s := start(t, serverless.Python, fmt.Sprintf("open(%q)\ndef handler(p): pass", file), Options{})
	_, err := s.call(`{}`)
	wantError(t, err, "FileNotFoundError")

	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	eventually(t, "it has loaded", func() bool { return s.Status()[0] == serverless.FunctionProcesses{Name: "f", Processes: 1} })
	s.mustCall(t, `{}`)
}

func TestAFunctionThatLoadsOnlyOnceAtATimeSurvivesACrash(t *testing.T) {
	t.Parallel()
	// Like one that listens on a port.
	s := start(t, serverless.Python, `
import fcntl, os, time
only = open("lock", "w")
fcntl.flock(only, fcntl.LOCK_EX | fcntl.LOCK_NB)
def handler(p):
    while "file" in p and not os.path.exists(p["file"]): time.sleep(0.005)
    if "exit" in p: os._exit(3)`, Options{})
	release := s.occupy(2)
	eventually(t, "a second process has failed to load", func() bool {
		p := s.pools["f"]
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.failure != nil
	})
	release()
	s.awaitPool(0, 0)

	_, err := s.call(`{"exit":true}`)
	wantError(t, err, "exited with status 3")
	s.mustCall(t, `{}`)
}

func TestCancellingKillsARunningCallAndDropsAWaitingOne(t *testing.T) {
	t.Parallel()
	s := startMisbehaving(t, serverless.Python, Options{MaxProcesses: 1})
	pid := s.mustCall(t, `{"do":"pid"}`)
	ctx, cancel := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	for range 2 {
		calls.Go(func() {
			if _, err := s.Call(ctx, "f", []byte(`{"do":"hang"}`)); !errors.Is(err, context.Canceled) {
				t.Errorf("the call ended with %v", err)
			}
		})
	}
	s.awaitPool(1, 1)
	eventually(t, "the call has arrived", func() bool { return s.noted(&s.printed, "hanging") })
	cancel()
	calls.Wait()
	if running(pid) {
		t.Error("the hung process still runs")
	}
	s.mustCall(t, `{}`)
}

func TestClosingFailsCallsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := startMisbehaving(t, serverless.Python, Options{MaxProcesses: 1})
	pid, child := s.mustCall(t, `{"do":"pid"}`), s.mustCall(t, `{"do":"spawn","command":["sleep","600"]}`)
	var calls sync.WaitGroup
	for range 2 {
		calls.Go(func() {
			if _, err := s.call(`{"do":"hang"}`); !errors.Is(err, ErrClosed) {
				t.Errorf("the call ended with %v", err)
			}
		})
	}
	s.awaitPool(1, 1)
	s.Close()
	calls.Wait()

	eventually(t, "its processes have ended", func() bool { return !running(pid) && !running(child) })
	if _, err := os.Stat(s.dir); err == nil {
		t.Errorf("%s is left", s.dir)
	}
}

func TestNoCallGetsAnothersAnswer(t *testing.T) {
	t.Parallel()
	s := startMisbehaving(t, serverless.Python, Options{MaxProcesses: 3, IdleTimeout: time.Millisecond})
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 200 {
				params := fmt.Sprintf(`{"caller":%d,"i":%d}`, caller, i)
				switch {
				case i%100 == 50:
					_, err := s.call(`{"do":"exit"}`)
					wantError(t, err, "exited with status 3")
				case i%7 == 0:
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*time.Microsecond)
					_, _ = s.Call(ctx, "f", []byte(params))
					cancel()
				default:
					if got, err := s.call(params); got != params {
						t.Errorf("%s was answered with %s, %v", params, got, err)
					}
				}
			}
		})
	}
	callers.Wait()
}

func TestACrashIsNoticedThoughAStrayChildHoldsThePipe(t *testing.T) {
	t.Parallel()
	// The stray leaves the session and loses its parent, and lives until its folder is removed.
	s := start(t, serverless.Python, `
import os, time
def handler(p):
    home = os.getcwd()
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            while os.path.exists(home): time.sleep(0.05)
        os._exit(0)
    os.wait()
    os._exit(3)`, Options{})
	_, err := s.call(`{}`)
	wantError(t, err, "exited with status 3")
}
