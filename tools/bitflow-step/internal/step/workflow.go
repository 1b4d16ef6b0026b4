package step

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/libs/workflow/trigger"
	"bitflow.com/bitflow/tools/bitflow-step/internal/call"
	"bitflow.com/bitflow/tools/bitflow-step/internal/window"
)

const workflowState = "workflow/1"

var errGaveUp = errors.New("gave up a call")

// Workflow calls a workflow, and emits its results.
type Workflow struct {
	Client *call.Client
	// Size is that of the windows. Zero gives a call for each sample.
	Size window.Size
	// When names a metric that must be set in the sample, or in any of the window. Empty means always.
	When string
	// MustExist makes an unknown workflow an error. In a cluster it is waited for, as it may be applied any moment.
	MustExist bool
	// RetryFor is how long calls are tried again while one of the workflow's functions finds a service away.
	RetryFor time.Duration
}

// New implements [sdk.Factory].
func (w Workflow) New(rt *sdk.Runtime) (sdk.Step, error) {
	failed, err := newLossTally(rt, "CallsFailing", "bitflow_workflow_step_failed_calls_total", "Calls of the workflow that failed")
	if err != nil {
		return nil, err
	}
	c := &caller{Workflow: w, link: link{rt: rt, name: w.Client.String()}, failed: failed}
	if w.Size == (window.Size{}) {
		return c, nil
	}
	windows, err := newWindowed(rt, workflowState, w.Size, func(closed *window.Window[call.Batch]) error {
		if w.When != "" && !closed.Content.Flagged[w.When] {
			return nil
		}
		return c.call(call.Parameters{Time: closed.Start.UTC(), Tags: closed.Tags, Samples: closed.Content.Samples})
	})
	return windowCaller{windows, c}, err
}

type caller struct {
	Workflow
	link
	failed *tally
	warned bool
	// awaySince is when a function began to find a service away, or zero.
	awaySince time.Time
}

func (c *caller) Process(_ sdk.Source, s *stream.Sample) error {
	if column := c.flagOf(s); c.When != "" && (column < 0 || !call.IsSet(s.Values[column])) {
		return nil
	}
	err := c.call(call.ForSample(s))
	// A stop is no failure, so nothing else would say so. A window stays in the checkpoint, and a region sends the sample again.
	if errors.Is(err, errGaveUp) && !c.rt.InRegion() {
		c.failed.add(1, zap.Time("time", s.Time), zap.Error(err))
	}
	return err
}

// flagOf returns the column of the metric that When names, or -1. A misspelt name would otherwise only mean silence.
func (c *caller) flagOf(s *stream.Sample) int {
	column := s.Header.Index(c.When)
	if c.When != "" && column < 0 && !c.warned {
		c.warned = true
		c.rt.Log().Warn("Passing over samples that lack the metric of --when", zap.String("metric", c.When))
	}
	return column
}

// call holds the inputs back until the workflow can be reached, and while it is interrupted. One that
// fails in another way is not run again: it may have had effects.
func (c *caller) call(parameters call.Parameters) error {
	var resume trigger.Progress
	for {
		var result json.RawMessage
		err := c.rt.Wait(func() (err error) {
			result, err = c.Client.Call(c.rt.Context(), parameters, resume)
			return err
		})
		unknown := errors.Is(err, call.ErrUnknown)
		if interrupted, ok := errors.AsType[call.Interrupted](err); ok && c.waitsFor(err) {
			resume = interrupted.Progress
		} else if !unknown && !errors.Is(err, call.ErrUnavailable) {
			c.report(nil)
			c.rt.SetDegraded("CallsRetried", "")
			if err == nil {
				c.awaySince = time.Time{}
			}
			return c.emit(parameters, result, err)
		}
		if unknown && c.MustExist {
			return err
		}
		c.report(err)
		if !c.pause() {
			return fmt.Errorf("%w: %w: %w", errGaveUp, err, c.rt.Context().Err())
		}
	}
}

// waitsFor gives a service RetryFor to come back. After that each call gets one attempt, until one succeeds.
func (c *caller) waitsFor(cause error) bool {
	c.awaySince = cmp.Or(c.awaySince, time.Now())
	if time.Since(c.awaySince) >= c.RetryFor {
		return false
	}
	c.rt.SetDegraded("CallsRetried", fmt.Sprintf("the samples wait, as a function finds a service away: %.400s", cause))
	return true
}

func (c *caller) emit(parameters call.Parameters, result json.RawMessage, err error) error {
	var sample *stream.Sample
	if err == nil {
		sample, err = call.ToSample(parameters.Time, parameters.Tags, result)
	}
	if err != nil {
		c.failed.add(1, zap.Time("time", parameters.Time), zap.Error(err))
		return nil
	}
	return c.rt.Emit(sample)
}

func (c *caller) Finish() error {
	if c.failed.total > 0 {
		return fmt.Errorf("%d of the calls failed", c.failed.total)
	}
	return nil
}

func (c *caller) Close() error { return c.failed.Close() }

type windowCaller struct {
	windowed[call.Batch, *call.Batch]
	caller *caller
}

func (w windowCaller) Process(from sdk.Source, s *stream.Sample) error {
	w.caller.flagOf(s)
	return w.windowed.Process(from, s)
}

func (w windowCaller) Finish() error { return errors.Join(w.windowed.Finish(), w.caller.Finish()) }

func (w windowCaller) Close() error { return errors.Join(w.windowed.Close(), w.caller.Close()) }
