// Package roster keeps the analysis pods sorted and counted, those that are only due included, so that
// a user's read costs about what it returns.
package roster

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/listing"
	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Roster is not safe for concurrent use. The pods that it returns must not be changed.
type Roster struct {
	shelves map[string]*shelf // by namespace
	// visits counts the pods that reads have looked at.
	visits int
}

// shelf is the roster of one namespace.
type shelf struct {
	entries map[string]entry
	// lists has each pod twice: under its step, and under none.
	lists        listing.Index[list]
	disconnected listing.Names
	// strays are by their source, or "".
	strays listing.Index[string]
	// troubles has entry.rank by step and trouble, of which the pods that are well have one too.
	troubles map[string]listing.Index[trouble]
	healths  map[pb.Health]int32
	ready    int32
}

type list struct {
	step string
	due  bool
}

type trouble struct {
	health pb.Health
	reason string
	// The gateway finds the reason of a pod that is due, so it may differ from that of one that is not.
	due bool
}

var well = trouble{health: pb.Health_HEALTH_OK}

type entry struct {
	*pb.Pod
	// stray is set unless the matcher counts it among the readers of its sources.
	stray bool
	// head is the source at the head of its chain, or its group.
	head string
}

// rank sorts by head, then name.
func (e entry) rank() string { return e.head + "\x00" + e.GetName() }

func (e entry) source() string {
	if len(e.GetSources()) == 0 {
		return ""
	}
	return e.GetSources()[0]
}

// New returns an empty roster.
func New() *Roster { return &Roster{shelves: map[string]*shelf{}} }

// Set records what there is under a pod's name. The assignment, which is one of the step's, and the pod may be nil.
func (r *Roster) Set(key types.NamespacedName, step rollout.Step, assignment *pb.Assignment, pod *podstate.Pod, now time.Time) {
	s := r.shelves[key.Namespace]
	if s == nil {
		s = &shelf{
			entries: map[string]entry{}, lists: listing.Index[list]{}, strays: listing.Index[string]{},
			troubles: map[string]listing.Index[trouble]{}, healths: map[pb.Health]int32{},
		}
		r.shelves[key.Namespace] = s
	}
	if old, known := s.entries[key.Name]; known {
		delete(s.entries, key.Name)
		s.count(old, -1)
	}
	next := entry{stray: assignment == nil || match.Frozen(assignment.GetHold())}
	if pod != nil {
		next.Pod, next.head = describe(pod, now), cmp.Or(pod.Origin.GetRoot(), pod.Group)
	} else {
		next.Pod, next.head = describeDue(step, assignment, now), cmp.Or(assignment.GetOrigin().GetRoot(), assignment.GetGroup())
	}
	if next.Pod != nil {
		if assignment != nil && step.Spec.KeptShards > 1 {
			next.Shard = new(assignment.GetShard())
		}
		s.entries[key.Name] = next
		s.count(next, 1)
	}
	if len(s.entries) == 0 {
		delete(r.shelves, key.Namespace)
	}
}

// count adds an entry to the lists and sums, or takes it out.
func (s *shelf) count(e entry, delta int32) {
	name, step, present, state := e.GetName(), e.GetStep(), delta > 0, listing.StateOf(e.Pod)
	s.lists.Set(list{due: e.GetDue()}, name, present)
	s.lists.Set(list{step, e.GetDue()}, name, present)
	s.healths[state.Health] += delta
	if e.GetReady() {
		s.ready += delta
	}
	if reported := apiv1.Connectivity(e.GetConnectivity()); reported != "" && reported != apiv1.ConnectivityFull {
		s.disconnected.Set(name, present)
	}
	if e.stray {
		s.strays.Set(e.source(), name, present)
	}
	if s.troubles[step] == nil {
		s.troubles[step] = listing.Index[trouble]{}
	}
	if s.troubles[step].Set(trouble{state.Health, state.Reason, e.GetDue()}, e.rank(), present); len(s.troubles[step]) == 0 {
		delete(s.troubles, step)
	}
}

func describe(pod *podstate.Pod, now time.Time) *pb.Pod {
	trouble := pod.Trouble
	if pod.Ready() {
		trouble = pod.RecentCrash(now)
	}
	described := &pb.Pod{
		Namespace: pod.Namespace, Name: pod.Name, Step: pod.Step, Node: pod.Node, Phase: string(pod.Phase), Ready: pod.Ready(), Group: pod.Group,
		Agent: pod.Agent, Connectivity: string(pod.Connectivity), ConnectivityMessage: pod.ConnectivityMessage,
		Reason: trouble.Reason, Trouble: trouble.Message, DegradedReason: pod.Degraded.Reason, DegradedMessage: pod.Degraded.Message,
	}
	if pod.Source != "" {
		described.Sources = []string{pod.Source}
	}
	return described
}

// describeDue returns nil unless the assignment is owed a pod.
func describeDue(step rollout.Step, assignment *pb.Assignment, now time.Time) *pb.Pod {
	verdict := rollout.Judge(step, assignment, nil, now)
	if !verdict.State.Desired() {
		return nil
	}
	pod := &pb.Pod{
		Namespace: assignment.GetNamespace(), Name: assignment.GetPod(), Step: assignment.GetStep(), Group: assignment.GetGroup(), Due: true,
		Reason: verdict.Trouble.Reason, Trouble: verdict.Trouble.Message,
	}
	if source := assignment.GetSource(); source != nil {
		pod.Sources = []string{source.GetName()}
	}
	return pod
}
