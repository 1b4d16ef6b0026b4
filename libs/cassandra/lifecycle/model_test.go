package lifecycle

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/node"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

// world is a model of Kubernetes and Cassandra. It fails the test when a step breaks an invariant, or is one that Cassandra refuses.
type world struct {
	t       *testing.T
	random  *rand.Rand
	history []string

	specs     []*spec
	logins    int
	applied   int
	lockedOut bool

	// ring is by host id, and keyspaces by name. A keyspace without replicas has SimpleStrategy.
	ring      map[string]*host
	keyspaces map[string]map[string]int32
	founded   bool
	serial    int
	// reuse has addresses that pods have given up.
	reuse []string
}

type spec struct {
	name                               string
	size, revision                     int
	stopped, decommission, initialized bool
	replicas                           int
	places                             [maxSize]place
}

const (
	maxSize = 6
	// A pod of a revision that this divides cannot start Cassandra.
	badEvery = 5
	tickTime = 4 * time.Second
)

type host struct {
	id, address, datacenter string
	place                   *place
	// has is the keyspaces whose every write it holds, and unsent says that it may hold writes that no other datacenter has.
	has    map[string]bool
	unsent bool
}

type place struct {
	name   string
	record api.NodeStatus
	disk   *disk
	pod    *pod
}

type disk struct {
	hostID string
	left   bool
	marks  map[string]string
}

type pod struct {
	address             string
	revision            int
	state               pb.State
	ticks               int
	terminating, rescue bool
	// mute is for how many more ticks the manager cannot reach it.
	mute  int
	order *pb.JoinRequest
	task  *pb.Task
}

func newWorld(t *testing.T, seed uint64, size int) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), logins: 1, ring: map[string]*host{}, keyspaces: map[string]map[string]int32{
		systemAuth: {}, systemTraces: {}, "system_distributed": {},
	}}
	w.add("dc1", size)
	return w
}

func (w *world) add(name string, size int) *spec {
	s := &spec{name: name, size: size, revision: 1}
	for i := range s.places {
		s.places[i].name = fmt.Sprint(name, "-", i)
	}
	w.specs = append(w.specs, s)
	return s
}

func (w *world) note(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(w.history[max(0, len(w.history)-2):], line) {
		w.history = append(w.history, line)
	}
}

func (w *world) must(holds bool, format string, args ...any) {
	if !holds {
		w.t.Helper()
		w.t.Fatalf("%s\nafter:\n  %s", fmt.Sprintf(format, args...), strings.Join(w.history[max(0, len(w.history)-30):], "\n  "))
	}
}

func (p *place) up() bool { return p.pod != nil && p.pod.state == pb.State_STATE_UP }

func (h *host) live() bool { return h.place.up() && h.place.disk.hostID == h.id }

func (w *world) hostsIn(datacenter string) (hosts []*host) {
	for _, id := range slices.Sorted(maps.Keys(w.ring)) {
		if w.ring[id].datacenter == datacenter {
			hosts = append(hosts, w.ring[id])
		}
	}
	return hosts
}

func (w *world) report(p *place) *pb.Node {
	if p.pod == nil || p.pod.state == pb.State_STATE_UNSPECIFIED || p.pod.mute > 0 {
		return nil
	}
	n := &pb.Node{State: p.pod.state, HostId: p.disk.hostID, Marks: maps.Clone(p.disk.marks)}
	if !p.up() {
		return n
	}
	n.UpFor, n.Serving, n.Rescue = durationpb.New(time.Duration(p.pod.ticks)*tickTime), p.disk.marks[node.MarkClosed] == "", p.pod.rescue
	n.SchemaAgreed, n.Task = true, proto.CloneOf(p.pod.task)
	for _, id := range slices.Sorted(maps.Keys(w.ring)) {
		h := w.ring[id]
		n.Ring = append(n.Ring, &pb.Peer{HostId: id, Address: h.address, Datacenter: h.datacenter, Rack: "r", Live: h.live()})
	}
	for _, name := range slices.Sorted(maps.Keys(w.keyspaces)) {
		n.Keyspaces = append(n.Keyspaces, &pb.Keyspace{Name: name, Replicas: maps.Clone(w.keyspaces[name])})
	}
	return n
}

