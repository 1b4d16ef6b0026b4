// Package supervisor runs one Cassandra node, and does what the cluster's manager asks of it.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/cassandra-agent/internal/launch"
	"bitflow.com/bitflow/services/cassandra-agent/internal/volume"
)

type supervisor struct {
	pb.UnimplementedAgentServiceServer
	config  node.Config
	address string
	volume  volume.Volume
	// orders has room for the one Join that an empty node takes.
	orders chan *pb.JoinRequest
	// snapshotting is held through KeepSnapshot.
	snapshotting sync.Mutex

	mu        sync.Mutex
	record    volume.Record
	state     pb.State
	start     launch.Start
	upSince   time.Time
	serving   bool
	task      *pb.Task
	taskEnded time.Time
}

// Run returns when the node has been drained, or has failed. The kubelet then restarts the container, backs off, and shows why.
func Run(ctx context.Context) error {
	a := &supervisor{address: os.Getenv(agent.AddressVariable), volume: node.DataDir, orders: make(chan *pb.JoinRequest, 1)}
	err := agent.ReadConfig(&a.config)
	if err != nil {
		return err
	}
	if err := a.openVolume(os.Getenv(node.RestoreVariable)); err != nil {
		return err
	}

	// The servers answer until the node has stopped, so that the manager sees it stopping.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return agent.ServeManager(serving, &pb.AgentService_ServiceDesc, a) })
	group.Go(func() error { return a.serveMetrics(serving) })
	group.Go(func() error {
		defer stopServing()
		return a.runNode(ctx)
	})
	return group.Wait()
}

func (a *supervisor) openVolume(restore string) (err error) {
	if restore != "" {
		restored, err := a.volume.Restore(restore)
		if err != nil {
			return fmt.Errorf("restore: %w", err)
		} else if restored {
			slog.Info("Replaced the node's files with those of the backup", "restore", restore)
		}
	}
	a.record, err = a.volume.Load()
	a.state = stateOf(a.record)
	return err
}

// stateOf is that of a node whose process does not run yet.
func stateOf(record volume.Record) pb.State {
	switch {
	case record.Left:
		return pb.State_STATE_LEFT
	case record.Member:
		return pb.State_STATE_STARTING
	}
	return pb.State_STATE_EMPTY
}

func (a *supervisor) runNode(ctx context.Context) error {
	for {
		order := &pb.JoinRequest{}
		if a.currentState() != pb.State_STATE_STARTING {
			slog.Info("Waiting for the manager, as this node is in no ring")
			select {
			case order = <-a.orders:
			case <-ctx.Done():
				return nil
			}
		}
		err := a.runProcess(ctx, order)
		if !errors.Is(err, errLeft) {
			return err
		}
		err = a.change(func(r *volume.Record) { r.Left = true })
		if err != nil {
			return err
		}
		a.mu.Lock()
		a.state, a.upSince, a.serving, a.task = pb.State_STATE_LEFT, time.Time{}, false, nil
		a.mu.Unlock()
	}
}

func (a *supervisor) currentState() pb.State {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.state
}

func (a *supervisor) currentRecord() volume.Record {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.record
}

// change alters the record on the volume first, so that the manager never hears of what a crash would undo.
func (a *supervisor) change(edit func(*volume.Record)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.changeLocked(edit)
}

func (a *supervisor) changeLocked(edit func(*volume.Record)) error {
	record := a.record
	edit(&record)
	err := a.volume.Save(record)
	if err != nil {
		return fmt.Errorf("write to the volume: %w", err)
	}
	a.record = record
	return nil
}
