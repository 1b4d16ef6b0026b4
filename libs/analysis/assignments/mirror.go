// Package assignments is the client of the matcher: a mirror of its assignments, and the
// confirmation that has to precede a deletion.
package assignments

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/analysis/spec"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	redialPause    = 200 * time.Millisecond
	confirmTimeout = 20 * time.Second
	// ConfirmBatch is the most claims that one call of Confirm should carry.
	ConfirmBatch = 500
)

var (
	lagHistogram = service.Metrics.NewHistogram(prometheus.HistogramOpts{
		Name: "bitflow_assignment_stream_lag_seconds", Help: "Time from the matcher seeing a change until this replica has it, by the clocks of both.",
		Buckets: prometheus.ExponentialBuckets(0.001, 3, 11),
	})
	connectedGauge = service.Metrics.NewGauge(prometheus.GaugeOpts{
		Name: "bitflow_assignment_stream_connected", Help: "1 while this replica follows a matcher.",
	})
)

// View is a step and some of its assignments, as of one moment.
type View struct {
	// Step is nil if it does not exist.
	Step    *spec.Step
	Matched int
	// Assignments are by pod name.
	Assignments map[string]*pb.Assignment
	// Unknown are the pods of which a confirmation cannot tell whether they have one.
	Unknown sets.Set[string]
}

// UnknownPoll is the wait before asking again about a pod that is Unknown. No watch tells when that ends.
const UnknownPoll = 30 * time.Second

// Mirror holds the last complete state that the matcher sent. While the matcher is unreachable it keeps
// that state, which is good enough to create from, but never to delete by.
type Mirror struct {
	Matcher pb.MatcherServiceClient
	log     *zap.Logger
	changed func(step types.NamespacedName, pods ...string)
	synced  atomic.Bool

	mu    sync.RWMutex
	steps map[types.NamespacedName]*View
	// stepOf finds a pod's step.
	stepOf map[string]types.NamespacedName
}

// Follow keeps a mirror for as long as the service runs, and calls changed for what changes in it.
func Follow(s *analysis.Service, request *pb.WatchAssignmentsRequest, changed func(step types.NamespacedName, pods ...string)) (*Mirror, error) {
	connection, err := s.Dial(s.Matcher)
	if err != nil {
		return nil, err
	}
	m := newMirror(pb.NewMatcherServiceClient(connection), s.Log, changed)
	s.ReadyWhen(m.synced.Load)
	s.Go(func(ctx context.Context) error {
		m.run(ctx, request)
		return connection.Close()
	})
	return m, nil
}

func newMirror(matcher pb.MatcherServiceClient, log *zap.Logger, changed func(types.NamespacedName, ...string)) *Mirror {
	return &Mirror{
		Matcher: matcher, log: log, changed: changed,
		steps: map[types.NamespacedName]*View{}, stepOf: map[string]types.NamespacedName{},
	}
}

func (m *Mirror) run(ctx context.Context, request *pb.WatchAssignmentsRequest) {
	for ctx.Err() == nil {
		if err := m.follow(ctx, request); ctx.Err() == nil {
			m.log.Warn("Lost the matcher; nothing is deleted until it is back", zap.Error(err))
		}
		service.Pause(ctx, redialPause)
	}
}

func (m *Mirror) follow(ctx context.Context, request *pb.WatchAssignmentsRequest) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := m.Matcher.WatchAssignments(ctx, request, grpc.WaitForReady(true))
	if err != nil {
		return err
	}
	defer connectedGauge.Set(0)
	var update []*pb.WatchAssignmentsResponse
	for snapshot := true; ; {
		chunk, err := stream.Recv()
		if err != nil {
			return err
		}
		update = append(update, chunk)
		if !chunk.GetComplete() {
			continue
		}
		for step, pods := range m.apply(update, snapshot) {
			m.changed(step, pods...)
		}
		if changed := chunk.GetChanged(); changed != nil {
			lagHistogram.Observe(max(time.Since(changed.AsTime()).Seconds(), 0))
		}
		connectedGauge.Set(1)
		m.synced.Store(true)
		update, snapshot = nil, false
	}
}