func (w *world) observe() *Cluster {
	c := &Cluster{Logins: strconv.Itoa(w.logins)}
	for _, s := range w.specs {
		dc := &Datacenter{Name: s.name, Stopped: s.stopped, Decommission: s.decommission, Initialized: s.initialized}
		for i := range s.places {
			p := &s.places[i]
			n := &Node{Name: p.name, Rack: "r", Ordinal: i, Wanted: i < s.size, Claimed: p.disk != nil, Record: p.record, Agent: w.report(p)}
			if p.pod != nil {
				n.Pod = &Pod{Address: p.pod.address, Running: p.pod.state != 0, Terminating: p.pod.terminating, Outdated: p.pod.revision != s.revision}
			}
			dc.Nodes = append(dc.Nodes, n)
		}
		c.Datacenters = append(c.Datacenters, dc)
	}
	return c
}

// reconcile is one turn of the manager, which may be killed between its writes.
func (w *world) reconcile(killed func() bool) []Step {
	c := w.observe()
	c.Remember()
	steps := Next(c)
	for i, s := range slices.Clone(w.specs) {
		dc, step := c.Datacenters[i], steps[i]
		if killed() {
			return steps
		}
		s.replicas = c.Replicas(dc, "r")
		for _, h := range w.hostsIn(s.name) {
			ordinal := slices.IndexFunc(dc.Nodes, func(n *Node) bool { return n.Name == h.place.name })
			w.must(s.stopped || ordinal < s.replicas, "%s is removed while it is in the ring", h.place.name)
		}
		w.note("%s: %d %s", s.name, step.Action, step.Message)
		w.perform(s, step, killed)
		if killed() {
			return steps
		}
		for i, n := range dc.Nodes {
			s.places[i].record = n.Record
		}
		s.initialized = s.initialized || step.Reason == ""
		if step.Reason == ReasonDecommissioned {
			w.must(len(w.hostsIn(s.name)) == 0, "%s is deleted with hosts in the ring", s.name)
			w.specs = slices.DeleteFunc(w.specs, func(other *spec) bool { return other == s })
		}
	}
	return steps
}

func (w *world) placeOf(n *Node) *place {
	for _, s := range w.specs {
		if s.places[n.Ordinal].name == n.Name {
			return &s.places[n.Ordinal]
		}
	}
	panic(n.Name)
}

// mustBeQuiet fails unless every host is up, but those that are excused, and no other change is under way.
func (w *world) mustBeQuiet(doing string, excused func(*host) bool) {
	for _, s := range w.specs {
		for _, h := range w.hostsIn(s.name) {
			w.must(s.stopped || h.live() && !h.place.pod.terminating || excused != nil && excused(h), "%s while %s is down", doing, h.place.name)
		}
		for _, p := range s.places {
			busy := p.pod != nil && !s.stopped && p.pod.mute == 0 && (p.pod.state == pb.State_STATE_JOINING || p.pod.task.GetRunning())
			w.must(!busy, "%s while %s is busy", doing, p.name)
		}
	}
}

var alteration = regexp.MustCompile(`"(\w+)"|'(\w+)': (\d+)`)

func (w *world) perform(s *spec, step Step, killed func() bool) {
	var p *place
	if step.Node != nil {
		p = w.placeOf(step.Node)
	}
	switch step.Action {
	case None:
		w.must(step.Reason == "" || step.Message != "", "a wait has no message")
	case DeletePod:
		if p.up() {
			w.mustBeQuiet("stopping "+p.name, nil)
			w.must(p.pod.revision != s.revision || p.pod.rescue != (p.disk.marks[node.MarkRescue] != ""), "%s is restarted for nothing", p.name)
		}
		p.pod.terminating = true
	case DeleteClaim:
		w.must(p.pod == nil && (p.disk.hostID == "" || w.ring[p.disk.hostID] == nil), "the claim of %s is deleted while it is in the ring", p.name)
		p.disk = nil
	case Join:
		w.join(p, step.Join)
	case StartTask:
		w.mustBeQuiet(step.Message, nil)
		p.pod.task = proto.CloneOf(step.Task)
		p.pod.task.Running = true
	case Execute, SetLogins:
		w.must(p.up() && !p.pod.rescue && p.disk.marks[node.MarkClosed] == "", "%s takes no statements", p.name)
		if w.lockedOut {
			if step.MayRescue {
				p.disk.marks[node.MarkRescue] = set
			}
			return
		} else if step.Action == SetLogins {
			w.applied = w.logins
		}
		for _, statement := range step.Statements {
			if !killed() {
				w.alter(statement)
			}
		}
	case ResetLogin:
		w.must(p.pod.rescue, "%s asks for a login", p.name)
		w.lockedOut = false
	}
	for _, n := range step.Nodes {
		if !killed() {
			w.placeOf(n).disk.mark(step.Marks)
		}
	}
}

