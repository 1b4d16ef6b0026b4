// Package runner runs one workflow on local processes: in a runtime pod, or in bitflowctl.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/function"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

// Options configure a Runner. Each may be left out.
type Options struct {
	// Output gets the lines that functions print, each after its function's name.
	Output io.Writer
	// MaxProcesses bounds the processes of each function.
	MaxProcesses int
	// Called is told of each call of a function. Like Failed, it is called concurrently.
	Called func(function string, took time.Duration, err error)
	// Failed is told of each process that does not start, or ends without being retired.
	Failed func(function string, reason error)
}

// Runner answers the requests for one workflow.
type Runner struct {
	name      string
	graph     *workflow.Graph
	timeout   time.Duration
	scheduler *function.Scheduler
	call      workflow.Caller
}

// Start is New and Warm.
func Start(ctx context.Context, bundle workflow.Bundle, code map[string][]byte, options Options) (*Runner, error) {
	r, err := New(bundle, code, options)
	if err != nil {
		return nil, err
	}
	if err := r.Warm(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// New checks a workflow, and starts its functions, whose code is given by name. A function that
// does not compile is no error here, but in each of its calls.
func New(bundle workflow.Bundle, code map[string][]byte, options Options) (*Runner, error) {
	graph, err := workflow.Compile(&bundle.Spec)
	if err != nil {
		return nil, fmt.Errorf("workflow %q: %w", bundle.Name, err)
	}
	functions := map[string]function.Function{}
	for _, name := range bundle.Spec.Functions() {
		spec, declared := bundle.Functions[name]
		source, stored := code[name]
		if !declared || !stored {
			return nil, fmt.Errorf("workflow %q: there is no code for the function %q", bundle.Name, name)
		}
		functions[name] = function.Function{Spec: spec, Code: source}
	}

	scheduling := function.Options{Env: bundle.Spec.Env, MaxProcesses: options.MaxProcesses, Failed: options.Failed}
	if options.Output != nil {
		lines := log.New(options.Output, "", 0)
		scheduling.Print = func(function, line string) { lines.Printf("[%s] %s", function, line) }
	}
	scheduler, err := function.New(functions, scheduling)
	if err != nil {
		return nil, err
	}

	r := &Runner{name: bundle.Name, graph: graph, timeout: bundle.Spec.Timeout(), scheduler: scheduler, call: scheduler.Call}
	if options.Called != nil {
		r.call = func(ctx context.Context, function string, params []byte) ([]byte, error) {
			began := time.Now()
			result, err := scheduler.Call(ctx, function, params)
			options.Called(function, time.Since(began), err)
			return result, err
		}
	}
	return r, nil
}

// Warm waits until each function has a process, or has failed to get one.
func (r *Runner) Warm(ctx context.Context) error { return r.scheduler.Warm(ctx) }

// Invoke answers a request, and returns the HTTP status for the reply.
func (r *Runner) Invoke(ctx context.Context, request trigger.Request) (trigger.Reply, int) {
	began := time.Now()
	calls := &journal{call: r.call, earlier: request.Resume}
	result, status, err := r.run(ctx, request, calls.Call)
	reply := trigger.Reply{Success: true, Message: "ok", Time: time.Since(began).Round(time.Microsecond).String(), Result: result}
	if err != nil {
		reply.Success, reply.Message, reply.Resume = false, err.Error(), calls.progress(err)
	}
	return reply, status
}

func (r *Runner) run(ctx context.Context, request trigger.Request, call workflow.Caller) ([]byte, int, error) {
	if request.WorkflowName != r.name {
		return nil, http.StatusNotFound, fmt.Errorf("unknown workflow %.80q", request.WorkflowName)
	}
	if len(request.Parameters) > trigger.MaxRequestBytes {
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the parameters are larger than %d MiB", trigger.MaxRequestBytes>>20)
	}
	params, err := trigger.Parameters(request.Parameters)
	if err != nil {
		return nil, http.StatusBadRequest, err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, deadlineError(r.timeout))
	defer cancel()
	switch result, err := r.graph.Run(ctx, request.FlowName, params, call); {
	case err == nil:
		return result, http.StatusOK, nil
	case errors.Is(err, workflow.ErrUnknownFlow):
		return nil, http.StatusNotFound, err
	case errors.Is(err, context.DeadlineExceeded):
		return nil, http.StatusGatewayTimeout, err
	default:
		return nil, http.StatusInternalServerError, err
	}
}

type deadlineError time.Duration

func (e deadlineError) Error() string {
	return fmt.Sprintf("no answer within the request's deadline of %v", time.Duration(e))
}

func (deadlineError) Unwrap() error { return context.DeadlineExceeded }

// Processes reports on each function.
func (r *Runner) Processes() workflow.Processes {
	return workflow.Processes{Functions: r.scheduler.Status()}
}

// Close ends every process, failing the requests in progress.
func (r *Runner) Close() { r.scheduler.Close() }
