package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/cassandra/node"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

// These rules change which hosts the ring has, one at a time.

func joining(dc *Datacenter, n *Node) *Step {
	step := wait(ReasonScalingUp, n, "%s is joining the ring", n.Name).slowly()
	if !dc.Initialized {
		step.Reason = ReasonStarting
	}
	return step
}

func replacing(n *Node) *Step {
	return wait(ReasonReplacing, n, "%s has lost its volume, and gets its data from the other nodes", n.Name).slowly()
}

// unheard returns a node whose volume may hold a member that the manager knows nothing of.
func (c *Cluster) unheard() *Node {
	return cmp.Or(c.where(func(n *Node) bool { return n.Claimed && n.Agent == nil && n.Record.HostID == "" })...)
}

// found starts the first node. A second cluster of the same name would take writes that the first never gets.
func (c *Cluster) found(dc *Datacenter) *Step {
	if len(c.where((*Node).member)) > 0 || len(dc.ExternalSeeds) > 0 || dc.Decommission {
		return nil
	}
	if n := cmp.Or(c.where(func(n *Node) bool { return n.is(pb.State_STATE_JOINING, pb.State_STATE_STOPPING) })...); n != nil {
		return wait(ReasonStarting, n, "waiting for the cluster's first node, %s", n.Name)
	}
	if n := c.unheard(); n != nil {
		return wait(ReasonStarting, n, "waiting for %s: %s", n.Name, n.why())
	}
	// One that has files was cut off while it did this.
	founder := cmp.Or(cmp.Or(c.where(func(n *Node) bool { return n.Agent.GetHasFiles() && n.idle() })...), dc.first(dc.wants))
	if !founder.idle() || founder.Pod.Outdated || !slices.Contains(dc.Nodes, founder) {
		return wait(ReasonStarting, founder, "waiting for %s: %s", founder.Name, founder.why())
	}
	step := joining(dc, founder).do(Join, needsNothing)
	step.Join = &pb.JoinRequest{}
	return step
}

func (c *Cluster) seeds(dc *Datacenter) (addresses []string) {
	up := slices.Concat(dc.where((*Node).Up), c.where((*Node).Up))
	for _, n := range up[:min(len(up), 3)] {
		addresses = append(addresses, n.Pod.Address)
	}
	return append(addresses, dc.ExternalSeeds...)
}

func (c *Cluster) replace(dc *Datacenter) *Step {
	for _, n := range dc.where(func(n *Node) bool { return n.idle() && !n.Record.Left }) {
		dead := c.peer(n.Record.HostID)
		if n.Record.HostID == "" && c.unheard() == nil {
			unowned := slices.DeleteFunc(c.unowned(dc), func(peer *pb.Peer) bool { return peer.GetRack() != n.Rack || peer.GetLive() })
			dead = cmp.Or(unowned...)
		}
		switch {
		case dead.GetLive():
			return replacing(n).heldBy("the ring has yet to see it as down")
		case dead != nil:
			step := replacing(n).do(Join, needsSurvivors)
			step.Join = &pb.JoinRequest{Seeds: c.seeds(dc), Replaces: dead.GetAddress(), Marks: inherited(dc, map[string]string{markRepair: set})}
			return step
		case n.member() && len(c.where(func(n *Node) bool { return n.member() && !n.idle() })) == 0:
			return askUser("the volume of every node is empty: restore a backup, or delete and apply the datacenter to start without data")
		}
	}
	return nil
}

func (c *Cluster) repairReplacement(dc *Datacenter) *Step {
	n := dc.first(marked(markRepair))
	// If the repair fails for a bad setting, the corrected one has to get past it. So has the rest of an
	// upgrade, as two releases may never agree on the schema.
	if n == nil || (n.Agent.GetTask().GetError() != "" || !n.Agent.GetSchemaAgreed()) && c.roll(dc) != nil {
		return nil
	}
	return startTask(n, c.repairTask(dc, keyspaceNames(n), map[string]string{markRepair: ""}), needsSchema)
}

func (c *Cluster) repairTask(dc *Datacenter, keyspaces []string, marks map[string]string) *pb.Task {
	task := &pb.Task{Kind: pb.Task_KIND_REPAIR, Keyspaces: keyspaces, Marks: marks}
	if slices.ContainsFunc(c.Datacenters, func(other *Datacenter) bool { return other.Stopped }) {
		task.Datacenter = dc.Name
	}
	return task
}

// inherited adds what holds of a new node because it streams from the others.
func inherited(dc *Datacenter, marks map[string]string) map[string]string {
	if model := dc.first((*Node).Up); model != nil {
		for name, value := range model.Agent.GetMarks() {
			if strings.HasPrefix(name, markRepaired) || name == node.MarkRebuilding {
				marks[name] = value
			}
		}
	}
	return marks
}

