package sdk

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk/internal/checkpoint"
	"bitflow.com/bitflow/libs/sdk/internal/peer"
	"bitflow.com/bitflow/libs/sdk/internal/relay"
	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// coordinatorPatience is how long a pod that was never in a region waits to hear whether it is now.
var coordinatorPatience = 30 * time.Second

// process is what lasts from the start of a step's program to its end. The step itself lasts for one
// session: while it works alone, or for one epoch of a region.
type process struct {
	*settings
	newStep Factory
	stop    context.CancelFunc

	out   atomic.Pointer[endpoint.Output] // nil until the first session, or without an output
	store *checkpoint.Store               // nil without a folder
	// carried is the state with which the last session ended, or nil.
	carried []byte
	// unsent is what the step emitted after its region's epoch was over. It belongs to that state.
	unsent []stream.Sample
	// saveFailure is why the last checkpoint could not be saved, or nil.
	saveFailure atomic.Pointer[error]

	links endpoint.Links
	// idle is among the links while the step is not being fed, so that this does not pass for Full.
	idle                *endpoint.Link
	linksChanged, hints event
	degraded            watched[degradation]
	degradedLog         *rate.Limiter
	health              health
	metrics             *metrics
	region              region
	relay               relay.Server

	// peers is nil outside a pod with an agent, and giver while the step does not follow the operator's list on its own.
	peers *peer.Network
	giver atomic.Pointer[giver]
	// handedOver is set once a surplus shard can go, and saidHandedOver for as long as the operator may believe that.
	handedOver, saidHandedOver atomic.Bool
}

// Run runs a step until it ends or fails. The end of ctx is a planned stop, and no error: the step's
// state is saved, and what it has emitted is written out.
func Run(ctx context.Context, config Config, newStep Factory) error {
	settings, err := config.complete()
	if err != nil {
		return err
	}
	p := &process{settings: settings, newStep: newStep, degradedLog: newFlapLimiter()}
	if p.hasList() {
		p.health.load = new(stopwatch)
	}
	p.links.Changed, p.metrics = p.linksChanged.fire, newMetrics(p)
	p.idle = p.links.Add("anything, as the step or its region has yet to start", false)
	ctx, p.stop = context.WithCancel(ctx)
	defer p.stop()

	if p.CheckpointDir != "" {
		if p.store, err = checkpoint.Open(p.CheckpointDir); err != nil {
			return fmt.Errorf("open the checkpoints: %w", err)
		}
	}
	if p.Agent {
		stopAgent, err := p.startAgent(ctx)
		if err != nil {
			return err
		}
		defer stopAgent()
	}

	err = p.work(ctx)
	if err != nil && p.Agent {
		p.stop() // In a pod, a client that takes nothing must not keep a failed step from being restarted.
	}
	// A failed output fails both its Write and its Close; once is enough.
	if out := p.out.Load(); out != nil {
		if closeErr := out.Close(ctx); !errors.Is(err, closeErr) {
			err = errors.Join(err, closeErr)
		}
	}
	return err
}

// work runs one session after another, as regions come and go.
func (p *process) work(ctx context.Context) error {
	for {
		directive := p.awaitWork(ctx)
		select {
		case <-ctx.Done():
			// A member leaves its last checkpoint to its region, which may have gone before taking it.
			if directive != nil && directive.GetRegionUid() == "" {
				return p.saveCarried()
			}
			return nil
		default:
		}
		var err error
		if directive.GetRegionUid() == "" {
			err = p.runAlone(ctx)
		} else {
			err = p.runMember(ctx, directive)
		}
		if _, goesOn := errors.AsType[interruption](err); !goesOn {
			return err
		}
	}
}

// interruption ends a session, but not the program.
type interruption struct{ error }

func (i interruption) Unwrap() error { return i.error }

// awaitWork holds a pod back while its region is not ready for it. What it did meanwhile would be
// missing from the region's checkpoints.
func (p *process) awaitWork(ctx context.Context) *pb.Directive {
	if p.gateway == "" {
		return nil
	}
	if last, _ := p.region.directive.get(); last == nil && (p.store == nil || !p.store.HasRegion()) {
		patience, cancel := context.WithTimeout(ctx, coordinatorPatience)
		defer cancel()
		if _, err := p.region.directive.await(patience, func(d *pb.Directive) bool { return d != nil }); errors.Is(err, context.DeadlineExceeded) {
			p.Log.Warn("The coordinator does not answer; starting outside any region", zap.Duration("waited", coordinatorPatience))
			return nil
		}
	}
	directive, _ := p.region.directive.await(ctx, p.region.startsWork)
	return directive
}

func (p *process) endpointOptions() endpoint.Options {
	options := endpoint.Options{
		Log: p.Log, BindAddress: p.Getenv(envBindAddress), Dialect: p.Dialect, Live: p.Live, Links: &p.links,
		Consumer: p.step, Operator: endpoint.OperatorOf(p.Getenv),
	}
	if p.Agent {
		options.Hint = p.hints.next
	}
	return options
}

// connect checks the inputs and opens the output, the first time that there is a step for them.
func (p *process) connect(ctx context.Context, step Step) error {
	if _, processes := step.(Processor); processes && p.inputs == nil {
		if err := p.readInputs(); err != nil {
			return err
		}
	}
	if p.Output == "" || p.out.Load() != nil {
		return nil
	}
	out, err := endpoint.Open(ctx, p.output, p.endpointOptions())
	p.out.Store(out)
	return err
}

// saveCarried writes the state with which the last session ended, as a checkpoint of the step's own.
func (p *process) saveCarried() error {
	if p.carried == nil || p.store == nil {
		return nil
	}
	if err := p.save(checkpoint.Key{}, p.carried); err != nil {
		return err
	}
	p.Log.Info("Saved a checkpoint", zap.Int("bytes", len(p.carried)))
	return nil
}

// save writes a checkpoint.
func (p *process) save(key checkpoint.Key, state []byte) error {
	if err := p.store.Save(key, state); err != nil {
		p.metrics.failed.Inc()
		p.saveFailure.Store(&err)
		return fmt.Errorf("save a checkpoint: %w", err)
	}
	p.saveFailure.Store(nil)
	p.metrics.saved.Inc()
	p.metrics.savedAt.SetToCurrentTime()
	p.metrics.savedBytes.Set(float64(len(state)))
	return nil
}
