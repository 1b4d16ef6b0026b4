package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"bitflow.com/bitflow/libs/cassandra/node"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

// rules has what a datacenter may need, the most urgent first. Each relies on those before it having nothing to say.
var rules = []func(*Cluster, *Datacenter) *Step{
	(*Cluster).stop,
	(*Cluster).recreateWhatIsDown,
	(*Cluster).discardWhatHasLeft,
	(*Cluster).awaitWhatIsUnderWay,
	(*Cluster).found,
	(*Cluster).replace,
	(*Cluster).awaitMembers,
	(*Cluster).openAfterRestore,
	(*Cluster).resetLogin,
	(*Cluster).repairReplacement,
	(*Cluster).roll,
	(*Cluster).leave,
	(*Cluster).repairManaged,
	(*Cluster).nameDatacenters,
	(*Cluster).setLogins,
	(*Cluster).grow,
	(*Cluster).rebuild,
	(*Cluster).replicateManaged,
	(*Cluster).cleanUp,
	(*Cluster).shrink,
	(*Cluster).awaitRing,
}

// Next returns a step for each datacenter. At most one of them has an action.
func Next(c *Cluster) []Step {
	steps, acting := make([]Step, len(c.Datacenters)), -1
	for i, dc := range c.Datacenters {
		steps[i] = *c.nextIn(dc)
		if action := steps[i].Action; action != None && (acting < 0 || action < steps[acting].Action) {
			acting = i
		}
	}
	for i, step := range steps {
		if step.Action != None && i != acting {
			steps[i] = *step.heldBy("datacenter " + c.Datacenters[acting].Name + " goes first")
		}
	}
	return steps
}

func (c *Cluster) nextIn(dc *Datacenter) *Step {
	for _, rule := range rules {
		if step := rule(c, dc); step != nil {
			if obstacle := c.obstacle(step); obstacle != "" {
				return step.heldBy(obstacle)
			}
			return step
		}
	}
	return &Step{}
}

// obstacle returns what keeps a step from being safe. It goes by what the nodes say of each other, and never by readiness.
func (c *Cluster) obstacle(step *Step) string {
	if step.needs == needsNothing {
		return ""
	}
	lost := map[string]bool{}
	for dc, n := range c.nodes() {
		switch {
		case dc.Stopped:
		case step.needs == needsSurvivors && n.idle():
			lost[n.Record.HostID] = true
		case n.is(pb.State_STATE_JOINING):
			return n.Name + " is joining"
		case n.Agent.GetTask().GetRunning():
			return n.Name + " is busy"
		case n.member() && !n.Up():
			return n.Name + " is not up"
		}
	}
	for _, dc := range c.Datacenters {
		for _, peer := range c.unowned(dc) {
			lost[peer.GetHostId()] = step.needs == needsSurvivors
		}
	}
	for _, n := range c.where((*Node).Up) {
		// A decommission that has failed half-way is itself the change.
		resumes := step.Task.GetKind() == pb.Task_KIND_DECOMMISSION && failedToLeave(step.Node)
		settled := n.Agent.GetUpFor().AsDuration() >= settleTime && (n.Agent.GetServing() || n.has(node.MarkClosed))
		switch missed := c.missedBy(n, lost); {
		case missed != "":
			return missed
		case n.Agent.GetRingChanging() && !resumes:
			return n.Name + " sees a node that is joining or leaving"
		case step.needs == needsSchema && !n.Agent.GetSchemaAgreed():
			return "the nodes do not agree on the schema"
		case step.needs == needsSpare && !settled && n != step.Node:
			return n.Name + " has not served clients for long enough"
		}
	}
	return ""
}

// missedBy names a node that n cannot reach, or has not heard of.
func (c *Cluster) missedBy(n *Node, excused map[string]bool) string {
	seen := map[string]bool{}
	for _, peer := range n.Agent.GetRing() {
		seen[peer.GetHostId()] = true
		if !peer.GetLive() && !excused[peer.GetHostId()] && !c.stopped(peer.GetDatacenter()) {
			return fmt.Sprintf("%s sees host %s at %s as down", n.Name, peer.GetHostId(), peer.GetAddress())
		}
	}
	for _, other := range c.where((*Node).Up) {
		if !seen[other.Record.HostID] {
			return n.Name + " has not heard of " + other.Name
		}
	}
	return ""
}

func (c *Cluster) stop(dc *Datacenter) *Step {
	running := dc.first(func(n *Node) bool { return n.Pod != nil })
	switch {
	case dc.Restoring:
		return wait(ReasonRestoring, nil, "stopping every node, to start them with the backup's files")
	case !dc.Stopped:
		return nil
	case running != nil:
		return wait(ReasonStopping, nil, "waiting for %s to stop", running.Name)
	}
	return wait(ReasonStopped, nil, "the datacenter is stopped")
}

