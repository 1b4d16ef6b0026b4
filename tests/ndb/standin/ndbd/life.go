package ndbd

import (
	"context"
	"fmt"
	"os"
	"time"

	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

const (
	hangPhase = 4
	phaseTime = 150 * time.Millisecond
	// joinPatience is for the other groups, once this node has joined a cluster that is starting.
	joinPatience = 30 * time.Second
)

// live starts the node and watches the others. It returns why the node ends.
func (n *node) live(ctx context.Context) error {
	for _, stage := range []func(context.Context) error{n.awaitOrder, n.hangIfAsked, n.join, n.finishStart, n.watch} {
		err := stage(ctx)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// until calls step at each tick. It also returns when ctx ends.
func until(ctx context.Context, step func() (done bool, _ error)) error {
	for {
		done, err := step()
		if done || err != nil || !link.Sleep(ctx, link.Tick) {
			return err
		}
	}
}

func (n *node) awaitOrder(ctx context.Context) error {
	return until(ctx, func() (bool, error) { return n.state().Status != link.NotStarted, nil })
}

func (n *node) hangIfAsked(ctx context.Context) error {
	removed := os.Remove(n.store.hangFile) == nil
	if removed {
		n.locked(func() { n.phase = hangPhase })
		journal.Print(n.Journal, "ndbd-hang", "id", n.ID)
		<-ctx.Done()
	}
	return nil
}

func (n *node) finishStart(ctx context.Context) error {
	for _, phase := range []int{2, 4, 5, 101} {
		n.locked(func() { n.phase = phase })
		link.Sleep(ctx, phaseTime)
	}
	deadline := time.Now().Add(joinPatience)
	err := until(ctx, func() (bool, error) {
		group, lost := n.lost()
		if lost && time.Now().After(deadline) {
			return false, fmt.Errorf("error 2308: Another node failed during system restart: group %d did not start", group)
		}
		return !lost, nil
	})
	if err != nil || ctx.Err() != nil {
		return err
	}
	n.locked(func() {
		if n.status == link.Starting {
			n.status, n.phase = link.Started, 0
			journal.Print(n.Journal, "ndbd-started", "id", n.ID, "group", n.cluster.GroupOf(n.ID))
		}
	})
	return nil
}

func (n *node) watch(ctx context.Context) error {
	return until(ctx, func() (bool, error) {
		// One survey can miss both a node that has just started and its partner that has just stopped.
		if _, lost := n.lost(); !lost {
			return false, nil
		}
		group, lost := n.lost()
		n.locked(func() { lost = lost && !n.systemStop })
		if !lost || ctx.Err() != nil {
			return false, nil //nolint:nilerr // being told to stop is no failure
		}
		journal.Print(n.Journal, "crash", "group", group, "id", n.ID)
		return false, fmt.Errorf("error 2305: Node lost connection to other nodes and can not form a unpartitioned cluster: all of node group %d is down", group)
	})
}

// lost returns a group whose data no running node holds.
func (n *node) lost() (group int, _ bool) {
	states, _ := n.survey()
	return lostGroup(states[n.ID].Cluster, func(id int) bool { return states[id].Member })
}
