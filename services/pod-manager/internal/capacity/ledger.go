// Package capacity reserves CPU and memory for analysis pods. It keeps the ledger of what each node holds and has
// been promised, asks the scheduler where newcomers go, and orders resizes and creations so that no
// creation takes a node past its budget.
//
// The ledger is the leading pod manager's, and is rebuilt from the pods by the next leader.
package capacity

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Entry is what the ledger has to know about one pod name.
type Entry struct {
	Step types.NamespacedName
	Name string
	// Pod is the pod that has the name, if any.
	Pod *podstate.Pod
	// Demand is the step's. It is nil while the step is gone or held; the pod then keeps its size.
	Demand *pb.Demand
	// Desired is set while the step should have a pod of this name.
	Desired bool
	// Want asks for room for a new pod, which replaces Pod if there is one.
	Want *Want
}

// Want is a request for room.
type Want struct {
	Since       time.Time
	SourceNodes []string
	// Move lets a replacement follow its source to another node.
	Move bool
}

// Stage is how far a want has got.
type Stage int

// The stages, in order.
const (
	// Queued is yet to be put to the scheduler.
	Queued Stage = iota
	// Waiting fits nowhere.
	Waiting
	// Reserved has a node, where its neighbours have yet to shrink or its predecessor to go.
	Reserved
	// Admitted may be created.
	Admitted
	// taken may have been created.
	taken
)

// Offer is the ledger's answer about one pod name.
type Offer struct {
	Stage Stage
	// Trouble is why the want waits, or why the pod does not have the size that it should.
	Trouble podstate.Trouble
	// Restart asks for the pod to be replaced, as the only way left to resize it.
	Restart bool
	// NodeLost is set if the pod's node is gone or not Ready.
	NodeLost bool
	// Refusals counts the nodes that have turned down a pod of this name.
	Refusals int
	// Sizes are those that the new pod would get just now, from Reserved on.
	Sizes []*pb.ContainerSize
}

// tracked is one pod name in the ledger.
type tracked struct {
	Entry
	stage   Stage
	waiting podstate.Trouble
	// node and sizes are the want's, from Reserved on.
	node  *nodeState
	sizes []*pb.ContainerSize

	// What the earlier pods of this name leave to the next.
	previous string
	evicted  bool
	// avoid is the nodes that have refused one. Those in noVolume did as they cannot reach its volume.
	avoid, noVolume sets.Set[string]

	described described
	resizing
}

// nodeState is one node in the ledger.
type nodeState struct {
	name string
	// residents have a pod here that has not ended; reserved have been promised room here.
	residents, reserved sets.Set[*tracked]
	// sent is the occupancy that the scheduler knows, and layout its answer.
	sent   []*pb.Occupant
	layout *pb.Layout
	// changed is when either last differed.
	changed time.Time
	// restarted is when a pod here was last restarted for its size.
	restarted time.Time
	timer     *time.Timer
	excess    bool
}

// Ledger is safe for concurrent use.
type Ledger struct {
	service   *service.Service
	settings  *analysis.Settings
	scheduler pb.SchedulerServiceClient
	// notify tells a step that an offer has changed.
	notify      func(step types.NamespacedName, pods ...string)
	wake        chan struct{}
	resizeSlots chan struct{}

	mu    sync.Mutex
	pods  map[string]*tracked
	nodes map[string]*nodeState
	// touched is the nodes to look at in the next round; of those, stale need a new layout even if
	// their occupancy is the same.
	touched, stale  sets.Set[*nodeState]
	queued, waiting sets.Set[*tracked]
	// retry is set when room may have appeared for those that wait.
	retry bool
}

// New returns an empty ledger. Every existing pod has to be entered before Run is called.
func New(s *service.Service, settings *analysis.Settings, scheduler pb.SchedulerServiceClient,
	notify func(step types.NamespacedName, pods ...string),
) *Ledger {
	return &Ledger{
		service: s, settings: settings, scheduler: scheduler, notify: notify,
		wake: make(chan struct{}, 1), resizeSlots: make(chan struct{}, parallelResizes),
		pods: map[string]*tracked{}, nodes: map[string]*nodeState{},
		touched: sets.New[*nodeState](), stale: sets.New[*nodeState](), queued: sets.New[*tracked](), waiting: sets.New[*tracked](),
	}
}

// Enter records entries all at once. So a batch is sized as a whole, and the room of a pod that is
// gone passes to its replacement before anyone else can take it.
func (l *Ledger) Enter(entries []Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range entries {
		l.enter(entry)
	}
}

