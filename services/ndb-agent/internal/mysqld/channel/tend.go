package channel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

const tendTimeout = time.Minute

// Tend looks at the channel, and repairs it if need be. It is called every second or so, and may take many.
// It starts nothing unless mysqld is connected to data nodes.
func (c *Channel) Tend(ctx context.Context, connected bool) {
	ctx, cancel := context.WithTimeout(ctx, tendTimeout)
	defer cancel()
	c.working.Lock()
	defer c.working.Unlock()
	if c.orders == nil {
		return
	}
	r, err := c.observe(ctx)
	if err != nil {
		c.status.Store(&pb.Channel{Source: c.status.Load().GetSource(), Error: err.Error()})
		return
	}
	if r.connected || !connected {
		c.silentSince = time.Time{}
	} else if c.silentSince.IsZero() {
		c.silentSince = time.Now()
	}
	switch {
	case r.connected && r.applying && c.orders.Told && !c.mustLeave(r):
		c.failure = nil
	case !connected:
		c.failure = errors.New("mysqld is connected to no started data node")
	case time.Since(c.triedAt) >= c.failoverAfter/3:
		// Searching for a source can take a while, in which the channel must not seem to run.
		c.publish(r)
		c.failure = c.repair(ctx, r)
		c.triedAt = time.Now()
	}
	c.publish(r)
}

func (c *Channel) publish(r replica) {
	status := &pb.Channel{Running: r.connected && r.applying, LagSeconds: r.lag, Error: r.problem}
	if r.source.Host != "" {
		status.Source = r.source.String()
	}
	if c.failure != nil {
		status.Error = strings.TrimSuffix(c.failure.Error()+"; "+r.problem, "; ")
	}
	c.status.Store(status)
}

func (c *Channel) mustLeave(r replica) bool {
	return r.gap || !slices.Contains(c.orders.Sources, r.source) || !c.silentSince.IsZero() && time.Since(c.silentSince) >= c.failoverAfter
}

func (c *Channel) repair(ctx context.Context, r replica) error {
	if r.source.Host == "" {
		return c.move(ctx, r)
	}
	var failure error
	if !c.orders.Told {
		failure = c.exec(ctx, "STOP REPLICA IO_THREAD FOR CHANNEL ''")
		if failure == nil {
			failure = c.change(ctx, "")
		}
		r.started, c.silentSince = false, time.Time{}
	}
	if c.mustLeave(r) {
		// This is asked before anything is stopped, as the channel stays where it is unless there is a way on.
		_, failure = c.find(ctx, r)
		if failure == nil {
			return c.move(ctx, r)
		}
	}
	if !r.gap && (!r.started || !r.applying) {
		return errors.Join(failure, c.exec(ctx, start))
	}
	return failure
}

// move starts the channel on another source, or on its first. If that fails, the next repair restarts it as it was.
func (c *Channel) move(ctx context.Context, r replica) error {
	if r.source.Host != "" {
		// The epoch is final only once the applier has stopped.
		err := c.exec(ctx, stop)
		if err != nil {
			return err
		}
	}
	to, err := c.find(ctx, r)
	if err != nil {
		return err
	}
	err = c.point(ctx, to)
	if err != nil {
		return err
	}
	slog.Info("replicating from a new source", "source", to.source.String(), "file", to.file, "position", to.offset)
	c.silentSince = time.Time{}
	return c.exec(ctx, start)
}

// find returns the first other source that can go on from exactly where this cluster is.
func (c *Channel) find(ctx context.Context, r replica) (position, error) {
	epoch, err := c.epoch(ctx)
	if err != nil {
		return position{}, err
	}
	if r.gap {
		c.gaps[r.source.String()] = epoch
	}
	if epoch == 0 && r.source.Host != "" {
		return position{}, errors.New("cannot change the source: mysql.ndb_apply_status has no epoch to go on from")
	}
	var reasons []string
	for _, candidate := range c.orders.Sources {
		if candidate == r.source {
			continue
		}
		// Without this, the channel would go back and forth between two sources that both have a gap.
		if after, known := c.gaps[candidate.String()]; known && epoch != 0 && after == epoch {
			reasons = append(reasons, fmt.Sprintf("%s: its log has a gap after epoch %d", candidate, epoch))
			continue
		}
		found, err := c.orders.locate(ctx, candidate, epoch)
		if err == nil {
			return found, nil
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", candidate, err))
	}
	if len(reasons) == 0 {
		return position{}, errors.New("there is no other source")
	}
	return position{}, errors.New("no source to go on from: " + strings.Join(reasons, "; "))
}