func (c *Cluster) grow(dc *Datacenter) *Step {
	n := dc.first(func(n *Node) bool { return dc.wants(n) && !n.member() })
	if n == nil {
		return nil
	}
	step, members := joining(dc, n), dc.where((*Node).member)
	untidy := dc.where(func(n *Node) bool { return n.member() && !n.has(markCleanup) })
	switch {
	case !n.idle() || n.Pod.Outdated:
		return wait(step.Reason, n, "waiting for %s: %s", n.Name, n.why())
	case len(c.seeds(dc)) == 0:
		return step.heldBy("no node of the cluster is up")
	case dc.Initialized && len(untidy) > 0:
		return step.do(Mark, needsNothing).marking(untidy, map[string]string{markCleanup: set})
	}
	marks := inherited(dc, map[string]string{})
	if len(members) == 0 {
		marks[node.MarkRebuilding] = set
	}
	step.Join = &pb.JoinRequest{Seeds: c.seeds(dc), Marks: marks}
	return step.do(Join, needsSchema)
}

func (c *Cluster) cleanUp(dc *Datacenter) *Step {
	n := dc.first(func(n *Node) bool { return n.has(markCleanup) && dc.wants(n) })
	if n == nil {
		return nil
	}
	return startTask(n, &pb.Task{Kind: pb.Task_KIND_CLEANUP, Keyspaces: keyspaceNames(n), Marks: map[string]string{markCleanup: ""}}, needsWhole)
}

func (dc *Datacenter) surplus() *Node {
	return dc.last(func(n *Node) bool { return n.member() && !dc.wants(n) })
}

// tooManyReplicas returns a keyspace of the user's that the datacenter's new size could not hold.
func (c *Cluster) tooManyReplicas(dc *Datacenter) *Step {
	size := int32(len(dc.where(dc.wants)))
	for _, keyspace := range dc.keyspaces() {
		replicas := keyspace.GetReplicas()[dc.Name]
		if len(c.Datacenters) == 1 && len(dc.ExternalSeeds) == 0 {
			replicas = max(replicas, keyspace.GetSimpleReplicas())
		}
		if replicas > size && dc.limit(keyspace) == 0 {
			return askUser("keyspace %s has %d replicas here, which %d nodes cannot hold: repair it and lower them, or raise the size", keyspace.GetName(), replicas, size)
		}
	}
	return nil
}

func (c *Cluster) shrink(dc *Datacenter) *Step {
	n := dc.surplus()
	if n == nil {
		return nil
	}
	return cmp.Or(c.tooManyReplicas(dc), startTask(n, &pb.Task{Kind: pb.Task_KIND_DECOMMISSION}, needsSpare))
}

// leave takes a whole datacenter out of the cluster, once the others have every write that it took.
func (c *Cluster) leave(dc *Datacenter) *Step {
	closed := dc.where(func(n *Node) bool { return n.mark(node.MarkClosed) == closedToLeave })
	if !dc.Decommission {
		if len(closed) == 0 {
			return nil
		}
		marks := map[string]string{node.MarkClosed: "", markHandedOver: "", node.MarkRebuilding: set}
		return wait(ReasonRebuilding, nil, "taking the datacenter back into service").do(Mark, needsNothing).marking(closed, marks)
	}
	last := dc.surplus()
	if last == nil {
		return c.awaitFarewell(dc)
	}

	var held []string
	for _, keyspace := range dc.keyspaces() {
		switch {
		case keyspace.GetReplicas()[dc.Name] == 0:
		case c.source(dc, keyspace) == "":
			return askUser("keyspace %s has replicas in no other running datacenter: give it some there, or drop it", keyspace.GetName())
		case keyspace.GetName() != systemAuth: // Cassandra insists on its replicas for as long as the datacenter has a node.
			held = append(held, keyspace.GetName())
		}
	}
	if open := dc.where(func(n *Node) bool { return n.member() && !slices.Contains(closed, n) }); len(open) > 0 {
		return wait(ReasonScalingDown, nil, "closing the datacenter to clients").do(Mark, needsWhole).marking(open, map[string]string{node.MarkClosed: closedToLeave})
	}
	if n := dc.first(func(n *Node) bool { return n.Agent.GetServing() }); n != nil {
		return wait(ReasonScalingDown, n, "waiting for %s to turn its clients away", n.Name)
	}
	if len(held) == 0 {
		return startTask(last, &pb.Task{Kind: pb.Task_KIND_DECOMMISSION, Force: true}, needsSpare)
	}
	if n := dc.first(func(n *Node) bool { return n.member() && !n.has(markHandedOver) }); n != nil {
		return startTask(n, &pb.Task{Kind: pb.Task_KIND_REPAIR, Keyspaces: held, Marks: map[string]string{markHandedOver: set}}, needsSchema)
	}
	return c.replicate(dc, ReasonScalingDown, func(keyspace *pb.Keyspace, replicas map[string]int32) {
		if keyspace.GetName() != systemAuth {
			maps.DeleteFunc(replicas, func(name string, _ int32) bool { return name == dc.Name })
		}
	})
}

func (c *Cluster) awaitFarewell(dc *Datacenter) *Step {
	if n := dc.first(func(n *Node) bool { return n.Pod != nil }); n != nil {
		return wait(ReasonScalingDown, n, "removing the pod %s", n.Name)
	}
	for _, n := range c.nodes() {
		if slices.ContainsFunc(n.Agent.GetKeyspaces(), func(k *pb.Keyspace) bool { return k.GetName() == systemAuth && k.GetReplicas()[dc.Name] > 0 }) {
			return wait(ReasonScalingDown, nil, "waiting for %s to drop its replicas here", systemAuth)
		}
	}
	return wait(ReasonDecommissioned, nil, "the datacenter has left the cluster, and can be deleted")
}
