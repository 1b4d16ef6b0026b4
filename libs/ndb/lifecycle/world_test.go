package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

// This is a model of Kubernetes, the agents and NDB. It knows nothing of what the manager decides, and objects to what NDB would.

const (
	managers = iota
	data
	servers

	// bad is a setting or an image with which a node cannot start.
	bad          = -1
	startTimeout = 10 * time.Second
)

// ini is what config.ini holds.
type ini struct{ nodes, setting, layout int }

type spec struct {
	ini
	image, servers int
	fullRestart    bool
}

// template is what a pod is made with.
type template struct{ image, layout, generation int }

type member struct {
	kind, ordinal       int
	pod                 *template
	terminating, silent bool
	state               pb.State
	generation          int
	ticks, killed       int
	hangs               bool

	// These are on a data node's volume. A layout of 0 is none.
	layout  int
	grouped bool
	hasRows bool

	reorganization *pb.Reorganization
}

type world struct {
	redundancy int
	spec       spec
	// generations are numbered from 1.
	generations []ini
	replicas    [3]int
	members     [3][]*member
	founders    int
	busy        bool

	reorganizedFor, spread int
	// groupsCreated and reorganized count by the number of data nodes that they led to.
	groupsCreated, reorganized map[int]int
	stops                      []string
	violation                  string
}

func newWorld(redundancy, groups int) *world {
	nodes := redundancy * groups
	w := &world{redundancy: redundancy, founders: nodes, reorganizedFor: nodes, spread: nodes, replicas: [3]int{min(redundancy, 2), nodes}, groupsCreated: map[int]int{}, reorganized: map[int]int{}}
	w.edit(func(s *spec) { *s = spec{ini: ini{nodes, 1, 1}, image: 1, servers: 2} })
	return w
}

func (w *world) edit(change func(*spec)) {
	change(&w.spec)
	if len(w.generations) == 0 || w.config(len(w.generations)) != w.spec.ini {
		w.generations = append(w.generations, w.spec.ini)
	}
}

func (w *world) config(generation int) ini { return w.generations[generation-1] }

func (w *world) violate(format string, args ...any) { w.violation = fmt.Sprintf(format, args...) }

func (w *world) template(kind int) template {
	return []template{{w.spec.image, 0, len(w.generations)}, {w.spec.image, w.spec.layout, 0}, {w.spec.image, 0, 0}}[kind]
}

func (w *world) member(kind, ordinal int) *member {
	for len(w.members[kind]) <= ordinal {
		w.members[kind] = append(w.members[kind], &member{kind: kind, ordinal: len(w.members[kind])})
	}
	return w.members[kind][ordinal]
}

func (m *member) name() string {
	return fmt.Sprint([]string{"mgmd", "ndbd", "mysqld"}[m.kind], "-", m.ordinal)
}
func (m *member) up() bool   { return m.state == pb.State_STATE_UP }
func (m *member) live() bool { return m.up() && m.grouped }

func (m *member) enter(state pb.State) { m.state, m.ticks, m.reorganization = state, 0, nil }

func (m *member) restart() {
	m.enter(pb.State_STATE_STARTING)
	m.generation = 0
}

func (w *world) group(m *member) (mates []*member) {
	for i := range w.redundancy {
		mates = append(mates, w.member(data, m.ordinal/w.redundancy*w.redundancy+i))
	}
	return mates
}

func (w *world) running() bool { return slices.ContainsFunc(w.members[data], (*member).live) }

// end ends a node's process, and reports whether that has brought the cluster down.
func (w *world) end(m *member, state pb.State) (crashed bool) {
	wasLive := m.live()
	m.enter(state)
	if !wasLive || slices.ContainsFunc(w.group(m), (*member).live) {
		return false
	}
	for _, other := range w.members[data] {
		if other.up() {
			other.enter(pb.State_STATE_FAILED)
		}
	}
	return true
}

// tick moves one node on by a step.
func (w *world) tick(m *member) {
	m.ticks++
	switch {
	case m.pod != nil && (m.terminating || m.ordinal >= w.replicas[m.kind]):
		w.end(m, pb.State_STATE_UNSPECIFIED)
		m.pod, m.terminating, m.generation, m.killed = nil, false, 0, 0
	case m.pod == nil && m.ordinal < w.replicas[m.kind]:
		m.pod = new(w.template(m.kind))
	case m.pod == nil || m.pod.image == bad:
	case m.state == pb.State_STATE_UNSPECIFIED, m.state == pb.State_STATE_FAILED && m.ticks > 3, m.state == pb.State_STATE_STOPPED && m.ticks > 60:
		m.restart()
	case m.state == pb.State_STATE_STARTING:
		w.start(m)
	case m.reorganization.GetRunning() && m.ticks > 3:
		m.reorganization.Running = false
		if nodes := int(m.reorganization.GetDataNodes()); w.spread < nodes {
			w.spread = nodes
			w.reorganized[nodes]++
		}
	}
}

