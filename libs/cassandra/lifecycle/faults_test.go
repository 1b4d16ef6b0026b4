package lifecycle

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"bitflow.com/bitflow/libs/cassandra/node"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

// These are faults that users of other operators report. The model checks the invariants at each step of them.

func settled(t *testing.T) (*world, *spec) {
	w := newWorld(t, 1, 3).withApp(2)
	return w, w.specs[0]
}

func (w *world) pass(turns int) (last []Step) {
	for range turns {
		w.tick()
		last = w.reconcile(never)
	}
	return last
}

func (w *world) awaitMessage(text string) Step {
	w.t.Helper()
	says := func(s Step) bool { return strings.Contains(s.Message, text) }
	steps := w.runUntil(text, func(steps []Step) bool { return slices.ContainsFunc(steps, says) })
	return steps[slices.IndexFunc(steps, says)]
}

func TestABadSpecStopsAtTheFirstNodeAndTheCorrectedOneRepairsIt(t *testing.T) {
	w, dc := settled(t)
	healthy := []*pod{dc.places[0].pod, dc.places[1].pod}
	dc.revision = badEvery
	w.pass(100)
	w.must(slices.Equal(healthy, []*pod{dc.places[0].pod, dc.places[1].pod}) && !dc.places[2].up(), "the bad spec is not on just the last node")
	dc.revision++
	w.settle()
}

func TestNoNodeIsStoppedWhileAnotherIsDownOrCannotBeAsked(t *testing.T) {
	w, dc := settled(t)
	dc.places[0].pod.mute, dc.revision = 1000, 2
	w.pass(50)
	w.must(dc.places[0].pod.revision == 1 && dc.places[1].pod.revision == 1 && dc.places[2].pod.revision == 1, "a node was restarted")
}

func TestANodeThatItsPeersSeeAsDownHoldsARestartThoughItSaysThatItIsUp(t *testing.T) {
	w, dc := settled(t)
	dc.revision = 2
	w.tick()
	c := w.observe()
	c.Remember()
	c.Datacenters[0].Nodes[1].Agent.Ring[0].Live = false
	if step := Next(c)[0]; step.Action != None || !strings.Contains(step.Message, "as down") {
		t.Errorf("got %+v", step)
	}
}

func TestSwappedAddressesAfterAFullStopAreGivenUp(t *testing.T) {
	w, dc := settled(t)
	first, second := dc.places[0].pod.address, dc.places[1].pod.address
	dc.stopped = true
	w.awaitMessage("is stopped")
	dc.stopped, w.reuse = false, nil
	w.pass(2)
	dc.places[0].pod.address, dc.places[1].pod.address = second, first
	w.awaitMessage("recreating dc1-0, which got the last address of dc1-1")
	w.settle()
}

func TestEmptyVolumesNeverFoundASecondCluster(t *testing.T) {
	w, dc := settled(t)
	for i := range dc.size {
		dc.places[i].pod, dc.places[i].disk = nil, nil
	}
	w.reuse = nil
	if step := w.pass(20)[0]; step.Reason != ReasonNeedsOperator || !strings.Contains(step.Message, "every node is empty") {
		t.Errorf("got %+v", step)
	}
}

func TestAScaleDownThatAKeyspaceCannotBearIsNotBegun(t *testing.T) {
	w, dc := settled(t)
	dc.size = 1
	w.pass(50)
	w.awaitMessage("keyspace app has 2 replicas here")
	w.must(len(w.ring) == 3 && w.keyspaces[systemAuth]["dc1"] == 3, "something has been given up")
}

func TestADatacenterWithTheOnlyReplicasIsNotRemoved(t *testing.T) {
	w, dc := settled(t)
	w.add("dc2", 2)
	w.settle()
	w.keyspaces["only"], dc.decommission = map[string]int32{"dc1": 1}, true
	w.awaitMessage("keyspace only has replicas in no other")
	w.pass(50)
	w.must(len(w.ring) == 5 && dc.places[0].disk.marks[node.MarkClosed] == "", "it has begun to leave")
	delete(w.keyspaces, "only")
	w.settle()
	w.must(len(w.specs) == 1 && len(w.ring) == 2, "it has not left")
}