func (d *disk) mark(marks map[string]string) {
	maps.Copy(d.marks, marks)
	maps.DeleteFunc(d.marks, func(_, value string) bool { return value == "" })
}

func (w *world) join(p *place, order *pb.JoinRequest) {
	w.must(p.pod.state == pb.State_STATE_EMPTY || p.pod.state == pb.State_STATE_LEFT, "%s is told to join twice", p.name)
	w.must(len(order.GetSeeds()) > 0 || !w.founded, "%s founds a second cluster", p.name)
	lost := func(h *host) bool {
		return order.GetReplaces() != "" && (h.place.disk == nil || h.place.disk.hostID != h.id)
	}
	w.mustBeQuiet("joining "+p.name, lost)
	w.must(order.GetReplaces() == "" || lost(w.hostAt(order.GetReplaces())), "%s replaces a host that has its data", p.name)
	p.disk = &disk{marks: map[string]string{}}
	p.disk.mark(order.GetMarks())
	p.pod.state, p.pod.ticks, p.pod.order = pb.State_STATE_JOINING, 0, order
}

func (w *world) hostAt(address string) *host {
	for _, h := range w.ring {
		if h.address == address {
			return h
		}
	}
	return nil
}

func (w *world) alter(statement string) {
	matches, replicas := alteration.FindAllStringSubmatch(statement, -1), map[string]int32{}
	keyspace := matches[0][1]
	for _, match := range matches[1:] {
		count, _ := strconv.Atoi(match[3])
		replicas[match[2]] = int32(count)
		w.must(count > 0 && len(w.hostsIn(match[2])) > 0, "%s names no datacenter of the ring", statement)
	}
	w.must(len(replicas) > 0, "%s leaves no replica", statement)
	for _, h := range w.ring {
		before, after := w.keyspaces[keyspace][h.datacenter], replicas[h.datacenter]
		w.must(keyspace != systemAuth || after > 0 || before == 0, "%s drops a datacenter that has nodes", statement)
		w.must(keyspace != "app" || after > 0 || before == 0 || !h.unsent, "%s drops writes that only %s has", statement, h.place.name)
		if len(w.keyspaces[keyspace]) > 0 && (after > before || after == 0) {
			delete(h.has, keyspace)
		}
	}
	w.keyspaces[keyspace] = replicas
}

// tick lets time pass for the pods.
func (w *world) tick() {
	for _, s := range w.specs {
		for i := range s.places {
			switch p := &s.places[i]; {
			case p.pod == nil && i < s.replicas:
				w.createPod(s, p)
			case p.pod == nil:
			case p.pod.terminating:
				w.reuse, p.pod = append(w.reuse, p.pod.address), nil
			case i >= s.replicas:
				p.pod.terminating = true
			default:
				w.run(s, p)
			}
		}
	}
}

func (w *world) createPod(s *spec, p *place) {
	w.serial++
	p.pod = &pod{address: fmt.Sprint("ip", w.serial), revision: s.revision}
	if last := len(w.reuse) - 1; last >= 0 && w.random.IntN(3) == 0 {
		p.pod.address, w.reuse = w.reuse[last], w.reuse[:last]
	}
	if p.disk == nil {
		p.disk = &disk{marks: map[string]string{}}
	}
}

func (w *world) run(s *spec, p *place) {
	p.pod.ticks, p.pod.mute = p.pod.ticks+1, max(0, p.pod.mute-1)
	known := w.hostAt(p.pod.address)
	crossed := known != nil && known.id != p.disk.hostID && known.address != p.pod.order.GetReplaces()
	switch state := p.pod.state; {
	case state == pb.State_STATE_UNSPECIFIED:
		p.pod.state, p.pod.ticks, p.pod.rescue = pb.State_STATE_EMPTY, 0, p.disk.marks[node.MarkRescue] != ""
		if p.disk.left {
			p.pod.state = pb.State_STATE_LEFT
		} else if p.disk.hostID != "" {
			p.pod.state = pb.State_STATE_STARTING
		}
	case state == pb.State_STATE_UP:
		if h := w.ring[p.disk.hostID]; p.disk.marks[node.MarkClosed] == "" {
			h.unsent = true
		}
		w.finishTask(s, p)
	case state != pb.State_STATE_STARTING && state != pb.State_STATE_JOINING || p.pod.ticks < 2:
	case p.pod.revision%badEvery == 0 || crossed:
		p.pod.state, p.pod.order = pb.State_STATE_UNSPECIFIED, nil
	default:
		if state == pb.State_STATE_JOINING {
			w.finishJoining(s, p)
		}
		p.pod.state, p.pod.ticks, w.ring[p.disk.hostID].address = pb.State_STATE_UP, 0, p.pod.address
	}
}