func (w *world) start(m *member) {
	if m.kind == managers {
		m.generation = len(w.generations)
		m.enter(pb.State_STATE_UP)
		return
	}
	if m.kind == data && m.layout != 0 && m.layout != m.pod.layout {
		m.enter(pb.State_STATE_WAITING_FOR_WIPE)
		return
	}
	if m.generation == 0 {
		for _, manager := range w.members[managers] {
			// The agent's wait for a generation comes to this.
			if manager.up() && (m.kind == servers || m.ordinal < w.config(manager.generation).nodes && (m.layout != 0 || w.config(manager.generation).layout == m.pod.layout)) {
				m.generation, m.ticks = manager.generation, 0
			}
		}
		return
	}
	switch config := w.config(m.generation); {
	case m.kind == servers:
		m.enter(pb.State_STATE_UP)
	case config.setting == bad || config.layout != m.pod.layout:
		m.enter(pb.State_STATE_FAILED)
	case m.hangs:
	case w.running():
		w.join(m)
	default:
		w.startSystem()
	}
}

func (w *world) join(m *member) {
	m.enter(pb.State_STATE_UP)
	m.layout, m.killed, m.grouped = m.pod.layout, 0, m.grouped || m.ordinal < w.founders
	m.hasRows = m.grouped
}

// startSystem waits for every node that has a group, but for those that cannot start without a partner.
func (w *world) startSystem() {
	var starting []*member
	for ordinal := range max(w.founders, len(w.members[data])) {
		m := w.member(data, ordinal)
		switch {
		case m.state == pb.State_STATE_STARTING && m.generation != 0 && !m.hangs && w.config(m.generation).setting != bad && w.config(m.generation).layout == m.pod.layout:
			starting = append(starting, m)
		case m.grouped || ordinal < w.founders:
			return
		}
	}
	for _, m := range starting {
		w.join(m)
	}
}

func (w *world) observe() *Cluster {
	c := &Cluster{Redundancy: w.redundancy, AllowFullRestart: w.spec.fullRestart, StartTimeout: startTimeout, ReorganizedFor: w.reorganizedFor, Occasion: ReasonUpdating}
	if w.busy {
		c.Busy = "a backup"
	}
	for i, config := range w.generations {
		if config == w.spec.ini {
			c.Current = append(c.Current, int64(i+1))
		}
	}
	nodes := func(kind, count int) (all []*Node) {
		for ordinal := range count {
			all = append(all, w.node(w.member(kind, ordinal)))
		}
		return all
	}
	all := nodes(data, w.spec.nodes)
	c.Managers, c.Data, c.Added = nodes(managers, w.replicas[managers]), all[:w.replicas[data]], all[w.replicas[data]:]
	c.Groups = []*ServerGroup{{Nodes: nodes(servers, w.spec.servers), Replicas: w.replicas[servers]}}
	return c
}

func (w *world) node(m *member) *Node {
	n := &Node{Name: m.name(), ID: int32(100*m.kind + m.ordinal)}
	if m.pod == nil {
		return n
	}
	n.Pod = &Pod{Running: m.state != pb.State_STATE_UNSPECIFIED, Terminating: m.terminating, Outdated: *m.pod != w.template(m.kind)}
	if !n.Pod.Running || m.silent || m.terminating {
		return n
	}
	n.Agent = &pb.Node{State: m.state, Generation: int64(m.generation), KilledStarts: int32(m.killed)}
	switch {
	case m.state == pb.State_STATE_STARTING && m.generation != 0:
		n.Agent.InPhaseFor = durationpb.New(time.Duration(m.ticks) * time.Second)
	case m.up() && m.kind == servers:
		n.Agent.Server = &pb.Server{Ready: w.running(), Reorganization: m.reorganization}
	case m.up() && m.kind == managers && m.ticks > 0: // It takes a moment to connect.
		for _, other := range w.members[data] {
			if other.up() && other.ordinal < w.config(m.generation).nodes {
				n.Agent.Members = append(n.Agent.Members, &pb.Member{Id: w.node(other).ID, Status: started, Grouped: other.grouped})
			}
		}
	}
	return n
}

// reconcile is one turn of the manager, which is killed before it acts if acts is false.
func (w *world) reconcile(acts bool) Step {
	c := w.observe()
	step := Next(c)
	w.replicas[servers] = c.ServerReplicas(c.Groups[0])
	if acts {
		w.act(step)
	}
	return step
}

