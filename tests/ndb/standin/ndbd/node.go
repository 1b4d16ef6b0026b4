package ndbd

import (
	"context"
	"maps"
	"sync"
	"time"

	"bitflow.com/bitflow/tests/ndb/standin/config"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// A node is one run of a data node, from its start to its stop.
type node struct {
	Options
	config  *config.Config
	store   store
	address string
	end     context.CancelCauseFunc

	mu              sync.Mutex
	status          string
	phase           int
	waiting, member bool
	systemStop      bool
	backingUp       bool
	// cluster's map and list are replaced, never changed, so copies may share them.
	cluster link.Cluster
	// peers has the addresses to try, and answering those that answered last time.
	peers, answering map[int]string
	// clients has when each API node last called.
	clients map[int]time.Time
}

// clientSilence is longer than a mysqld waits between two tries to connect.
const clientSilence = 10 * time.Second

func (n *node) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

func (n *node) state() link.State {
	n.mu.Lock()
	defer n.mu.Unlock()
	state := link.State{
		ID: n.ID, Status: n.status, Phase: n.phase, Version: n.Version, Waiting: n.waiting, Member: n.member,
		Cluster: n.cluster, Rows: n.store.rows(), Peers: n.answering,
	}
	for id, called := range n.clients {
		if time.Since(called) < clientSilence {
			state.Clients = append(state.Clients, id)
		}
	}
	return state
}

// learn takes hearsay only of nodes whose address is not known.
func (n *node) learn(addresses map[int]string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, address := range addresses {
		if id != n.ID && n.peers[id] == "" {
			n.peers[id] = address
		}
	}
}

// survey returns the state and address of each data node that answers, this one included.
func (n *node) survey() (map[int]link.State, map[int]string) {
	var tried map[int]string
	n.locked(func() { tried = maps.Clone(n.peers) })
	states := link.Survey(tried, link.Request{Op: link.GetState, From: n.ID, Address: n.address})
	answering := map[int]string{n.ID: n.address}
	n.locked(func() {
		for id, address := range tried {
			if _, answered := states[id]; answered {
				answering[id] = address
			} else if n.peers[id] == address {
				delete(n.peers, id)
			}
		}
		n.answering = answering
	})
	for _, state := range states {
		n.learn(state.Peers)
	}
	states[n.ID] = n.state()
	return states, answering
}

// update changes what the node knows of the cluster, on disk too.
func (n *node) update(change func(*link.Cluster)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	change(&n.cluster)
	return n.store.save(n.cluster)
}

// lostGroup returns the lowest group with no node that counts.
func lostGroup(cluster link.Cluster, counts func(id int) bool) (group int, lost bool) {
	alive := map[int]bool{}
	for id, group := range cluster.Groups {
		alive[group] = alive[group] || counts(id)
	}
	for group := range len(alive) {
		if !alive[group] {
			return group, true
		}
	}
	return 0, false
}