func (w *world) finishJoining(s *spec, p *place) {
	w.serial++
	h := &host{id: fmt.Sprint("host", w.serial), datacenter: s.name, place: p, has: map[string]bool{}}
	if replaces := p.pod.order.GetReplaces(); replaces != "" {
		delete(w.ring, w.hostAt(replaces).id) // It streams from one replica, and so lacks writes until it is repaired.
	} else {
		for keyspace, replicas := range w.keyspaces {
			h.has[keyspace] = !w.founded || replicas[s.name] > 0 && !slices.ContainsFunc(w.hostsIn(s.name), func(h *host) bool { return !h.has[keyspace] })
		}
	}
	w.founded, w.ring[h.id], p.disk.hostID, p.pod.order = true, h, h.id, nil
}

func (w *world) finishTask(s *spec, p *place) {
	task, h := p.pod.task, w.ring[p.disk.hostID]
	if task == nil || !task.GetRunning() {
		if task != nil {
			task.EndedFor = durationpb.New(task.GetEndedFor().AsDuration() + tickTime)
		}
		return
	}
	task.Running = false
	if w.random.IntN(10) == 0 {
		task.Error = "a stream broke"
		return
	}
	p.disk.mark(task.GetMarks())
	for _, keyspace := range task.GetKeyspaces() {
		switch task.GetKind() {
		case pb.Task_KIND_REBUILD:
			w.must(w.keyspaces[keyspace][task.GetDatacenter()] > 0, "%s has no replica in %s", keyspace, task.GetDatacenter())
			h.has[keyspace] = true
		case pb.Task_KIND_REPAIR:
			h.has[keyspace], h.unsent = true, h.unsent && (keyspace != "app" || task.GetDatacenter() != "")
			for _, other := range w.hostsIn(s.name) {
				other.has[keyspace] = other.has[keyspace] || int(w.keyspaces[keyspace][s.name]) >= len(w.hostsIn(s.name))
			}
		}
	}
	if task.GetKind() == pb.Task_KIND_DECOMMISSION {
		for keyspace, replicas := range w.keyspaces {
			w.must(int(replicas[s.name]) < len(w.hostsIn(s.name)) || keyspace == systemAuth && task.GetForce(), "%s leaves too few nodes for %s", p.name, keyspace)
		}
		delete(w.ring, h.id)
		p.disk.left, p.pod.state, p.pod.task = true, pb.State_STATE_LEFT, nil
	}
}

func never() bool { return false }

// runUntil returns the steps of the first turn that satisfy done.
func (w *world) runUntil(what string, done func([]Step) bool) []Step {
	w.t.Helper()
	for range 2000 {
		if steps := w.reconcile(never); done(steps) {
			return steps
		}
		w.tick()
	}
	w.must(false, "never %s", what)
	return nil
}

// settle runs until every datacenter is Ready, and checks that it is as its spec says.
func (w *world) settle() {
	w.t.Helper()
	w.runUntil("Ready", func(steps []Step) bool {
		return !slices.ContainsFunc(steps, func(s Step) bool { return s.Reason != "" })
	})
	w.must(w.applied == w.logins, "the passwords are stale")
	for _, s := range w.specs {
		hosts := w.hostsIn(s.name)
		w.must(len(hosts) == s.size, "%s has %d hosts, want %d", s.name, len(hosts), s.size)
		for keyspace, replicas := range w.keyspaces {
			w.must(keyspace == "app" && replicas[s.name] > 0 || int(replicas[s.name]) == min(s.size, 3), "%s has the replicas %v", keyspace, replicas)
			w.must(len(replicas) == len(w.specs), "%s has the replicas %v", keyspace, replicas)
			for _, h := range hosts {
				w.must(h.has[keyspace] || keyspace == systemTraces || len(w.ring) == 1 || replicas[s.name] == 1 && len(replicas) == 1, "%s lacks writes of %s", h.place.name, keyspace)
			}
		}
		for _, h := range hosts {
			w.must(h.live() && h.place.pod.revision == s.revision && !h.place.pod.rescue, "%s is down or outdated", h.place.name)
			for _, mark := range []string{markCleanup, markRepair, node.MarkClosed, node.MarkRebuilding} {
				w.must(h.place.disk.marks[mark] == "", "%s has the mark %s", h.place.name, mark)
			}
		}
	}
}