// apply makes a whole update visible at once, and returns the pods that it changed, by step.
func (m *Mirror) apply(update []*pb.WatchAssignmentsResponse, snapshot bool) map[types.NamespacedName][]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	changes := map[types.NamespacedName][]string{}
	goneSteps, gonePods := sets.New[types.NamespacedName](), sets.New[string]()
	if snapshot {
		goneSteps, gonePods = sets.KeySet(m.steps), sets.KeySet(m.stepOf)
	}
	for _, chunk := range update {
		for _, step := range chunk.GetSteps() {
			key := types.NamespacedName{Namespace: step.GetNamespace(), Name: step.GetName()}
			goneSteps.Delete(key)
			changes[key] = m.setStep(key, step)
		}
		for _, ref := range chunk.GetRemovedSteps() {
			goneSteps.Insert(types.NamespacedName{Namespace: ref.GetNamespace(), Name: ref.GetName()})
		}
		for _, ref := range chunk.GetRemovedAssignments() {
			gonePods.Insert(ref.GetName())
		}
	}
	for _, chunk := range update {
		for _, assignment := range chunk.GetAssignments() {
			key, pod := types.NamespacedName{Namespace: assignment.GetNamespace(), Name: assignment.GetStep()}, assignment.GetPod()
			gonePods.Delete(pod)
			if view := m.steps[key]; view != nil && !proto.Equal(view.Assignments[pod], assignment) {
				view.Assignments[pod], m.stepOf[pod] = assignment, key
				changes[key] = append(changes[key], pod)
			}
		}
	}
	for pod := range gonePods {
		if key, ok := m.stepOf[pod]; ok && m.steps[key] != nil {
			delete(m.steps[key].Assignments, pod)
			changes[key] = append(changes[key], pod)
		}
		delete(m.stepOf, pod)
	}
	for key := range goneSteps {
		delete(m.steps, key)
		if _, listed := changes[key]; !listed {
			changes[key] = nil
		}
	}
	return changes
}

// setStep returns the pods that the change concerns. While only the count of sources changes there
// are none, and the *spec.Step stays the same.
func (m *Mirror) setStep(key types.NamespacedName, step *pb.Step) []string {
	view := m.steps[key]
	if view == nil {
		view = &View{Assignments: map[string]*pb.Assignment{}}
		m.steps[key] = view
	}
	view.Matched = int(step.GetMatchedSources())
	if old := view.Step; old == nil || string(old.UID) != step.GetUid() || old.Generation != step.GetGeneration() ||
		old.Deleting != step.GetDeleting() || old.Invalid != step.GetValidationError() ||
		old.Invalid == "" && old.KeptShards != max(int(step.GetShards()), 1) {
		view.Step = spec.StepFromProto(step)
		return sets.KeySet(view.Assignments).UnsortedList()
	}
	return nil
}

// Read returns a step with the assignments of those pods.
func (m *Mirror) Read(step types.NamespacedName, pods ...string) View {
	m.mu.RLock()
	defer m.mu.RUnlock()
	all := m.steps[step]
	if all == nil {
		return View{}
	}
	view := View{Step: all.Step, Matched: all.Matched, Assignments: make(map[string]*pb.Assignment, len(pods))}
	for _, pod := range pods {
		if assignment := all.Assignments[pod]; assignment != nil {
			view.Assignments[pod] = assignment
		}
	}
	return view
}

// ReadAll returns a step with all its assignments.
func (m *Mirror) ReadAll(step types.NamespacedName) View {
	m.mu.RLock()
	defer m.mu.RUnlock()
	all := m.steps[step]
	if all == nil {
		return View{}
	}
	return View{Step: all.Step, Matched: all.Matched, Assignments: maps.Clone(all.Assignments)}
}

// Steps names all steps, in no order.
func (m *Mirror) Steps() []types.NamespacedName {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Keys(m.steps))
}

// Announce reports every step and assignment as changed.
func (m *Mirror) Announce() {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for key, view := range m.steps {
		m.changed(key, sets.KeySet(view.Assignments).UnsortedList()...)
	}
}

// Confirm returns the claimed assignments as the API server has them now, whatever any cache says.
func (m *Mirror) Confirm(ctx context.Context, step types.NamespacedName, claims []*pb.Claim) (View, error) {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	request := &pb.ConfirmAssignmentsRequest{Namespace: step.Namespace, Step: step.Name, Claims: claims}
	response, err := m.Matcher.ConfirmAssignments(ctx, request, service.LargeReply)
	if err != nil {
		return View{}, fmt.Errorf("confirm assignments: %w", err)
	}
	view := View{Step: spec.StepFromProto(response.GetStep()), Assignments: map[string]*pb.Assignment{}, Unknown: sets.New(response.GetUnknown()...)}
	for _, assignment := range response.GetAssignments() {
		view.Assignments[assignment.GetPod()] = assignment
	}
	return view, nil
}