// down takes evidence: an agent that the manager cannot reach may be serving everyone else.
func (c *Cluster) down(n *Node) bool {
	peer := c.peer(n.Record.HostID)
	if n.Agent != nil {
		return n.idle() || n.is(pb.State_STATE_STARTING) && !peer.GetLive()
	}
	return peer != nil && !peer.GetLive() || peer == nil && !n.Pod.Running
}

// cutOff reports whether a node runs alone, as it does with a certificate that the others refuse. Of
// several that all do, the one that has been up longest is left.
func (c *Cluster) cutOff(n *Node) bool {
	outlived := false
	for _, other := range c.where(func(other *Node) bool { return other.Up() && other != n }) {
		if seesLive(other, n) || seesLive(n, other) {
			return false
		}
		outlived = outlived || other.Agent.GetUpFor().AsDuration() > n.Agent.GetUpFor().AsDuration()+settleTime
	}
	return n.Up() && outlived
}

func seesLive(viewer, n *Node) bool {
	return slices.ContainsFunc(viewer.Agent.GetRing(), func(peer *pb.Peer) bool { return peer.GetHostId() == n.Record.HostID && peer.GetLive() })
}

// recreateWhatIsDown waits for nothing, so that a corrected spec always repairs a bad one.
func (c *Cluster) recreateWhatIsDown(dc *Datacenter) *Step {
	for _, n := range dc.where((*Node).present) {
		if n.Pod.Outdated && !dc.Invalid && c.cutOff(n) {
			return wait(ReasonUpdating, n, "updating %s, which the other nodes cannot reach", n.Name).do(DeletePod, needsNothing)
		} else if !c.down(n) {
			continue
		}
		if n.Pod.Outdated && !dc.Invalid {
			return wait(ReasonUpdating, n, "updating %s, which is down already", n.Name).do(DeletePod, needsNothing)
		}
		if other := c.knownAt(n); other != "" {
			return wait(ReasonAddressConflict, n, "recreating %s, which got the last address of %s", n.Name, other).do(DeletePod, needsNothing)
		}
	}
	return nil
}

// knownAt names another node that the ring would take n for, by its address.
func (c *Cluster) knownAt(n *Node) string {
	for _, other := range c.nodes() {
		if other != n && other.member() && n.Pod.Address != "" && other.Record.IP == n.Pod.Address {
			return other.Name
		}
	}
	for peer := range c.peers() {
		if peer.GetAddress() == n.Pod.Address && n.Record.HostID != "" && peer.GetHostId() != n.Record.HostID {
			return "host " + peer.GetHostId()
		}
	}
	return ""
}

func (c *Cluster) discardWhatHasLeft(dc *Datacenter) *Step {
	n := dc.last(func(n *Node) bool { return n.Record.Left && n.Ordinal >= c.Replicas(dc, n.Rack) })
	if n == nil {
		return nil
	} else if n.Pod != nil {
		return wait(ReasonScalingDown, n, "removing the pod %s, which has left the ring", n.Name)
	}
	return wait(ReasonScalingDown, n, "deleting the claim of %s, which has left the ring", n.Name).do(DeleteClaim, needsNothing)
}

func failedToLeave(n *Node) bool {
	task := n.Agent.GetTask()
	return task.GetKind() == pb.Task_KIND_DECOMMISSION && task.GetError() != "" && n.Agent.GetRingChanging()
}

func (c *Cluster) awaitWhatIsUnderWay(dc *Datacenter) *Step {
	for _, n := range dc.Nodes {
		switch task := n.Agent.GetTask(); {
		case n.is(pb.State_STATE_JOINING) && n.has(markRepair):
			return replacing(n)
		case n.is(pb.State_STATE_JOINING):
			return joining(dc, n)
		case task.GetRunning():
			return awaitTask(n, task.GetKind())
		case failedToLeave(n):
			return startTask(n, &pb.Task{Kind: task.GetKind(), Force: task.GetForce()}, needsWhole)
		}
	}
	return nil
}

// why says what is known of a node that is not up.
func (n *Node) why() string {
	switch {
	case n.Pod == nil:
		return "it has no pod"
	case n.Pod.Terminating, n.is(pb.State_STATE_STOPPING):
		return "it is stopping"
	case n.is(pb.State_STATE_STARTING):
		return "it is starting"
	case n.idle():
		return "its volume is empty"
	}
	return cmp.Or(n.Silence, "its pod is starting")
}

