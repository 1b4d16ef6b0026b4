// Package function runs users' Go, Python and JavaScript in processes that it keeps warm.
package function

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
)

// DefaultMaxProcesses is how many processes a function has at most, and so how many calls at once.
const DefaultMaxProcesses = 8

// ErrClosed is the error of a call that the scheduler's closing cut short.
var ErrClosed = errors.New("the runtime is stopping")

// Function is code to run.
type Function struct {
	Spec serverless.FunctionSpec
	Code []byte
}

// Options configure a Scheduler. Each has a default.
type Options struct {
	// Env is added to the little that processes inherit.
	Env map[string]string
	// MaxProcesses bounds the processes of each function.
	MaxProcesses int
	// IdleTimeout is how long an extra process is kept without a call. The default is a minute.
	IdleTimeout time.Duration
	// LoadTimeout bounds a function's top-level code. The default is 30 s.
	LoadTimeout time.Duration
	// Print gets each line that a function prints. It is called concurrently.
	Print func(function, line string)
	// Failed is told of each process that does not start, or ends without being retired.
	Failed func(function string, reason error)
}

// Scheduler keeps at least one process for each function, and more under load.
type Scheduler struct {
	options    Options
	dir        string
	pools      map[string]*pool
	toolchains toolchains
	families   families

	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup
}

// New starts compiling and loading functions, by name, and returns without waiting for them.
func New(functions map[string]Function, options Options) (*Scheduler, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("running functions needs Linux or macOS; on Windows, use WSL")
	}
	options.MaxProcesses = cmp.Or(options.MaxProcesses, DefaultMaxProcesses)
	options.IdleTimeout = cmp.Or(options.IdleTimeout, time.Minute)
	options.LoadTimeout = cmp.Or(options.LoadTimeout, 30*time.Second)
	if options.Print == nil {
		options.Print = func(string, string) {}
	}
	if options.Failed == nil {
		options.Failed = func(string, error) {}
	}
	dir, err := os.MkdirTemp("", "bitflow-functions-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the functions: %w", err)
	}

	ctx, cancel := context.WithCancelCause(context.Background())
	s := &Scheduler{options: options, dir: dir, pools: map[string]*pool{}, cancel: cancel}
	s.goroutines.Go(func() { s.families.run(ctx) })
	for name, function := range functions {
		// Numbered, so that no name is ever part of a path.
		s.pools[name] = s.newPool(ctx, name, function, filepath.Join(dir, strconv.Itoa(len(s.pools))))
	}
	return s, nil
}

func (s *Scheduler) newPool(ctx context.Context, name string, function Function, dir string) *pool {
	failed := func(reason error) {
		if ctx.Err() == nil {
			s.options.Failed(name, reason)
		}
	}
	// A pool has only one process starting until one has loaded, so this needs no lock.
	var built *program
	start := func() (p *process, err error) {
		if built == nil {
			built, err = s.toolchains.build(ctx, function, dir)
		}
		if err == nil {
			p, err = s.startProcess(ctx, name, built)
		}
		if err != nil {
			failed(err)
		}
		return p, err
	}

	p := &pool{ctx: ctx, options: &s.options, start: start, exited: failed, lifetimes: &s.goroutines, warm: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(time.Hour, p.rebalance)
	p.balance()
	return p
}

func (s *Scheduler) startProcess(ctx context.Context, name string, program *program) (*process, error) {
	timeout := s.options.LoadTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("its top-level code took more than %v", timeout))
	defer cancel()
	out := &output{print: func(line string) { s.options.Print(name, line) }}
	return startProcess(ctx, program.command(s.options.Env), program.memory, &s.families, out)
}

// Warm waits until each function has a process, or has failed to get one.
func (s *Scheduler) Warm(ctx context.Context) error {
	for _, p := range s.pools {
		select {
		case <-p.warm:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Call calls a function on a JSON object, and returns its result as JSON. If the context ends
// first, the call's process is killed.
func (s *Scheduler) Call(ctx context.Context, name string, params []byte) ([]byte, error) {
	p := s.pools[name]
	if p == nil {
		return nil, fmt.Errorf("unknown function %q", name)
	}
	result, err := p.call(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("function %q: %w", name, err)
	}
	return result, nil
}

// Status returns the state of each function, sorted by name.
func (s *Scheduler) Status() []serverless.FunctionProcesses {
	var all []serverless.FunctionProcesses
	for _, name := range slices.Sorted(maps.Keys(s.pools)) {
		processes, failure := s.pools[name].status()
		status := serverless.FunctionProcesses{Name: name, Processes: int32(processes)}
		if failure != nil {
			status.Error = fmt.Sprintf("%.500s", failure.Error())
		}
		all = append(all, status)
	}
	return all
}

// Close ends every process, failing the calls in progress, and removes the functions' files.
func (s *Scheduler) Close() {
	s.cancel(ErrClosed)
	for _, p := range s.pools {
		p.rebalance()
		p.timer.Stop()
	}
	s.goroutines.Wait()
	_ = os.RemoveAll(s.dir) // It is a temporary folder, and a function may have made it read-only.
}
