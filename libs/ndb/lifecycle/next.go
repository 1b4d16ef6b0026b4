package lifecycle

import (
	"slices"
	"time"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

// Next returns the first thing that a cluster needs.
func Next(c *Cluster) Step {
	for _, stage := range []func() *Step{c.mend, c.rollManagers, c.rollData, c.rollServers, c.grow, c.reorganize, c.awaitServers} {
		if step := stage(); step != nil {
			return *step
		}
	}
	return Step{}
}

// mend waits for nothing, so that a corrected spec always repairs a bad one.
func (c *Cluster) mend() *Step {
	for _, n := range c.Nodes() {
		if step := c.mendNode(n); c.down(n) && step != nil {
			return step
		}
	}
	return nil
}

func (c *Cluster) mendNode(n *Node) *Step {
	data := slices.Contains(c.Data, n)
	switch {
	case n.Pod != nil && n.Pod.Outdated:
		return wait(ReasonUpdating, n, "replacing the pod of %s, which is not up", n.Name).do(DeletePod, nil)
	case n.is(pb.State_STATE_STOPPED):
		return wait(c.Occasion, n, "starting %s", n.Name).do(Start, nil)
	case n.is(pb.State_STATE_WAITING_FOR_WIPE) && c.managersCurrent() && c.mayWipe(n):
		return wait(ReasonUpdating, n, "wiping %s for the new settings; it gets its data back from its node group", n.Name).do(Wipe, nil).carefully()
	case data && (n.is(pb.State_STATE_FAILED) || n.is(pb.State_STATE_STARTING)) && c.oldConfig(n) && c.managersCurrent():
		return wait(ReasonUpdating, n, "starting %s again with the new settings", n.Name).do(Start, nil)
	case data && n.is(pb.State_STATE_STARTING) && c.hangs(n):
		step := wait(c.Occasion, n, "starting %s again, as it has hung in start phase %d", n.Name, n.Agent.GetStartPhase()).do(Start, nil)
		step.Warning = "StartHung"
		return step
	}
	return nil
}

// hangs allows twice as long after each attempt, so that a phase that is merely long ends at last. Any node's attempts count,
// as one that is killed takes with it those that start together with it. A start also waits for a reorganization.
func (c *Cluster) hangs(n *Node) bool {
	var attempts int32
	for _, other := range c.Data {
		attempts = max(attempts, other.Agent.GetKilledStarts())
	}
	return c.reorganizing() == nil && n.Agent.GetInPhaseFor().AsDuration()>>min(attempts, 10) > max(c.StartTimeout, time.Second)
}

func (c *Cluster) mayWipe(n *Node) bool {
	first := slices.Index(c.Data, n) / c.Redundancy * c.Redundancy
	group := c.Data[first:min(first+c.Redundancy, len(c.Data))]
	if slices.ContainsFunc(group, c.Started) {
		return true
	}
	// If the cluster runs on without any of them, they are in no node group yet, and hold nothing.
	return !slices.ContainsFunc(group, func(mate *Node) bool { return !mate.is(pb.State_STATE_WAITING_FOR_WIPE) }) &&
		slices.ContainsFunc(c.Data, func(other *Node) bool { return c.Started(other) && c.grouped(other) })
}

// await returns a wait for the first node that is not well, if any.
func (c *Cluster) await(nodes []*Node, well func(*Node) bool) *Step {
	var first *Step
	for _, n := range nodes {
		if well(n) {
			continue
		}
		step := wait(c.Occasion, n, "waiting for %s: %s", n.Name, c.trouble(n))
		if n.Agent.GetFailure() != "" || n.Silence != "" {
			return step // The others may only be waiting for this one.
		} else if first == nil {
			first = step
		}
	}
	return first
}

func (c *Cluster) firstOutdated(nodes []*Node) *Node {
	if at := slices.IndexFunc(nodes, c.outdated); at >= 0 {
		return nodes[at]
	}
	return nil
}

// stop is a step that takes away a node that serves, unless the cluster is busy.
func (c *Cluster) stop(action Action, n, via *Node, what string) *Step {
	if c.Busy != "" {
		return wait(ReasonUpdating, n, "%s waits for %s to end", what, c.Busy).slowly()
	} else if server := c.reorganizing(); server != nil {
		return wait(ReasonUpdating, n, "%s waits for %s to reorganize the tables", what, server.Name).slowly()
	}
	return wait(ReasonUpdating, n, "%s", what).do(action, via).carefully()
}

// rollManagers does not wait for the data nodes, as it may be the new config.ini that they need.
func (c *Cluster) rollManagers() *Step {
	n := c.firstOutdated(c.Managers)
	if n != nil && n.Up() && !slices.ContainsFunc(c.Data, func(data *Node) bool { return !c.down(data) }) {
		return wait(ReasonUpdating, n, "restarting %s, which no data node needs now", n.Name).do(DeletePod, nil)
	}
	if step := c.await(c.Managers, (*Node).Up); step != nil || n == nil {
		return step
	}
	for _, other := range c.Managers {
		for _, data := range c.Data {
			if memberIn(n, data).GetStatus() == started && memberIn(other, data).GetStatus() != started {
				return wait(ReasonUpdating, other, "waiting for %s to connect to %s", other.Name, data.Name)
			}
		}
	}
	if c.await(c.Data, c.Started) != nil {
		// MGM stops no node while a data node is starting, and a backup that is stuck must not hold up the repair.
		return wait(ReasonUpdating, n, "restarting %s", n.Name).do(DeletePod, nil).carefully()
	}
	return c.stop(Stop, n, n, "restarting "+n.Name)
}

func (c *Cluster) rollData() *Step {
	if step := c.await(c.Data, c.Started); step != nil {
		return step
	}
	n := c.firstOutdated(c.Data)
	switch {
	case n == nil:
		return nil
	case c.Redundancy > 1:
		return c.stop(Stop, n, c.Managers[0], "restarting "+n.Name)
	case c.AllowFullRestart:
		return c.stop(StopDataNodes, nil, c.Managers[0], "restarting all data nodes at once")
	}
	return wait(ReasonNeedsFullRestart, nil, "with a redundancy of 1, this change stops the whole cluster for a while: set spec.ndbd.allowFullRestart to let it").stalled()
}

func (c *Cluster) rollServers() *Step {
	for _, group := range c.Groups {
		if n := c.firstOutdated(group.Nodes); n != nil {
			// One that is not connected may need the new config.ini for that, so it goes first.
			for _, other := range group.Nodes {
				if c.down(other) && other.Up() && c.oldConfig(other) {
					return wait(ReasonUpdating, other, "replacing the pod of %s, which takes no clients", other.Name).do(DeletePod, nil)
				}
			}
			if step := c.await(group.Nodes, (*Node).Serving); step != nil {
				return step
			}
			return c.stop(DeletePod, n, nil, "restarting "+n.Name)
		}
	}
	return nil
}

// grow comes when every node that runs knows the new ones.
func (c *Cluster) grow() *Step {
	if len(c.Added) > 0 {
		return wait(ReasonScalingUp, nil, "adding %d data nodes", len(c.Added)).do(AddDataNodes, nil)
	}
	for group := range slices.Chunk(c.Data, c.Redundancy) {
		if slices.ContainsFunc(group, c.grouped) {
			continue
		} else if c.Busy != "" {
			return wait(ReasonScalingUp, nil, "the new node group waits for %s to end", c.Busy).slowly()
		}
		step := wait(ReasonScalingUp, group[0], "creating the node group of %s", group[0].Name).do(CreateNodeGroup, c.Managers[0])
		for _, n := range group {
			step.IDs = append(step.IDs, n.ID)
		}
		return step
	}
	return nil
}

func (c *Cluster) reorganizing() *Node {
	for _, n := range c.Servers() {
		if n.Agent.GetServer().GetReorganization().GetRunning() {
			return n
		}
	}
	return nil
}

func (c *Cluster) reorganize() *Step {
	if c.ReorganizedFor >= len(c.Data) {
		return nil
	} else if n := c.reorganizing(); n != nil {
		return wait(ReasonReorganizing, n, "%s is reorganizing the table %s", n.Name, n.Agent.GetServer().GetReorganization().GetTable()).slowly()
	}
	servers := c.Servers()
	if len(servers) == 0 {
		return wait(ReasonReorganizing, nil, "the tables have to be spread over the new data nodes, which takes an SQL node: raise spec.mysqld.replicas").stalled()
	} else if step := c.await(servers[:1], (*Node).Serving); step != nil {
		return step // Always the same one, so that two never run at once.
	}
	n := servers[0]
	last := n.Agent.GetServer().GetReorganization()
	switch ours := int(last.GetDataNodes()) == len(c.Data); {
	case ours && last.GetError() == "":
		return wait(ReasonReorganizing, n, "the tables are reorganized").do(NoteReorganized, nil)
	case ours && (c.FailedFor < retryAfter || c.Busy != ""):
		return wait(ReasonReorganizeFailed, n, "reorganizing the table %s failed, and will be tried again: %s", last.GetTable(), last.GetError()).stalled()
	}
	return wait(ReasonReorganizing, n, "reorganizing the tables through %s", n.Name).slowly().do(Reorganize, nil)
}

func (c *Cluster) awaitServers() *Step { return c.await(c.Servers(), (*Node).Serving) }
