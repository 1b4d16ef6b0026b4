package workflow

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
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
		if first = g.flows[from]; first == nil {
			return nil, fmt.Errorf("%w %.80q", ErrUnknownFlow, from)
		}
	}
	r := &request{call: call}
	return r.gather(ctx, func(s *scope, into *node) error {
		return s.run([]task{{first, into}}, params)
	})
}

type request struct {
	call  Caller
	calls atomic.Int32
}

// scope is the work on one JSON value: the request's result, or an outcome that outputs wait for.
// Each flow writes to its own node, so no flow waits for those after it, and a long loop holds on
// to none of its earlier results.
type scope struct {
	*request
	document
	ctx   context.Context
	group *errgroup.Group
}

// task is a flow to run, and the place for its result.
type task struct {
	flow *flow
	into *node
}

// gather returns the value that fill and all that it starts have built.
func (r *request) gather(ctx context.Context, fill func(*scope, *node) error) ([]byte, error) {
	s := &scope{request: r}
	s.group, s.ctx = errgroup.WithContext(ctx)

	// On this goroutine, so that a chain needs no other. Its error joins the group's, to cancel the rest.
	if err := fill(s, &s.root); err != nil {
		s.group.Go(func() error { return err })
	}
	if err := s.group.Wait(); err != nil {
		return nil, err
	}
	return s.encode()
}

// run runs tasks concurrently on params, and then whatever follows from them.
func (s *scope) run(tasks []task, params []byte) error {
	for len(tasks) > 0 {
		for _, other := range tasks[1:] {
			// Not the variable, which the loop goes on to change.
			params := params
			s.group.Go(func() error { return s.run([]task{other}, params) })
		}
		current := tasks[0]
		var err error
		if tasks, params, err = s.step(current, params); err != nil {
			if _, named := errors.AsType[*flowError](err); named {
				return err
			}
			return &flowError{current.flow.name, err}
		}
	}
	return nil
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
	return s.gather(s.ctx, func(inner *scope, into *node) error {
		tasks, err := inner.decide(root, result, into)
		if err != nil {
			return err
		}
		return inner.run(tasks, result)
	})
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
			if tasks = append(tasks, more...); len(tasks) > CallBudget {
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

// flowError names the flow that failed, and none of those that led to it.
type flowError struct {
	flow  string
	cause error
}

func (e *flowError) Error() string { return fmt.Sprintf("flow %q: %v", e.flow, e.cause) }
func (e *flowError) Unwrap() error { return e.cause }
