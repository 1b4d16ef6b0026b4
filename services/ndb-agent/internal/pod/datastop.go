package pod

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"bitflow.com/bitflow/libs/ndb/mgm"
	"bitflow.com/bitflow/services/ndb-agent/internal/process"
)

const (
	// aloneTimeout is how long a data node that has to stop waits for a management node.
	aloneTimeout = 15 * time.Second
	// hungTimeout is how long a data node that has not started gets after SIGTERM.
	hungTimeout = 3 * time.Second
	// retryStopEvery is well within the time for which a management node lingers.
	retryStopEvery = 200 * time.Millisecond
)

var errAlone = errors.New("no management node is in touch with this one")

func (d *dataNode) stop(ctx context.Context, p *process.Process) {
	if !d.seen.serving {
		// It may have started since the last look.
		if _, started := d.first(ctx, mgm.Started); !started {
			p.Terminate(hungTimeout)
			return
		}
		err := d.disk.started()
		if err != nil {
			slog.Warn("The next start will be an initial one again", "error", err)
		}
	}
	err := d.leave(ctx, p)
	if err != nil {
		slog.Warn("Cannot stop through MGM, so the node gets a signal", "error", err)
	}
	p.Terminate(signalTimeout)
}

// leave has MGM stop the node, and returns nil once the process has ended.
func (d *dataNode) leave(ctx context.Context, p *process.Process) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	go func() {
		<-p.Ended()
		cancel()
	}()
	for inTouch := time.Now(); ; {
		err := d.askToStop(ctx)
		if !errors.Is(err, errAlone) {
			inTouch = time.Now()
		}
		if p.EndsWithin(retryStopEvery) {
			return nil
		} else if ctx.Err() != nil || time.Since(inTouch) > aloneTimeout {
			return errors.Join(err, ctx.Err())
		}
	}
}

// askToStop makes one attempt. Most refusals pass, as they are about another node that starts or stops.
func (d *dataNode) askToStop(ctx context.Context) error {
	v, ok := d.first(ctx, mgm.Started, mgm.ShuttingDown)
	if !ok {
		return errAlone
	} else if v.own.Status == mgm.ShuttingDown {
		return nil
	}
	refusal := v.Stop(ctx, d.id)
	if mgm.CodeOf(refusal) != mgm.WouldCrash {
		return refusal
	}
	// A node that is starting may soon be able to take over.
	nodes, err := v.Status(ctx)
	if err != nil || nodes.AnyDataNode(mgm.Starting) {
		return errors.Join(refusal, err)
	}
	// The cluster goes down with this pod in any case. A crash would lose the commits since the last global checkpoint.
	slog.Warn("Stopping all data nodes, as the cluster cannot run without this one")
	return v.StopDataNodes(ctx)
}
