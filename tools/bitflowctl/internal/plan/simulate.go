package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// The most that a plan adds. Steps that take each other's outputs multiply fast.
const (
	MaxPods        = 50000
	MaxAssignments = 2 * MaxPods
)

// standIns is where the new pods' addresses are taken from. The range is reserved for benchmarks.
var standIns = netip.MustParseAddr("198.18.0.0")

// simulation plays the services, with their own decisions: it deletes, creates and replaces pods,
// gives the matcher their outputs, and goes round until nothing changes. Every pod starts at once.
type simulation struct {
	index   *match.Index
	cluster placement.Cluster
	placing bool
	steps   map[types.NamespacedName]*plannedStep
	// slots are by pod name.
	slots   map[string]*slot
	address netip.Addr
	now     time.Time
	// These tell what an edit of spec.shards does.
	podPrefix string
	resharded map[types.NamespacedName]int
	// ceiling is the most assignments to follow, and started counts the pods that it has made.
	ceiling, started int
}

type plannedStep struct {
	rollout.Step
	demand *pb.Demand
	pods   int
}

// slot is one pod name.
type slot struct {
	name string
	step types.NamespacedName
	// before is the pod that runs in the cluster, and pod the one that does now. Either may be nil.
	before, pod *podstate.Pod
	assignment  *pb.Assignment
	outputs     []*apiv1.BitflowSource
	sizes       []*pb.ContainerSize
	// verdict is that which ended the pod from before. left is why no new one would start.
	verdict rollout.Verdict
	left    podstate.Trouble
}

func simulate(in *input, given *installation.Installation) (*simulation, error) {
	s := &simulation{
		index: match.NewIndex(given.PodPrefix), cluster: in.cluster, placing: in.placing, steps: map[types.NamespacedName]*plannedStep{}, slots: map[string]*slot{},
		address: standIns, now: time.Now(), ceiling: MaxAssignments + len(in.pods), podPrefix: given.PodPrefix, resharded: in.resharded,
	}
	s.cluster.Random = rand.New(rand.NewPCG(1, 1))
	for _, step := range in.steps {
		s.index.SetStep(step)
		planned := &plannedStep{Step: rollout.NewStep(step, given, in.cluster.Settings)}
		if s.steps[types.NamespacedName{Namespace: step.Namespace, Name: step.Name}] = planned; !step.Held() {
			planned.demand = placement.DemandOf(step)
		}
	}
	s.cluster.Occupancy = placement.Occupancy(slices.Concat(in.pods, in.neighbours), func(pod *podstate.Pod) *pb.Demand { return s.step(pod.StepKey()).demand })
	for _, pod := range in.pods {
		at := s.slot(pod.Name, pod.StepKey())
		at.before, at.pod = pod, pod
		s.step(at.step).pods++
	}
	for _, output := range in.outputs {
		at := s.slot(output.Annotations[apiv1.AnnotationPod], types.NamespacedName{Namespace: output.Namespace, Name: output.Annotations[apiv1.AnnotationStep]})
		at.outputs = append(at.outputs, output)
		in.sources = append(in.sources, spec.ReadSource(output))
	}
	for _, source := range in.sources {
		if err := s.setSource(source); err != nil {
			return nil, err
		}
	}
	return s, s.run()
}

// step returns a step, of which one that does not exist has no Spec.
func (s *simulation) step(key types.NamespacedName) *plannedStep {
	if s.steps[key] == nil {
		s.steps[key] = &plannedStep{}
	}
	return s.steps[key]
}

func (s *simulation) slot(name string, step types.NamespacedName) *slot {
	if s.slots[name] == nil {
		s.slots[name] = &slot{name: name, step: step}
	}
	return s.slots[name]
}

func (s *simulation) setSource(source *spec.Source) error {
	s.index.SetSource(source)
	if s.index.Size() > s.ceiling {
		return fmt.Errorf("the steps give more than %d assignments, which is more than plan expands", MaxAssignments)
	}
	return nil
}

func (s *simulation) run() error {
	for due := sets.New(slices.Collect(maps.Values(s.slots))...); ; {
		for key := range s.index.Settle().Pods {
			if assignment := s.index.Assignment(key.Name); assignment != nil {
				s.slot(key.Name, types.NamespacedName{Namespace: key.Namespace, Name: assignment.GetStep()}).assignment = assignment
			} else if s.slots[key.Name] != nil {
				s.slots[key.Name].assignment = nil
			} else {
				continue
			}
			due.Insert(s.slots[key.Name])
		}
		if len(due) == 0 {
			return nil
		}
		// What goes makes room for what comes, and may be what that would read.
		acted := s.deleteSurplus(due)
		if len(acted) == 0 {
			acted = due.UnsortedList()
			clear(due)
			if err := s.start(acted); err != nil {
				return err
			}
		}
		for _, at := range acted {
			if err := s.writeOutputs(at); err != nil {
				return err
			}
		}
	}
}

func (s *simulation) judge(at *slot) rollout.Verdict {
	return rollout.Judge(s.step(at.step).Step, at.assignment, at.pod, s.now)
}

func (s *simulation) deleteSurplus(due sets.Set[*slot]) (deleted []*slot) {
	for at := range due {
		if verdict := s.judge(at); at.pod != nil && (!verdict.State.Desired() || at.pod.Terminating() && verdict.State == rollout.Blocked) {
			s.vacate(at, verdict)
			deleted = append(deleted, at)
		}
	}
	if len(deleted) > 0 {
		for _, at := range s.slots {
			if at.left.Reason != "" {
				due.Insert(at)
			}
		}
	}
	return deleted
}