func (c *Cluster) awaitMembers(dc *Datacenter) *Step {
	missing := func(n *Node) bool { return n.member() && !n.Up() }
	n := cmp.Or(dc.first(func(n *Node) bool { return missing(n) && n.Name == dc.Restarted }), dc.first(missing))
	if n == nil {
		if unowned := c.unowned(dc); len(unowned) > 0 && !unowned[0].GetLive() {
			return wait(ReasonNodeDown, nil, "host %s at %s is down, and no pod is known to be that host", unowned[0].GetHostId(), unowned[0].GetAddress())
		}
		return nil
	}
	step := dc.await(n, n.why())
	// A leaked password has to be changed even while a node is down.
	if logins := c.setLogins(dc); logins != nil && logins.Action == SetLogins {
		logins.Reason, logins.Message, logins.MayRescue = step.Reason, step.Message+"; "+logins.Message, false
		return logins.do(SetLogins, needsNothing)
	}
	return step
}

func (dc *Datacenter) await(n *Node, why string) *Step {
	step := wait(ReasonNodeDown, n, "waiting for %s: %s", n.Name, why)
	if !dc.Initialized {
		step.Reason = ReasonStarting
	} else if n.Name == dc.Restarted {
		step.Reason = ReasonUpdating
	}
	return step
}

// awaitRing keeps a datacenter from being Ready while its nodes all run, but do not reach each other.
func (c *Cluster) awaitRing(dc *Datacenter) *Step {
	up := dc.where((*Node).Up)
	for _, n := range slices.Concat(dc.where(func(n *Node) bool { return n.Up() && n.Name == dc.Restarted }), up) {
		for _, other := range up {
			if other != n && (!seesLive(other, n) || !seesLive(n, other)) {
				return dc.await(n, "it and "+other.Name+" do not reach each other")
			}
		}
	}
	return nil
}

func (c *Cluster) openAfterRestore(dc *Datacenter) *Step {
	closed := dc.where(func(n *Node) bool { return n.has(node.MarkClosed) && n.mark(node.MarkClosed) != closedToLeave })
	if len(closed) == 0 {
		return nil
	}
	// One that has lost its download would otherwise join as a new node, and the ring would lack its data.
	if n := dc.first(func(n *Node) bool {
		return n.Wanted && !n.Up() && (n.Claimed && n.Agent == nil || n.idle() || n.Pod == nil)
	}); n != nil {
		return wait(ReasonRestoring, n, "waiting for %s to start with the backup's files: %s", n.Name, n.why())
	}
	return wait(ReasonRestoring, nil, "opening the restored nodes to clients").do(Mark, needsWhole).marking(closed, map[string]string{node.MarkClosed: ""})
}

func (c *Cluster) roll(dc *Datacenter) *Step {
	n := dc.last(func(n *Node) bool { return n.Up() && n.outdated() })
	if n == nil || dc.Invalid {
		return nil
	}
	return wait(ReasonUpdating, n, "restarting %s", n.Name).do(DeletePod, needsSpare)
}

// coordinator returns a node that can check a login, and is to stay.
func (c *Cluster) coordinator() *Node {
	return cmp.Or(c.where(func(n *Node) bool {
		return n.Up() && n.Agent.GetServing() && !n.Agent.GetRescue() && !n.has(node.MarkClosed) && (!n.has(node.MarkRebuilding) || n.has(markRebuilt+systemAuth))
	})...)
}

func (c *Cluster) withCoordinator(step *Step, action Action) *Step {
	step.Node = c.coordinator()
	if step.Node == nil {
		return step.heldBy("no node takes logins")
	}
	step.MayRescue = step.Node.Agent.GetUpFor().AsDuration() >= lockedOutAfter
	return step.do(action, needsSchema)
}

func (c *Cluster) setLogins(dc *Datacenter) *Step {
	// Nodes that have yet to get the roles from a cluster elsewhere cannot check a login.
	awaitsRoles := c.coordinator() == nil && (len(dc.ExternalSeeds) > 0 || dc.first((*Node).member) == nil)
	if c.Logins == "" || awaitsRoles || slices.ContainsFunc(c.where(marked(markLogins)), func(n *Node) bool { return n.mark(markLogins) == c.Logins }) {
		return nil
	}
	step := wait(ReasonSettingLogins, nil, "setting the passwords").marking(c.where((*Node).Up), map[string]string{markLogins: c.Logins})
	return c.withCoordinator(step, SetLogins)
}

func (c *Cluster) resetLogin(dc *Datacenter) *Step {
	n := dc.first(func(n *Node) bool { return n.has(node.MarkRescue) && n.Agent.GetRescue() })
	if n == nil {
		return nil
	}
	return wait(ReasonSettingLogins, n, "resetting the manager's own login through %s", n.Name).
		do(ResetLogin, needsWhole).marking([]*Node{n}, map[string]string{node.MarkRescue: ""})
}
