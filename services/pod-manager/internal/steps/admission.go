package steps

import (
	"bytes"
	"context"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
)

const (
	// admissionKept is how long it is assumed that admission still does the same to a step's pods.
	admissionKept    = time.Minute
	admissionTimeout = 5 * time.Second
)

// learnAdmission finds out by a dry run what a RuntimeClass, an admission plugin or a webhook adds to the step's
// pods that restricts their nodes. It does so before a pod is created on the node that it was offered, or is left waiting.
func (l *leader) learnAdmission(ctx context.Context, st *step, slots []*slot) {
	var trial *slot
	for _, s := range slots {
		answered := s.hasCapacity(capacity.Waiting) && s.offer.Trouble.Reason != placement.ReasonImpossibleSize
		if answered && !s.tried {
			trial = s
		}
		s.tried = s.request.newPod && (s.tried || answered) // A pod that goes on waiting asks no more.
	}
	if trial == nil || st.demand == nil || time.Since(st.admittedAt) < admissionKept {
		return
	}
	st.admittedAt = time.Now()
	admitted, err := l.dryRun(ctx, st, trial)
	if err != nil { // The creation will meet the same refusal, and report it.
		l.service.Log.Debug("Placing pods without knowing what admission adds", zap.Stringer("step", st.key), zap.Error(err))
		return
	}
	demand := placement.DemandAfterAdmission(st.Spec, &admitted.Spec)
	if bytes.Equal(demand.GetConstraintsJson(), st.demand.GetConstraintsJson()) {
		return
	}
	st.demand = demand
	for _, s := range slots {
		s.request.demand, s.answered = demand, false
	}
	for _, s := range st.slots {
		if s.request.newPod && s.request.demand != demand {
			l.list.Add(st.key, s.name)
		}
	}
}

func (l *leader) dryRun(ctx context.Context, st *step, s *slot) (*corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	var floors []*pb.ContainerSize
	for _, c := range st.demand.GetContainers() {
		floor := budget.Size{st.settings.MinCPU, st.settings.MinMemory}.Max(budget.FromProto(c.GetRequest()))
		floors = append(floors, &pb.ContainerSize{Name: c.GetName(), Request: c.GetRequest(), Limit: floor.Proto()})
	}
	var err error
	attempts := [][]*pb.ContainerSize{s.offer.Sizes}
	if s.offer.Stage == capacity.Waiting { // It has no size yet. A LimitRange is content with its own defaults, and a quota wants limits.
		attempts = append(attempts, floors)
	}
	for _, sizes := range attempts {
		pod, problem := st.Renderer.Pod(s.assignment)
		if problem != nil {
			return nil, asRefusal(problem)
		}
		pod.GenerateName, pod.Name = pod.Name+"-", "" // The pod that is to be replaced still has the name.
		budget.Apply(pod, sizes)
		if err = l.service.Client.Create(ctx, pod, client.DryRunAll); !isRefusal(err) {
			return pod, err
		}
	}
	return nil, err
}
