// Package pod is the life of a workflow's pod: it warms up, serves and drains.
package pod

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/version"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/runner"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

// maxRequests bounds the requests in progress, and so the memory that their bodies take.
const maxRequests = 256

// Config is what a pod is started with.
type Config struct {
	Dir          string
	MaxProcesses int
	// TokenFile, if set, holds the bearer token that a request needs.
	TokenFile string
	// Drain is how long requests are still taken when stopping: their senders learn of it late.
	Drain time.Duration
	// Output gets what functions print.
	Output io.Writer
	Log    *zap.Logger
}

type pod struct {
	namespace string
	tokenFile string
	log       *zap.Logger
	runner    *runner.Runner
	metrics   *metrics
	ready     atomic.Bool
	slots     chan struct{}
}

// Serve serves the workflow in the folder until the context ends, and then finishes its requests.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	defer listener.Close()
	bundle, code, err := readBundle(config.Dir)
	if err != nil {
		return err
	}
	p := &pod{namespace: bundle.Namespace, tokenFile: config.TokenFile, log: config.Log, slots: make(chan struct{}, maxRequests), metrics: newMetrics(bundle)}
	p.runner, err = runner.New(bundle, code, runner.Options{
		Output: config.Output, MaxProcesses: config.MaxProcesses, Called: p.metrics.called, Failed: p.processFailed,
	})
	if err != nil {
		return err
	}
	defer p.runner.Close()
	p.metrics.watchProcesses(p.runner)

	server := &http.Server{
		Handler:           p.routes(),
		ErrorLog:          zap.NewStdLog(p.log),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      bundle.Spec.Timeout() + time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	p.log.Info("Started", zap.String("version", version.String()), zap.String("workflow", bundle.Name), zap.Stringer("address", listener.Addr()))

	if p.runner.Warm(ctx) != nil || p.awaitLoaded(ctx, bundle.MustLoad) != nil {
		return nil // It was stopped before it was Ready, so nobody is sending to it.
	}
	p.ready.Store(true)
	p.log.Info("Ready")
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	p.ready.Store(false)
	p.log.Info("Draining")
	time.Sleep(config.Drain)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bundle.Spec.Timeout()+time.Second)
	defer cancel()
	return server.Shutdown(ctx)
}

// awaitLoaded may wait for ever. A function that does not load is tried again and again, as its cause may pass.
func (p *pod) awaitLoaded(ctx context.Context, required []string) error {
	missing := func(f serverless.FunctionProcesses) bool { return f.Error != "" && slices.Contains(required, f.Name) }
	for slices.ContainsFunc(p.runner.Processes().Functions, missing) {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// admits reads the token for each request, so that its Secret may rotate.
func (p *pod) admits(r *http.Request) bool {
	if p.tokenFile == "" {
		return true
	}
	token, err := os.ReadFile(p.tokenFile)
	token = bytes.TrimSpace(token)
	return err == nil && len(token) > 0 && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), append([]byte("Bearer "), token...)) == 1
}

func (p *pod) routes() http.Handler {
	mux := http.NewServeMux()
	// Without the slash too: the redirect that it would get turns a POST into a GET in some clients.
	mux.HandleFunc(trigger.Path+"{$}", p.trigger)
	mux.HandleFunc(strings.TrimSuffix(trigger.Path, "/"), p.trigger)
	mux.HandleFunc("GET "+workflow.ProcessesPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(p.runner.Processes())
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(p.metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !p.ready.Load() {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

func (p *pod) trigger(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	reply, status := p.answer(r)
	if status == http.StatusMethodNotAllowed {
		w.Header().Set("Allow", http.MethodPost)
	}
	if !p.ready.Load() {
		// The client's next request then goes to another pod, and not into a connection about to close.
		w.Header().Set("Connection", "close")
	}
	p.metrics.answered(status, time.Since(began))
	trigger.Write(w, status, reply)
	if status >= http.StatusInternalServerError {
		p.log.Warn("A request failed", zap.Int("status", status), zap.String("message", reply.Message))
	}
}

func (p *pod) answer(r *http.Request) (trigger.Reply, int) {
	if r.Method != http.MethodPost {
		return trigger.Refusal("a workflow is run by POST"), http.StatusMethodNotAllowed
	}
	// The sender's address for a pod may be stale, and by now that of another tenant's pod.
	if meant := r.URL.Query().Get("namespace"); meant != "" && meant != p.namespace {
		return trigger.Refusal(fmt.Sprintf("this pod serves no workflow of the namespace %.80q", meant)), http.StatusNotFound
	}
	if !p.admits(r) {
		return trigger.Refusal("this installation's workflows need the bearer token in the Secret that its workflows.tokenSecret names"), http.StatusUnauthorized
	}
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	default:
		return trigger.Refusal(fmt.Sprintf("the pod has %d requests in progress: try again", maxRequests)), http.StatusTooManyRequests
	}
	request, status, err := trigger.Read(r.Body)
	if err != nil {
		return trigger.Refusal(err.Error()), status
	}
	return p.runner.Invoke(r.Context(), request)
}

func (p *pod) processFailed(function string, reason error) {
	p.metrics.failures.WithLabelValues(function).Inc()
	p.log.Warn("A process failed", zap.String("function", function), zap.Error(reason))
}
