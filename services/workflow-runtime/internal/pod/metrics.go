package pod

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/runner"
)

type metrics struct {
	registry                  *prometheus.Registry
	factory                   promauto.Factory
	requests, calls, failures *prometheus.CounterVec
	requestSeconds            prometheus.Histogram
	callSeconds               *prometheus.HistogramVec
}

func newMetrics(bundle workflow.Bundle) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"workflow": bundle.Name}, registry))
	buckets := prometheus.ExponentialBuckets(100e-6, 4, 11)

	m := &metrics{
		registry: registry,
		factory:  factory,
		requests: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "bitflow_workflow_requests_total", Help: "Requests answered, by HTTP status.",
		}, []string{"code"}),
		requestSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "bitflow_workflow_request_seconds", Help: "Time to answer a request.", Buckets: buckets,
		}),
		calls: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "bitflow_function_calls_total", Help: "Calls of a function, by result: ok, failed or cancelled.",
		}, []string{"function", "result"}),
		callSeconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "bitflow_function_call_seconds", Help: "Time of a call, with its wait for a process.", Buckets: buckets,
		}, []string{"function"}),
		failures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "bitflow_function_process_failures_total", Help: "Processes that did not start, crashed or were killed.",
		}, []string{"function"}),
	}
	// From zero, or a rate would miss the first failure.
	for _, function := range bundle.Spec.Functions() {
		m.failures.WithLabelValues(function)
		m.callSeconds.WithLabelValues(function)
		for _, result := range []string{"ok", "failed", "cancelled"} {
			m.calls.WithLabelValues(function, result)
		}
	}
	for _, code := range []string{"200", "500", "504"} {
		m.requests.WithLabelValues(code)
	}
	return m
}

func (m *metrics) watchProcesses(r *runner.Runner) {
	for i, function := range r.Processes().Functions {
		m.factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "bitflow_function_processes", Help: "Processes that have loaded a function.", ConstLabels: prometheus.Labels{"function": function.Name},
		}, func() float64 { return float64(r.Processes().Functions[i].Processes) })
	}
}

func (m *metrics) answered(status int, took time.Duration) {
	m.requests.WithLabelValues(strconv.Itoa(status)).Inc()
	m.requestSeconds.Observe(took.Seconds())
}

func (m *metrics) called(function string, took time.Duration, err error) {
	result := "ok"
	if errors.Is(err, context.Canceled) {
		result = "cancelled"
	} else if err != nil {
		result = "failed"
	}
	m.calls.WithLabelValues(function, result).Inc()
	m.callSeconds.WithLabelValues(function).Observe(took.Seconds())
}