func (l *Ledger) enter(entry Entry) {
	t := l.pods[entry.Name]
	if t == nil {
		t = &tracked{avoid: sets.New[string](), noVolume: sets.New[string]()}
		l.pods[entry.Name] = t
	}
	old := t.Entry
	t.Entry = entry
	if entry == old {
		return
	}
	if entry.Pod != old.Pod || entry.Demand != old.Demand {
		t.described = described{}
		l.move(t, old.Pod)
	}
	if entry.Demand != old.Demand {
		t.forgetRefusals()
	}
	if pod := entry.Pod; pod != nil {
		t.previous, t.evicted = pod.Node, pod.Evicted
		if !pod.RefusedSince.IsZero() {
			t.noteRefusal(pod)
		} else if pod.Ready() {
			t.forgetRefusals()
		}
	}

	switch {
	case entry.Want == nil:
		l.release(t)
	case old.Want == nil, entry.Demand != old.Demand && t.stage != taken,
		// Either the pod has been created and has to be replaced already, or its room is free now.
		t.stage == taken && entry.Pod != nil, t.stage == Waiting && entry.Pod != old.Pod:
		l.requeue(t)
	case t.node != nil:
		l.touch(t.node)
	}
	if entry.Pod == nil && entry.Want == nil && !entry.Desired {
		delete(l.pods, entry.Name)
	}
}

// noteRefusal sees to it that a pod's search never ends on a node without its volume, while one that
// was merely full could yet take it. The search does end, as each fresh start rules a node out.
func (t *tracked) noteRefusal(pod *podstate.Pod) {
	t.avoid.Insert(pod.Node)
	if pod.VolumeElsewhere {
		t.avoid = t.avoid.Intersection(t.noVolume.Insert(pod.Node))
	}
}

func (t *tracked) forgetRefusals() {
	clear(t.avoid)
	clear(t.noVolume)
}

// move follows a change of the pod name's pod.
func (l *Ledger) move(t *tracked, old *podstate.Pod) {
	if old != nil {
		l.node(old.Node).residents.Delete(t)
		l.touch(l.node(old.Node))
	}
	t.follow(old, t.Pod)
	if t.Pod != nil && !t.Pod.Ended() {
		l.node(t.Pod.Node).residents.Insert(t)
		l.touch(l.node(t.Pod.Node))
	}
}

func (l *Ledger) release(t *tracked) {
	if t.node != nil {
		t.node.reserved.Delete(t)
		l.touch(t.node)
		if t.Pod != nil {
			l.touch(l.node(t.Pod.Node)) // it is an occupant there again
		}
	}
	l.queued.Delete(t)
	l.waiting.Delete(t)
	t.stage, t.waiting, t.node, t.sizes = Queued, podstate.Trouble{}, nil, nil
}

func (l *Ledger) requeue(t *tracked) {
	l.release(t)
	l.queued.Insert(t)
	l.poke()
}

func (l *Ledger) node(name string) *nodeState {
	if l.nodes[name] == nil {
		l.nodes[name] = &nodeState{name: name, residents: sets.New[*tracked](), reserved: sets.New[*tracked]()}
	}
	return l.nodes[name]
}

func (l *Ledger) touch(s *nodeState) {
	l.touched.Insert(s)
	l.poke()
}

func (l *Ledger) poke() { service.Nudge(l.wake) }

// Offer returns where a pod name stands.
func (l *Ledger) Offer(name string) Offer {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.pods[name]
	if t == nil {
		return Offer{}
	}
	offer := Offer{Stage: min(t.stage, Admitted), Trouble: t.waiting, Restart: t.restart, Refusals: len(t.avoid), Sizes: t.sizes}
	if t.Pod != nil {
		if s := l.nodes[t.Pod.Node]; s != nil {
			offer.NodeLost = s.layout != nil && !s.layout.GetReady()
		}
		if t.stage != Waiting && t.refusal != "" {
			offer.Trouble = podstate.Trouble{Reason: ReasonResizeFailed, Message: t.refusal}
		}
	}
	return offer
}

// Take takes up an admission. From now on the room counts as used, until the pod or the end of
// the want is entered; a creation whose outcome is unknown can take it again.
func (l *Ledger) Take(name string) (node string, sizes []*pb.ContainerSize, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.pods[name]
	if t == nil || t.stage < Admitted {
		return "", nil, false
	}
	t.stage = taken
	return t.node.name, t.sizes, true
}

// Recheck has every node laid out again, and every waiting pod tried again.
func (l *Ledger) Recheck() { l.notice(&pb.Notice{AllNodes: true}) }

func (l *Ledger) notice(notice *pb.Notice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	nodes := notice.GetNodes()
	if notice.GetAllNodes() {
		nodes = sets.KeySet(l.nodes).UnsortedList()
	}
	for _, name := range nodes {
		if s := l.nodes[name]; s != nil {
			l.stale.Insert(s)
			l.touch(s)
		}
	}
	for _, name := range notice.GetNodes() {
		l.reconsider(name)
	}
	l.retry = true
	l.poke()
}

// reconsider drops what was decided about a node before it changed. It may be cordoned by now, or
// have lost the taint for which it refused a pod.
func (l *Ledger) reconsider(node string) {
	for t := range l.waiting {
		if t.Pod == nil || t.Pod.Node != node {
			t.avoid.Delete(node)
		}
	}
	if s := l.nodes[node]; s != nil {
		l.cancelReservations(s)
	}
}

func (l *Ledger) cancelReservations(s *nodeState) {
	for t := range s.reserved {
		if t.stage != taken {
			l.requeue(t)
		}
	}
}