// withApp settles, and gives the user a keyspace.
func (w *world) withApp(replicas int32) *world {
	w.settle()
	w.keyspaces["app"] = map[string]int32{"dc1": replicas}
	for _, h := range w.ring {
		h.has["app"] = true
	}
	return w
}

// disturb makes one edit, or injects one fault. It reports whether it found one to make.
func (w *world) disturb() bool {
	s := w.specs[w.random.IntN(len(w.specs))]
	p := &s.places[w.random.IntN(maxSize)]
	intact := !slices.ContainsFunc(slices.Collect(maps.Values(w.ring)), func(h *host) bool { return !h.live() || !h.has["app"] })
	switch kind := w.random.IntN(12); {
	case kind == 0:
		s.revision++
		w.note("EDIT %s to revision %d", s.name, s.revision)
	case kind == 1:
		s.size = 2 + w.random.IntN(maxSize-1)
		w.note("EDIT %s to size %d", s.name, s.size)
	case kind == 2 && !s.decommission:
		s.stopped = !s.stopped
		w.note("EDIT %s to stopped: %t", s.name, s.stopped)
	case kind == 3 && len(w.specs) == 1:
		w.serial++
		w.note("EDIT: add %s", w.add(fmt.Sprint("dc", w.serial), 2+w.random.IntN(2)).name)
	case kind == 3 && !s.stopped && (s.decommission || !slices.ContainsFunc(w.specs, func(s *spec) bool { return s.decommission || !s.initialized })):
		s.decommission = !s.decommission
		w.note("EDIT %s to decommission: %t", s.name, s.decommission)
	case kind == 4:
		w.logins++
		w.lockedOut = w.lockedOut || w.random.IntN(4) == 0
		w.note("EDIT a password; locked out: %t", w.lockedOut)
	case kind == 5 && intact:
		for i := range s.places {
			s.places[i].record = api.NodeStatus{}
		}
		w.note("FAULT: %s loses its status", s.name)
	case p.pod == nil:
		return false
	case kind == 6 && intact && len(w.hostsIn(s.name)) > 1:
		w.reuse, p.pod, p.disk = append(w.reuse, p.pod.address), nil, nil
		w.note("FAULT: %s loses its disk", p.name)
	case kind == 7 || kind == 8:
		p.pod.terminating = true
		w.note("FAULT: %s is evicted", p.name)
	case kind == 9:
		p.pod.state, p.pod.task, p.pod.order = pb.State_STATE_UNSPECIFIED, nil, nil
		w.note("FAULT: %s crashes", p.name)
	case kind >= 10:
		p.pod.mute = 1 + w.random.IntN(10)
		w.note("FAULT: %s cannot be reached", p.name)
	default:
		return false
	}
	return true
}

// heal takes back the edits with which the cluster could never be Ready.
func (w *world) heal() {
	for _, s := range w.specs {
		s.stopped = false
		if s.revision%badEvery == 0 {
			s.revision++
		}
		for i := range s.places {
			if s.places[i].pod != nil {
				s.places[i].pod.mute = 0
			}
		}
	}
	w.note("HEAL")
	w.tick()
}

func TestTenThousandEditsAndFaultsBreakNoInvariant(t *testing.T) {
	const seeds, rounds, perRound = 50, 40, 5
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			if testing.Short() && seed >= 3 {
				t.Skip("takes several seconds")
			}
			t.Parallel()
			w := newWorld(t, seed, 3).withApp(2)
			for range rounds {
				for made := 0; made < perRound; {
					if w.disturb() {
						made++
					}
					for range w.random.IntN(12) {
						w.reconcile(func() bool { return w.random.IntN(15) == 0 })
						w.tick()
					}
				}
				w.heal()
				w.settle()
			}
		})
	}
}
