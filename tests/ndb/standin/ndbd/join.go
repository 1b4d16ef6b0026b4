package ndbd

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// join waits until the node holds its group's data, from a running cluster or by starting one.
func (n *node) join(ctx context.Context) error {
	n.locked(func() { n.phase, n.waiting = 1, true })
	return until(ctx, func() (bool, error) {
		states, addresses := n.survey()
		running := slices.ContainsFunc(slices.Collect(maps.Values(states)), func(s link.State) bool { return s.Member })
		var err error
		switch {
		case states[n.ID].Member:
		case running:
			err = n.rejoin(states)
		default:
			err = n.startCluster(states, addresses)
		}
		return n.state().Member, err
	})
}

// rejoin copies from a started partner, or from any started node if this one has no group.
func (n *node) rejoin(states map[int]link.State) error {
	for id, peer := range states {
		group := peer.Cluster.GroupOf(n.ID)
		if peer.Status != link.Started || group != link.Groupless && group != peer.Cluster.GroupOf(id) {
			continue
		}
		if group == link.Groupless {
			peer.Rows = states[n.ID].Rows
		}
		return n.adopt(peer.Cluster, peer.Rows)
	}
	return nil
}

// startCluster acts only in the lowest node, and only when all nodes with a group are waiting.
func (n *node) startCluster(states map[int]link.State, addresses map[int]string) error {
	var cluster link.Cluster
	for _, state := range states {
		if newer(state.Cluster, cluster) {
			cluster = state.Cluster
		}
	}
	first := len(cluster.Groups) == 0
	if first {
		cluster = link.Cluster{Groups: n.config.Groups(), Replicas: n.config.Replicas()}
	}
	ids := slices.Sorted(maps.Keys(cluster.Groups))
	if ids[0] != n.ID || slices.ContainsFunc(ids, func(id int) bool { return !states[id].Waiting }) {
		return nil
	}
	hasFiles := func(id int) bool { return len(states[id].Cluster.Groups) > 0 }
	if group, lost := lostGroup(cluster, hasFiles); lost && !first {
		return fmt.Errorf("error 2353: Insufficient nodes for system restart: no node of group %d has its files", group)
	}
	request, nodes := link.Request{Op: link.Join, Cluster: cluster, Rows: map[int]link.Rows{}}, map[int]string{}
	for id, group := range cluster.Groups {
		nodes[id] = addresses[id]
		if rows := states[id].Rows; rows.Written.After(request.Rows[group].Written) {
			request.Rows[group] = rows
		}
	}
	// A node that has gone meanwhile is waited for again.
	_ = link.Do(nodes, request)
	return nil
}

// newer relies on all of these only ever growing.
func newer(a, b link.Cluster) bool {
	age := func(c link.Cluster) []int {
		indexed := 0
		if c.Restore.Indexed {
			indexed = 1
		}
		return []int{len(c.Groups), c.Restore.Backup, len(c.Restore.Nodes), indexed, c.LastBackup}
	}
	return slices.Compare(age(a), age(b)) > 0
}

func (n *node) adopt(cluster link.Cluster, rows link.Rows) error {
	if n.config.Replicas() != cluster.Replicas {
		return fmt.Errorf("error 2350: Invalid configuration: NoOfReplicas is %d, but the cluster has %d", n.config.Replicas(), cluster.Replicas)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	err := n.store.setRows(rows)
	if err != nil {
		return err
	}
	n.cluster, n.waiting, n.member = cluster, false, true
	return n.store.save(cluster)
}