func (w *world) act(step Step) {
	var m *member
	if step.Node != nil {
		m = w.member(int(step.Node.ID)/100, int(step.Node.ID)%100)
	}
	if step.Via != nil && !step.Via.Up() {
		w.violate("%s goes through %s, which is not up", step.Message, step.Via.Name)
	}
	switch step.Action {
	case DeletePod:
		if m.kind == data && m.up() {
			w.violate("%s was started, and was not stopped through MGM", m.name())
		}
		w.checkSpare(m)
		m.terminating = true
	case Stop:
		w.checkSpare(m)
		w.end(m, pb.State_STATE_STOPPED)
	case StopDataNodes:
		if !w.spec.fullRestart || w.redundancy > 1 || w.busy {
			w.violate("the whole cluster was stopped")
		}
		for _, m := range w.members[data] {
			if m.up() {
				m.enter(pb.State_STATE_STOPPED)
			}
		}
	case Start:
		if m.state == pb.State_STATE_STARTING {
			m.killed, m.hangs = m.killed+1, false
		}
		m.restart()
	case Wipe:
		if m.hasRows && !slices.ContainsFunc(w.group(m), func(mate *member) bool { return mate != m && mate.hasRows && mate.up() }) {
			w.violate("%s was wiped while no other had its rows", m.name())
		}
		m.layout, m.hasRows = 0, false
		m.restart()
	case AddDataNodes:
		w.replicas[data] = w.spec.nodes
	case CreateNodeGroup:
		w.createGroup(m, step.IDs)
	case Reorganize:
		if slices.ContainsFunc(w.members[data][:w.replicas[data]], func(m *member) bool { return !m.grouped }) {
			w.violate("the tables were reorganized before every group was there")
		}
		m.reorganization, m.ticks = &pb.Reorganization{DataNodes: int32(w.replicas[data]), Running: true}, 0
	case NoteReorganized:
		w.reorganizedFor = w.replicas[data]
	}
}

// checkSpare holds a node's stop against the invariants, and against the order of a rolling restart.
func (w *world) checkSpare(m *member) {
	if !m.up() || m.kind != data && !w.running() {
		return
	}
	w.stops = append(w.stops, m.name())
	if w.busy && !slices.ContainsFunc(w.observe().Data, func(n *Node) bool { return !w.observe().Started(n) }) {
		w.violate("%s was stopped during a backup", m.name())
	}
	for ordinal := range min(w.replicas[m.kind], []int{2, w.spec.nodes, w.spec.servers}[m.kind]) {
		if other := w.member(m.kind, ordinal); !other.up() || other.terminating {
			w.violate("%s was stopped while %s was down", m.name(), other.name())
		}
	}
	if m.kind == data && w.redundancy == 1 {
		w.violate("%s was stopped, and has no partner", m.name())
	}
	if w.current(m) {
		w.violate("%s was restarted for nothing", m.name())
	}
	for _, earlier := range slices.Concat(w.members[:m.kind]...) {
		if earlier.pod != nil && !w.current(earlier) {
			w.violate("%s was restarted before %s", m.name(), earlier.name())
		}
	}
}

func (w *world) current(m *member) bool {
	return m.up() && *m.pod == w.template(m.kind) && w.config(m.generation) == w.spec.ini
}

func (w *world) createGroup(first *member, ids []int32) {
	for _, m := range slices.Concat(w.members[:]...) {
		if m.up() && m.generation != 0 && w.config(m.generation).nodes < first.ordinal+w.redundancy && m.ordinal < w.replicas[m.kind] && !m.silent {
			w.violate("a group was created that %s does not know", m.name())
		}
	}
	for i, m := range w.group(first) {
		if m.grouped || !m.up() || len(ids) != w.redundancy || ids[i] != w.node(m).ID {
			w.violate("%v is no new node group", ids)
		}
		m.grouped, m.hasRows = true, true
	}
	w.groupsCreated[first.ordinal+w.redundancy]++
}

// settle lets the world and the manager take turns until the cluster is Ready, or for a long time, and returns the last step.
func (w *world) settle(rounds int) (step Step) {
	for range rounds {
		for _, m := range slices.Concat(w.members[:]...) {
			w.tick(m)
		}
		step = w.reconcile(true)
		if step.Reason == "" || w.violation != "" {
			break
		}
	}
	return step
}

// unsettled says how a cluster that is Ready differs from its spec.
func (w *world) unsettled() string {
	for kind, count := range []int{w.replicas[managers], w.spec.nodes, w.spec.servers} {
		for ordinal := range count {
			if m := w.member(kind, ordinal); !w.current(m) || kind == data && (!m.grouped || !m.hasRows) {
				return fmt.Sprintf("%s is %+v", m.name(), *m)
			}
		}
	}
	repeated := func(times int) bool { return times > 1 }
	if w.spread != w.spec.nodes || slices.ContainsFunc(slices.Collect(maps.Values(w.groupsCreated)), repeated) || slices.ContainsFunc(slices.Collect(maps.Values(w.reorganized)), repeated) {
		return fmt.Sprintf("the tables span %d nodes, after the groups %v and the reorganizations %v", w.spread, w.groupsCreated, w.reorganized)
	}
	return ""
}
