package workflow

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// CallBudget is how many functions one request may call.
const CallBudget = 1000

// Why a run can fail, besides its functions, its conditions and its context.
var (
	ErrUnknownFlow = errors.New("unknown flow")
	ErrBudget      = fmt.Errorf("the request has used up its budget of %d calls", CallBudget)
)

// Caller calls a function on a JSON object, and returns valid JSON without leading space. It is
// called concurrently, leaves params unchanged, and returns soon after its context ends.
type Caller func(ctx context.Context, function string, params []byte) ([]byte, error)

// Run runs the workflow on a JSON object, from the named flow or else from its start. The first
// error cancels all else, and names its flow. No call outlasts Run.
func (g *Graph) Run(ctx context.Context, from string, params []byte, call Caller) ([]byte, error) {
	first := g.start
	if from != "" {
		first = g.flows[from]
		if first == nil {
			return nil, fmt.Errorf("%w %.80q", ErrUnknownFlow, from)
		}
	}
	r := &request{call: call}
	r.ctx, r.cancel = context.WithCancel(ctx)
	defer r.cancel()

	s := &scope{request: r}
	result, err := s.gather([]task{{first, &s.root}}, params)
	if err != nil {
		return nil, r.fail(first, err)
	}
	return result, nil
}

type request struct {
	ctx     context.Context
	cancel  context.CancelFunc
	call    Caller
	calls   atomic.Int32
	failure atomic.Pointer[error]
}

// fail ends the request, and returns its first error. The later ones only follow from that.
func (r *request) fail(f *flow, err error) error {
	err = fmt.Errorf("flow %q: %w", f.name, err)
	r.failure.CompareAndSwap(nil, &err)
	r.cancel()
	return *r.failure.Load()
}

// scope is the work on one JSON value: the request's result, or an outcome that outputs wait for.
// Each flow writes to its own node, so no flow waits for those after it, and a long loop holds on
// to none of its earlier results.
type scope struct {
	*request
	document
	running sync.WaitGroup
}

// task is a flow to run, and the place for its result.
type task struct {
	flow *flow
	into *node
}

// gather runs tasks and all that follows from them, and returns the value that they have built.
func (s *scope) gather(tasks []task, params []byte) ([]byte, error) {
	s.run(tasks, params)
	s.running.Wait()
	if failure := s.failure.Load(); failure != nil {
		return nil, *failure
	}
	return s.encode()
}

// run keeps the first task for itself, so that a chain stays on one goroutine.
func (s *scope) run(tasks []task, params []byte) {
	for len(tasks) > 0 {
		for _, other := range tasks[1:] {
			s.fork(other, params)
		}
		current := tasks[0]
		var err error
		if tasks, params, err = s.step(current, params); err != nil {
			_ = s.fail(current.flow, err) // gather returns it
			return
		}
	}
}

func (s *scope) fork(t task, params []byte) {
	s.running.Go(func() { s.run([]task{t}, params) })
}

// step runs one flow, and returns those that run next and their parameters.
func (s *scope) step(t task, params []byte) (next []task, result []byte, err error) {
	f := t.flow
	if result, err = s.callFunction(f.function, params); err != nil {
		return nil, nil, err
	}
	switch {
	case f.root == nil && len(f.outputs) == 0:
		return nil, nil, s.set(t.into, result)
	case len(f.outputs) == 0:
		next, err = s.decide(f.root, result, t.into)
		return next, result, err
	case f.root != nil:
		if result, err = s.outcome(f.root, result); err != nil {
			return nil, nil, err
		}
	}
	next, err = s.tasks(f.outputs, t.into)
	return next, result, err
}

func (s *scope) callFunction(function string, params []byte) ([]byte, error) {
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	if s.calls.Add(1) > CallBudget {
		return nil, ErrBudget
	}
	result, err := s.call(s.ctx, function, params)
	if err != nil {
		return nil, err
	}
	if result[0] != '{' {
		result = fmt.Appendf(nil, `{"%s":%s}`, scalarKey, result)
	}
	return result, nil
}

// outcome runs a switch to its end.
func (s *scope) outcome(root *condition, result []byte) ([]byte, error) {
	inner := &scope{request: s.request}
	tasks, err := inner.decide(root, result, &inner.root)
	if err != nil {
		return nil, err
	}
	return inner.gather(tasks, result)
}

// decide evaluates all of a switch's conditions before any of its flows runs, so that a faulty
// condition has no effects.
func (s *scope) decide(root *condition, result []byte, into *node) ([]task, error) {
	value, err := decodeValue(result)
	if err != nil {
		return nil, err
	}
	var tasks []task
	var evaluate func(*condition, *node) error
	evaluate = func(c *condition, into *node) error {
		chosen, err := c.choose(value.(map[string]any))
		if err != nil {
			return fmt.Errorf("condition %q: %w", c.name, err)
		}
		// Shared conditions can unfold exponentially without one call, until the result is too large.
		if err := s.checkSize(); err != nil {
			return err
		}
		if len(chosen.conditions) > 0 {
			outcomes := s.add(into, "conditions")
			for _, nested := range chosen.conditions {
				if err := evaluate(nested, s.add(outcomes, nested.name)); err != nil {
					return err
				}
			}
		}
		if len(chosen.flows) > 0 {
			more, err := s.tasks(chosen.flows, s.add(into, "flows"))
			tasks = append(tasks, more...)
			if len(tasks) > CallBudget {
				return ErrBudget
			}
			return err
		}
		return nil
	}
	err = evaluate(root, into)
	return tasks, err
}

func (s *scope) tasks(flows []*flow, into *node) ([]task, error) {
	tasks := make([]task, len(flows))
	for i, f := range flows {
		tasks[i] = task{f, s.add(into, f.name)}
	}
	return tasks, s.checkSize()
}
