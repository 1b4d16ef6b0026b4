package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/runner"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

const (
	chainLength = 10
	// sampleParams is about what the workflow step sends for a sample.
	sampleParams = `{"n":0,"time":"2020-01-01T00:00:00Z","tags":{"host":"node-1"},"metrics":{"cpu":0.93,"score":0.25}}`
	// turnsPerRound makes the turns short, so that contenders meet the same load.
	turnsPerRound = 5
)

// functions measures workflows in each language.
func functions(bin string) func(context.Context, *report) error {
	return func(ctx context.Context, r *report) error {
		for _, l := range languages {
			for _, measure := range []func(*workshop, context.Context, *report) error{
				(*workshop).hop, (*workshop).chain, (*workshop).firstRequest,
			} {
				dir, err := os.MkdirTemp("", "bitflow-bench-")
				if err != nil {
					return err
				}
				w := &workshop{language: l, bin: bin, dir: dir}
				err = measure(w, ctx, r)
				w.close()
				if err != nil {
					return fmt.Errorf("%s: %w", l.name, err)
				}
			}
		}
		return nil
	}
}

// hop compares a flow, with all that the runtime does for it, with a line echoed over pipes.
func (w *workshop) hop(ctx context.Context, r *report) error {
	bundle := w.bundle(chainLength, 1)
	ours, err := runner.Start(ctx, bundle, map[string][]byte{"f0": []byte(w.function)}, runner.Options{})
	if err != nil {
		return err
	}
	defer ours.Close()
	command, err := w.build(ctx, w.echo)
	if err != nil {
		return err
	}
	polled, err1 := w.startEcho(command, false)
	blocking, err2 := w.startEcho(command, true)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	scores, err := alternate(ctx, *rounds*turnsPerRound,
		latency(chainLength, func() error {
			reply, _ := ours.Invoke(ctx, trigger.Request{WorkflowName: bundle.Name, Parameters: []byte(sampleParams)})
			if !reply.Success {
				return fmt.Errorf("the workflow failed: %s", reply.Message)
			}
			return checkCount(reply.Result, chainLength)
		}),
		latency(chainLength, repeat(chainLength, polled)),
		latency(chainLength, repeat(chainLength, blocking)))
	if err == nil {
		r.comparePairs("hop-vs-pipe-"+w.name, "µs", atMost(3), scores[0], scores[1])
		r.comparePairs("hop-vs-blocking-pipe-"+w.name, "µs", target{}, scores[0], scores[2])
	}
	return err
}

// chain compares one request to the runtime with a request to each of ten servers in turn.
func (w *workshop) chain(ctx context.Context, r *report) error {
	ours, err := w.startRuntime(ctx, w.bundle(chainLength, chainLength))
	if err != nil {
		return err
	}
	servers, err := w.startServers(ctx, chainLength)
	if err != nil {
		return err
	}
	scores, err := alternate(ctx, *rounds*turnsPerRound,
		latency(1, func() error { return w.invoke(ctx, ours, chainLength) }),
		latency(1, func() (err error) {
			params := []byte(sampleParams)
			for _, url := range servers {
				if params, err = w.post(ctx, url, params); err != nil {
					return err
				}
			}
			return checkCount(params, chainLength)
		}))
	if err == nil {
		r.comparePairs("chain-vs-http-"+w.name, "µs", atMost(1), scores[0], scores[1])
	}
	return err
}

// firstRequest compares a new runtime's first request with its later ones. Each follows a pause,
// as the first has to: without one, the others would also find the processors awake.
func (w *workshop) firstRequest(ctx context.Context, r *report) error {
	const warmUp, timed = 200, 15
	var first, warm []float64
	for range *rounds * 3 {
		url, err := w.startRuntime(ctx, w.bundle(1, 1))
		if err != nil {
			return err
		}
		var times []float64
		for i := range 1 + warmUp + timed {
			isTimed := i == 0 || i > warmUp
			if isTimed {
				time.Sleep(10 * time.Millisecond)
			}
			began := time.Now()
			if err := w.invoke(ctx, url, 1); err != nil {
				return err
			}
			if isTimed {
				times = append(times, microseconds(time.Since(began)))
			}
		}
		first, warm = append(first, times[0]), append(warm, median(times[1:]))
		w.stopAll()
	}
	r.comparePairs("first-vs-warm-"+w.name, "µs", atMost(3), first, warm)
	return nil
}

// bundle returns a chain of flows, which take turns on some copies of the function.
func (w *workshop) bundle(flows, copies int) workflow.Bundle {
	bundle := workflow.Bundle{Name: "bench", Functions: map[string]serverless.FunctionSpec{}}
	for i := range flows {
		flow := serverless.Flow{Name: fmt.Sprint(i), Function: fmt.Sprint("f", i%copies)}
		if i+1 < flows {
			flow.Outputs = []string{fmt.Sprint(i + 1)}
		}
		bundle.Spec.Flows = append(bundle.Spec.Flows, flow)
		bundle.Functions[flow.Function] = serverless.FunctionSpec{Environment: w.environment, Digest: w.digest()}
	}
	bundle.Spec.Flows[0].Role = serverless.Start
	return bundle
}

// latency repeats some work for a tenth of a second, and scores the median µs of one of its parts.
func latency(parts int, work func() error) contender {
	return func(context.Context) (float64, error) {
		var times []float64
		for began := time.Now(); time.Since(began) < time.Second/10; {
			before := time.Now()
			if err := work(); err != nil {
				return 0, err
			}
			times = append(times, microseconds(time.Since(before))/float64(parts))
		}
		return median(times), nil
	}
}

func repeat(times int, work func() error) func() error {
	return func() (err error) {
		for i := 0; i < times && err == nil; i++ {
			err = work()
		}
		return err
	}
}

func microseconds(d time.Duration) float64 { return d.Seconds() * 1e6 }

// checkCount makes sure that every function has run.
func checkCount(result []byte, want int) error {
	if count := fmt.Appendf(nil, `"n":%d,`, want); !bytes.Contains(bytes.ReplaceAll(result, []byte(" "), nil), count) {
		return fmt.Errorf("the result %.300s lacks %s", result, count)
	}
	return nil
}
