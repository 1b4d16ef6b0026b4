package sdk

import (
	"context"
	"errors"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// Runtime is what a step can ask of the SDK. Its methods may be called from any goroutine.
type Runtime struct {
	process *process
	ctx     context.Context
	end     context.CancelCauseFunc
	member  bool
	// requests fires when the step wants a checkpoint.
	requests chan struct{}

	emitting sync.Mutex
	emit     func(*stream.Sample) error // nil until the step starts

	mu          sync.Mutex
	connections map[string]*connection
	degraded    map[string]string // messages by reason
}

type connection struct {
	link       *endpoint.Link
	disconnect func() // nil while it is down
}

// Emit passes a copy of a sample on. It waits while the receivers are behind, and fails when the
// step's work is abandoned: return that error. A sample that no stream can hold, such as one without a
// time, is logged and counted as dropped. Between a region's members, where none may be lost, it is an error.
func (r *Runtime) Emit(sample *stream.Sample) error {
	defer r.process.health.wait()()
	r.emitting.Lock()
	defer r.emitting.Unlock()
	if r.emit == nil {
		return errors.New("a step cannot emit before its first Process or Tick")
	}
	return r.emit(sample)
}

// Context ends when the step's work is abandoned: at a rollback, or ten seconds after it was told
// to stop or to join a region.
func (r *Runtime) Context() context.Context { return r.ctx }

// Log returns the step's log.
func (r *Runtime) Log() *zap.Logger { return r.process.Log }

// Wait calls wait, which blocks on something outside, such as a database that is away. However long
// that takes, the step is not taken for stuck: a restart would not help.
func (r *Runtime) Wait(wait func() error) error {
	defer r.process.health.wait()()
	return wait()
}

// Stop ends the step from one of its own goroutines. Without an error, that is a planned stop.
func (r *Runtime) Stop(err error) {
	if err == nil {
		r.process.stop()
	} else {
		r.end(err)
	}
}

// InRegion reports whether the step is a member of a region.
func (r *Runtime) InRegion() bool { return r.member }

// RequestCheckpoint asks for a checkpoint soon: of the whole region, if the step is in one.
func (r *Runtime) RequestCheckpoint() {
	select {
	case r.requests <- struct{}{}:
	default:
	}
}

// SetConnected reports on a connection of the step's own, which from then on counts for the pod's
// connectivity. The name is shown to users, so it must hold no secret.
func (r *Runtime) SetConnected(name string, connected bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.connections == nil {
		return // The step is closed.
	}
	c := r.connections[name]
	if c == nil {
		c = &connection{link: r.process.links.Add(name, false)}
		r.connections[name] = c
	}
	if connected && c.disconnect == nil {
		c.disconnect = c.link.Connect()
	} else if !connected && c.disconnect != nil {
		c.disconnect()
		c.disconnect = nil
	}
}

// ForgetConnection takes back a connection that the step no longer needs.
func (r *Runtime) ForgetConnection(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.connections[name]; c != nil {
		c.link.Include(false)
		delete(r.connections, name)
	}
}

func (r *Runtime) dropConnections() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.connections {
		c.link.Include(false)
	}
	r.connections = nil
}

// Counter returns the counter of that name, and makes it the first time. It fails if the name is
// invalid, or belongs to a metric of another kind.
func (r *Runtime) Counter(name, help string) (prometheus.Counter, error) {
	return custom(r.process.metrics, name, "counter", func() prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	})
}

// Gauge is like [Runtime.Counter], for a value that can also fall.
func (r *Runtime) Gauge(name, help string) (prometheus.Gauge, error) {
	return custom(r.process.metrics, name, "gauge", func() prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	})
}