func (s *simulation) vacate(at *slot, verdict rollout.Verdict) {
	if at.pod == at.before {
		at.verdict = verdict
	}
	occupancy := s.cluster.Occupancy
	occupancy[at.pod.Node] = slices.DeleteFunc(occupancy[at.pod.Node], func(o *pb.Occupant) bool { return o.GetPod() == at.name })
	s.step(at.step).pods--
	at.pod = nil
}

// start creates and replaces the pods that are due, as far as there is room.
func (s *simulation) start(due []*slot) error {
	var next []*slot
	var missing []rollout.Candidate
	slices.SortFunc(due, byName)
	for _, at := range due {
		verdict := s.judge(at)
		at.left = podstate.Trouble{}
		switch verdict.State {
		case rollout.Blocked, rollout.Held:
			if verdict.Trouble.Reason != rollout.ReasonWaitingForSource && (at.pod == nil || verdict.Cause != render.Unchanged) {
				at.left = verdict.Trouble
			}
		case rollout.Missing:
			missing = append(missing, rollout.Candidate{Name: at.name, Since: at.assignment.GetSince().AsTime()})
		case rollout.Leaving, rollout.Ended, rollout.Outdated:
			if step := s.step(at.step); step.pods <= step.Spec.MaxPods {
				next = append(next, at)
			} else {
				s.vacate(at, verdict)
				at.left = overMaxPods(step)
			}
		}
	}
	allowedPods := map[*plannedStep]int{}
	for _, candidate := range rollout.NextToCreate(missing, len(missing)) {
		at := s.slots[candidate.Name]
		if step := s.step(at.step); step.pods+allowedPods[step] < step.Spec.MaxPods {
			allowedPods[step]++
			next = append(next, at)
		} else {
			at.left = overMaxPods(step)
		}
	}
	s.started += len(next)
	if s.started > MaxPods {
		return fmt.Errorf("the steps give more than %d pods, which is more than plan expands", MaxPods)
	}
	return s.place(next)
}

func overMaxPods(step *plannedStep) podstate.Trouble {
	return podstate.Trouble{Reason: rollout.ReasonMaxPods, Message: fmt.Sprintf("it would wait, as spec.maxPods is %d", step.Spec.MaxPods)}
}

// place starts each pod that has room. Without Nodes, all have, on "".
func (s *simulation) place(next []*slot) error {
	if !s.placing {
		for _, at := range next {
			s.create(at, "")
		}
		return nil
	}
	request, demands := &pb.PlaceRequest{}, sets.New[*pb.Demand]()
	for _, at := range next {
		inputs, _ := s.index.Inputs(at.name)
		demand := s.step(at.step).demand
		newcomer := &pb.Newcomer{Step: demand.GetStep(), Pod: at.name, SourceNodes: placement.SourceNodes(inputs, s.cluster.Settings.SourceNodeLabel)}
		if at.pod != nil {
			newcomer.PreviousNode, newcomer.Stay = at.pod.Node, s.judge(at).Cause != render.SourceChanged
		}
		demands.Insert(demand)
		request.Newcomers = append(request.Newcomers, newcomer)
	}
	request.Demands = demands.UnsortedList()
	response, err := placement.Place(s.cluster, request)
	if err != nil {
		return err
	}
	for i, placed := range response.GetPlacements() {
		if placed.GetNode() == "" {
			next[i].left = podstate.Trouble{Reason: placed.GetReason(), Message: "it would wait: " + placed.GetMessage()}
		} else {
			s.create(next[i], placed.GetNode())
		}
	}
	for _, layout := range response.GetLayouts() {
		for _, pod := range layout.GetPods() {
			if at := s.slots[pod.GetPod()]; at != nil {
				at.sizes = pod.GetContainers()
			}
		}
	}
	return nil
}

func (s *simulation) create(at *slot, node string) {
	if at.pod != nil {
		s.vacate(at, s.judge(at))
	}
	step := s.step(at.step)
	step.pods++
	at.pod = &podstate.Pod{Step: at.step.Name, Node: node, Address: s.nextAddress(), Fingerprint: step.Renderer.Fingerprint(at.assignment).String()}
	if node != "" {
		s.cluster.Occupancy[node] = append(s.cluster.Occupancy[node], &pb.Occupant{Namespace: at.step.Namespace, Pod: at.name, Containers: step.demand.GetContainers()})
	}
}

func (s *simulation) nextAddress() string {
	s.address = s.address.Next()
	return s.address.String()
}

func (s *simulation) writeOutputs(at *slot) error {
	writes, orphans := rollout.Outputs{Step: s.step(at.step).Spec, Assignment: at.assignment, Pod: at.pod, Stored: at.outputs}.Decide()
	for _, source := range slices.Concat(orphans, writes) {
		at.outputs = slices.DeleteFunc(at.outputs, func(stored *apiv1.BitflowSource) bool { return stored.Name == source.Name })
		if !slices.Contains(writes, source) {
			s.index.DeleteSource(types.NamespacedName{Namespace: source.Namespace, Name: source.Name})
			continue
		}
		at.outputs = append(at.outputs, source)
		if source.CreationTimestamp.IsZero() {
			source = source.DeepCopy()
			source.CreationTimestamp.Time = s.now // its consumers queue behind those that are there
		}
		if err := s.setSource(spec.ReadSource(source)); err != nil {
			return err
		}
	}
	return nil
}
