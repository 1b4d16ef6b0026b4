// Package lifecycle decides the next step of an NDB cluster, from what Kubernetes and the cluster itself say. It has no
// memory and does nothing, so a manager that is killed at any point goes on where it was.
package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

// The words in which MGM says that a data node takes part in the cluster.
const (
	started      = "STARTED"
	shuttingDown = "SHUTTING_DOWN"
	singleUser   = "SINGLE USER MODE"
)

// Cluster is all that a step is decided on.
type Cluster struct {
	Redundancy       int
	AllowFullRestart bool
	StartTimeout     time.Duration
	// Current are the generations of config.ini that are as the spec says.
	Current []int64

	Managers []*Node
	// Data are those that have been added to the cluster, and Added are the further ones that the spec asks for.
	Data, Added []*Node
	Groups      []*ServerGroup

	// Busy names a backup or a restore that is under way. A node's stop would abort it.
	Busy string
	// ReorganizedFor is over how many data nodes the tables are known to be spread.
	ReorganizedFor int
	// Occasion is the reason for which a node is awaited: the cluster is new, is being changed, or has lost it.
	Occasion string
	// FailedFor is how long the status has shown that a reorganization has failed.
	FailedFor time.Duration
}

// ServerGroup is the SQL nodes of one StatefulSet.
type ServerGroup struct {
	// Nodes are those that the spec asks for, of which the StatefulSet may not have all yet.
	Nodes    []*Node
	Replicas int
}

// Node is one that the spec asks for.
type Node struct {
	Name string
	ID   int32
	// Pod is nil if there is none, and Agent if that does not answer. Silence may say why.
	Pod     *Pod
	Agent   *pb.Node
	Silence string
}

// Pod is what matters of one.
type Pod struct{ Running, Terminating, Outdated bool }

func (n *Node) is(state pb.State) bool {
	return n.Pod != nil && !n.Pod.Terminating && n.Agent.GetState() == state
}

// Up reports whether a node's own agent says so.
func (n *Node) Up() bool { return n.is(pb.State_STATE_UP) }

// Serving reports whether an SQL node takes clients.
func (n *Node) Serving() bool { return n.Up() && n.Agent.GetServer().GetReady() }

// Servers returns the SQL nodes of all groups.
func (c *Cluster) Servers() (all []*Node) {
	for _, group := range c.Groups {
		all = append(all, group.Nodes...)
	}
	return all
}

// Nodes returns all, in the order in which they restart.
func (c *Cluster) Nodes() []*Node { return slices.Concat(c.Managers, c.Data, c.Added, c.Servers()) }

// memberIn returns nil if a management node does not know a node.
func memberIn(manager, n *Node) *pb.Member {
	for _, member := range manager.Agent.GetMembers() {
		if member.GetId() == n.ID {
			return member
		}
	}
	return nil
}

func (c *Cluster) anyManagerSays(n *Node, holds func(*pb.Member) bool) bool {
	return slices.ContainsFunc(c.Managers, func(manager *Node) bool { return holds(memberIn(manager, n)) })
}

// Started reports whether a data node's agent and a management node agree that it is, and no other sees it leave.
func (c *Cluster) Started(n *Node) bool {
	return n.Up() && c.anyManagerSays(n, func(m *pb.Member) bool { return m.GetStatus() == started }) &&
		!c.anyManagerSays(n, func(m *pb.Member) bool { return m.GetStatus() == shuttingDown })
}

func (c *Cluster) grouped(n *Node) bool { return c.anyManagerSays(n, (*pb.Member).GetGrouped) }

// GroupedNodes is how many data nodes are seen to be in a node group, or to come before one that is.
func (c *Cluster) GroupedNodes() (count int) {
	for i, n := range c.Data {
		if c.grouped(n) {
			count = (i/c.Redundancy + 1) * c.Redundancy
		}
	}
	return count
}

// Available reports whether clients are served. With a whole node group down, no data node stays started.
func (c *Cluster) Available() bool {
	servers := c.Servers()
	return slices.ContainsFunc(servers, (*Node).Serving) || len(servers) == 0 && c.GroupedNodes() > 0
}

// down reports whether a node is known not to serve. One whose agent is merely silent may be all that its group has.
func (c *Cluster) down(n *Node) bool {
	if n.Pod == nil || n.Pod.Terminating || n.Agent == nil && n.Pod.Running {
		return false
	}
	if n.Up() {
		return n.Agent.GetServer() != nil && !n.Serving()
	}
	return !c.anyManagerSays(n, func(m *pb.Member) bool {
		return slices.Contains([]string{started, shuttingDown, singleUser}, m.GetStatus())
	})
}

// oldConfig reports whether a node is known to have another config.ini than the spec asks for.
func (c *Cluster) oldConfig(n *Node) bool {
	return n.Agent.GetGeneration() != 0 && !slices.Contains(c.Current, n.Agent.GetGeneration())
}

func (c *Cluster) outdated(n *Node) bool { return n.Pod != nil && (n.Pod.Outdated || c.oldConfig(n)) }

// managersCurrent reports whether a node that starts now gets the config.ini of the spec, whichever it asks.
func (c *Cluster) managersCurrent() bool {
	return slices.ContainsFunc(c.Managers, (*Node).Up) &&
		!slices.ContainsFunc(c.Managers, func(n *Node) bool {
			return n.Pod != nil && n.Pod.Running && !n.Pod.Terminating && (!n.Up() || c.outdated(n))
		})
}

// ServerReplicas is the size for a group's StatefulSet. A new SQL node waits until the data nodes know its id, and have its version.
func (c *Cluster) ServerReplicas(group *ServerGroup) int {
	if c.managersCurrent() && slices.ContainsFunc(c.Data, c.Started) && !slices.ContainsFunc(c.Data, c.outdated) {
		return len(group.Nodes)
	}
	return min(group.Replicas, len(group.Nodes))
}

// trouble says what a node that is awaited is doing.
func (c *Cluster) trouble(n *Node) string {
	failure := n.Agent.GetFailure()
	switch state := n.Agent.GetState(); {
	case n.Pod == nil:
		return "it has no pod yet"
	case n.Pod.Terminating:
		return "its pod is being deleted"
	case n.Agent == nil:
		return cmp.Or(n.Silence, "its pod is starting")
	case failure != "":
		return failure
	case state == pb.State_STATE_WAITING_FOR_WIPE:
		return "its files were made with other settings, and can be wiped only while another node of its group is started: if none can, take the change back"
	case state == pb.State_STATE_STARTING && n.Agent.GetStartPhase() > 0:
		return fmt.Sprint("it is in start phase ", n.Agent.GetStartPhase())
	case state != pb.State_STATE_UP:
		return "it is starting"
	case n.Agent.GetServer() != nil:
		return "it is not connected to a data node, or has yet to get its accounts"
	}
	return "the management nodes do not report it as started"
}
