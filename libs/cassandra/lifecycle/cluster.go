// Package lifecycle decides what to do next to a Cassandra cluster. It goes by what Kubernetes and the nodes say
// now, and by nothing that it did before, so a manager may be killed at any point.
//
// It decides for all datacenters together, as they share one ring and one schema.
package lifecycle

import (
	"cmp"
	"iter"
	"slices"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/node"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

// Cluster is all that is observed of one.
type Cluster struct {
	// Datacenters has the oldest first.
	Datacenters []*Datacenter
	// Logins changes whenever a Secret with a login does. It is empty if there are none to set.
	Logins string
}

// Datacenter is the spec of one, and its nodes.
type Datacenter struct {
	Name                  string
	Stopped, Decommission bool
	ExternalSeeds         []string
	RebuildKeyspaces      *[]string
	ManagedKeyspaces      map[string]int32

	Initialized bool
	// Restarted is the pod that the status last named in an update. It only words the status.
	Restarted string
	// Restoring is set while the pods are to stop, so that they start with a backup's files.
	Restoring bool
	// Invalid is set while the spec cannot be used. Pods are then kept as they are.
	Invalid bool
	// Nodes has one for each pod that is wanted, exists, has a claim or is remembered, by ordinal and then by rack.
	Nodes []*Node
}

// Node is one place in a StatefulSet.
type Node struct {
	Name, Rack string
	Ordinal    int
	// Wanted is set if the size of its rack includes it.
	Wanted bool
	// Claimed is set if it has a claim that may hold files.
	Claimed bool
	Pod     *Pod
	// Record is what the status remembers of it.
	Record api.NodeStatus
	// Agent is what it says, or nil, in which case Silence may say why.
	Agent   *pb.Node
	Silence string
}

// Pod is what Kubernetes says of a node.
type Pod struct {
	Address                        string
	Running, Terminating, Outdated bool
}

// The marks that the manager keeps on the nodes' volumes, besides those that the agent acts on.
const (
	// markLogins is the Cluster.Logins that were last set.
	markLogins = "logins"
	// markCleanup says that another node has taken over some of this one's data.
	markCleanup = "cleanup"
	// markRepair says that the node replaced another. It streamed each range from one replica, which may have missed writes.
	markRepair = "repair"
	// markHandedOver says that the node's data has been repaired into the datacenters that stay.
	markHandedOver = "handed-over"
	// markRepaired, with a keyspace, is the number of replicas at its last repair.
	markRepaired = "repaired/"
	// markRebuilt, with a keyspace, says that it has been streamed from another datacenter.
	markRebuilt = "rebuilt/"

	set = "true"
	// closedToLeave is a value of node.MarkClosed. Any other is a restore's.
	closedToLeave = "leaving"
)

func (n *Node) is(states ...pb.State) bool { return slices.Contains(states, n.Agent.GetState()) }
func (n *Node) mark(name string) string    { return n.Agent.GetMarks()[name] }
func (n *Node) has(mark string) bool       { return n.mark(mark) != "" }
func (n *Node) present() bool              { return n.Pod != nil && !n.Pod.Terminating }

// Up reports whether the node is in the ring and running.
func (n *Node) Up() bool { return n.is(pb.State_STATE_UP) && n.present() }

// member reports whether the ring counts on the node, even if its disk is lost.
func (n *Node) member() bool {
	return n.is(pb.State_STATE_STARTING, pb.State_STATE_UP) || n.Record.HostID != "" && !n.Record.Left
}

// idle reports whether the node waits to be told to join.
func (n *Node) idle() bool { return n.present() && n.is(pb.State_STATE_EMPTY, pb.State_STATE_LEFT) }

func (n *Node) outdated() bool {
	return n.Pod.Outdated || n.Up() && n.has(node.MarkRescue) != n.Agent.GetRescue()
}

func (c *Cluster) nodes() iter.Seq2[*Datacenter, *Node] {
	return func(yield func(*Datacenter, *Node) bool) {
		for _, dc := range c.Datacenters {
			for _, n := range dc.Nodes {
				if !yield(dc, n) {
					return
				}
			}
		}
	}
}

func (c *Cluster) where(holds func(*Node) bool) (found []*Node) {
	for _, dc := range c.Datacenters {
		found = append(found, dc.where(holds)...)
	}
	return found
}

func (dc *Datacenter) where(holds func(*Node) bool) []*Node {
	return slices.DeleteFunc(slices.Clone(dc.Nodes), func(n *Node) bool { return !holds(n) })
}

func (dc *Datacenter) first(holds func(*Node) bool) *Node { return cmp.Or(dc.where(holds)...) }

func (dc *Datacenter) last(holds func(*Node) bool) *Node {
	found := dc.where(holds)
	slices.Reverse(found)
	return cmp.Or(found...)
}

func marked(mark string) func(*Node) bool { return func(n *Node) bool { return n.has(mark) } }

func (dc *Datacenter) wants(n *Node) bool { return n.Wanted && !dc.Decommission }

func (c *Cluster) stopped(datacenter string) bool {
	return slices.ContainsFunc(c.Datacenters, func(dc *Datacenter) bool { return dc.Name == datacenter && dc.Stopped })
}

// peer returns a host as the nodes that are up see it: live if any of them says so, and nil if none knows it.
func (c *Cluster) peer(hostID string) (found *pb.Peer) {
	for peer := range c.peers() {
		if peer.GetHostId() == hostID && !found.GetLive() {
			found = peer
		}
	}
	return found
}

func (c *Cluster) peers() iter.Seq[*pb.Peer] {
	return func(yield func(*pb.Peer) bool) {
		for _, n := range c.nodes() {
			for _, peer := range n.Agent.GetRing() {
				if !yield(peer) {
					return
				}
			}
		}
	}
}

// unowned returns the hosts of a datacenter that none of its pods is known to be.
func (c *Cluster) unowned(dc *Datacenter) (found []*pb.Peer) {
	known := map[string]bool{}
	for _, n := range dc.Nodes {
		known[n.Record.HostID] = true
	}
	for peer := range c.peers() {
		if peer.GetDatacenter() == dc.Name && !known[peer.GetHostId()] {
			known[peer.GetHostId()], found = true, append(found, c.peer(peer.GetHostId()))
		}
	}
	return found
}

// Remember brings the records up to date with what the nodes say. The other decisions rely on that.
func (c *Cluster) Remember() {
	ringKnown := len(c.where((*Node).Up)) > 0
	for dc, n := range c.nodes() {
		switch {
		case dc.Restoring:
			n.Record = api.NodeStatus{} // The nodes come back as new hosts.
		case n.Up():
			n.Record = api.NodeStatus{HostID: n.Agent.GetHostId(), IP: n.Pod.Address}
		case n.is(pb.State_STATE_LEFT):
			n.Record = api.NodeStatus{HostID: n.Agent.GetHostId(), Left: true}
		case n.Agent.GetHostId() != "" && (n.Agent.GetHostId() != n.Record.HostID || n.Record.Left):
			n.Record = api.NodeStatus{HostID: n.Agent.GetHostId()}
		case n.Record.Left && (n.is(pb.State_STATE_EMPTY, pb.State_STATE_JOINING) || n.Pod == nil && !n.Claimed),
			n.is(pb.State_STATE_EMPTY) && ringKnown && c.peer(n.Record.HostID) == nil:
			n.Record = api.NodeStatus{}
		}
	}
}

// Replicas returns how many pods a rack is to have. It never drops one that the ring may count on.
func (c *Cluster) Replicas(dc *Datacenter, rack string) (replicas int) {
	if dc.Stopped || dc.Restoring {
		return 0
	}
	// A node that has never been heard from holds nothing, if the ring has no host that it could be.
	accounted := len(c.where((*Node).Up)) > 0 && len(c.unowned(dc)) == 0
	for _, n := range dc.Nodes {
		unknown := n.Claimed && n.Agent == nil && !n.Record.Left && !accounted
		if n.Rack == rack && (dc.wants(n) || n.member() || n.is(pb.State_STATE_JOINING) || n.Agent.GetHasFiles() && !accounted || unknown) {
			replicas = max(replicas, n.Ordinal+1)
		}
	}
	return replicas
}

// Seeds returns the nodes for the seed Service: three, or one in each rack if there are more.
func (dc *Datacenter) Seeds() []*Node {
	members := dc.where(func(n *Node) bool { return n.member() && n.Pod != nil && !n.idle() })
	racks := len(dc.where(func(n *Node) bool { return n.Ordinal == 0 }))
	return members[:min(len(members), max(3, racks))]
}