func TestAPasswordIsChangedWhileANodeIsDown(t *testing.T) {
	w, dc := settled(t)
	dc.revision = badEvery
	w.pass(20)
	w.logins++
	w.pass(5)
	w.must(w.applied == w.logins, "the password is the old one")
}

func TestALostLoginIsResetThroughOneNode(t *testing.T) {
	w, dc := settled(t)
	others := []*pod{dc.places[1].pod, dc.places[2].pod}
	w.lockedOut, w.logins = true, 2
	w.settle()
	w.must(slices.Equal(others, []*pod{dc.places[1].pod, dc.places[2].pod}), "another node was restarted")
}

func TestAnExistingClusterElsewhereIsJoinedAndAskedForItsRoles(t *testing.T) {
	theirs := &pb.Peer{HostId: "theirs", Address: "far", Datacenter: "old", Live: true}
	n := &Node{Name: "new-0", Wanted: true, Claimed: true, Pod: &Pod{Address: "near", Running: true}, Agent: &pb.Node{State: pb.State_STATE_EMPTY}}
	c := &Cluster{Logins: "1", Datacenters: []*Datacenter{{Name: "new", ExternalSeeds: []string{"far"}, Nodes: []*Node{n}}}}
	next := func() Step {
		c.Remember()
		return Next(c)[0]
	}
	join := next().Join
	if !slices.Equal(join.GetSeeds(), []string{"far"}) {
		t.Fatalf("it joins with %v", join)
	}

	roles := &pb.Keyspace{Name: systemAuth, Replicas: map[string]int32{"old": 3}}
	n.Agent = &pb.Node{
		State: pb.State_STATE_UP, HostId: "ours", Marks: join.GetMarks(), Serving: true, SchemaAgreed: true,
		Ring: []*pb.Peer{theirs, {HostId: "ours", Address: "near", Datacenter: "new", Live: true}}, Keyspaces: []*pb.Keyspace{roles, {Name: "app", Replicas: map[string]int32{"old": 3}}},
	}
	if step := next(); step.Reason != ReasonNeedsOperator || !strings.Contains(step.Message, "give system_auth") {
		t.Fatalf("got %+v", step)
	}
	roles.Replicas["new"] = 1
	if task := next().Task; task.GetDatacenter() != "old" || !slices.Equal(task.GetKeyspaces(), []string{systemAuth}) {
		t.Fatalf("got %v", task)
	}
	n.Agent.Marks[markRebuilt+systemAuth], n.Agent.Marks[markLogins] = set, c.Logins
	if got, want := next().Statements, `ALTER KEYSPACE "app" WITH replication = {'class': 'NetworkTopologyStrategy', 'new': 1, 'old': 3}`; !slices.Equal(got, []string{want}) {
		t.Errorf("got %q", got)
	}
}

// isolate has a node and the others see each other as down, from its restart on.
func isolate(c *Cluster, alone *Node) {
	c.Remember()
	for _, n := range c.where((*Node).Up) {
		for _, peer := range n.Agent.GetRing() {
			peer.Live = (n == alone) == (peer.GetHostId() == alone.Record.HostID)
		}
		n.Agent.UpFor = durationpb.New(time.Hour)
	}
	alone.Agent.UpFor = durationpb.New(time.Minute)
}

func TestANodeThatRunsAloneIsNotReadyAndTakesTheCorrectedSpec(t *testing.T) {
	w, dc := settled(t)
	c := w.observe()
	isolate(c, c.Datacenters[0].Nodes[1])
	step := Next(c)[0]
	w.must(step.Reason == ReasonNodeDown && step.Action == None, "with a split ring, the step is %+v", step)

	dc.revision++
	c = w.observe()
	isolate(c, c.Datacenters[0].Nodes[1])
	step = Next(c)[0]
	w.must(step.Action == DeletePod && step.Node.Ordinal == 1, "with a new spec, the step is %+v", step)
}

func TestAnUpgradeGoesOnPastAReplacedNode(t *testing.T) {
	w, dc := settled(t)
	w.pass(50)
	dc.revision++
	dc.places[0].disk.marks[markRepair] = set
	c := w.observe()
	c.Remember()
	for _, n := range c.where((*Node).Up) {
		n.Agent.SchemaAgreed = false
	}
	step := Next(c)[0]
	w.must(step.Action == DeletePod, "the step is %+v", step)
}
