package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/spec"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// A step whose pod was refused tries again after this long, doubling each time.
	firstRefusal, longestRefusal = time.Second, time.Minute
	// createsPerTurn keeps a large step from holding up the others.
	createsPerTurn = 500
	// foreignPoll is how often we look whether a foreign pod has freed a name. It is not in our watch.
	foreignPoll = 3 * time.Second
)

var createdCounter = service.Metrics.NewCounter(prometheus.CounterOpts{Name: "bitflow_pods_created_total", Help: "Analysis pods created."})

var matchToPod = service.Metrics.NewHistogram(prometheus.HistogramOpts{
	Name: "bitflow_match_to_pod_seconds", Help: "Time from learning that a pod is due until it is created, any wait for room included.",
	Buckets: prometheus.ExponentialBuckets(0.005, 3, 12),
})

// attempt is one creation, and how it ended.
type attempt struct {
	*slot
	created, nameTaken bool
	err                error
}

// create makes the slots' pods in doubling batches, and stops at the first refusal. A quota or a
// webhook that refuses one pod is likely to refuse thousands.
func (l *leader) create(ctx context.Context, st *step, slots []*slot) error {
	// changed are the slots that the ledger has to hear of.
	var created, changed []string
	var err error
	for budgetLeft := createsPerTurn; len(slots) > 0 && budgetLeft > 0 && err == nil; {
		batch := make([]*attempt, min(st.batch, len(slots)))
		for i := range batch {
			batch[i] = &attempt{slot: slots[i]}
		}
		slots, budgetLeft = slots[len(batch):], budgetLeft-len(batch)
		// All at once, as the ReplicaSet controller does: etcd then commits many in one write.
		var attempts sync.WaitGroup
		for _, a := range batch {
			attempts.Go(func() { l.attempt(ctx, st, a) })
		}
		attempts.Wait()

		var refused error
		for _, a := range batch {
			if l.noteName(st, a) {
				changed = append(changed, a.name)
			}
			switch {
			case a.created:
				created = append(created, a.name)
				st.refusal, st.refusals = "", 0
			case isRefusal(a.err):
				refused = a.err
				a.refusals++
			case a.err != nil:
				// The pod may exist or not. It keeps its capacity, and the retry will tell.
				err = fmt.Errorf("create pod %q: %w", a.name, a.err)
			}
		}
		switch {
		case refused != nil:
			changed = append(changed, st.backOff(refused, created, time.Now())...)
			l.wakeStep(st, st.retryAt)
			slots = nil
		case err != nil:
			st.batch = max(st.batch/2, 1) // the API server may be overloaded
		case len(batch) == st.batch:
			st.batch = min(2*st.batch, createsPerTurn)
		}
	}
	for _, s := range slots {
		l.list.Add(st.key, s.name)
	}
	if len(created) > 0 {
		createdCounter.Add(float64(len(created)))
		l.service.Events.Event(st.ref, corev1.EventTypeNormal, "Created", "created "+somePods(created))
	}
	// The status that follows should not count the new pods as missing.
	if names := slices.Concat(created, changed); len(names) > 0 {
		l.reconsider(ctx, st, names)
	}
	if st.counts.Waiting == 0 {
		st.batch = 1 // the next ones may meet a quota that these did not
	}
	return err
}

func (l *leader) attempt(ctx context.Context, st *step, a *attempt) {
	if !a.foreign {
		node, sizes, admitted := l.ledger.Take(a.name)
		if !admitted {
			return // the ledger will say when it is
		}
		var pod *corev1.Pod
		pod, a.err = st.build(a.assignment, node, sizes)
		if a.err == nil {
			a.err = l.storage.Provide(ctx, st.Spec, a.assignment, pod)
		}
		if a.err != nil {
			return
		}
		a.err = l.service.Client.Create(ctx, pod)
		a.created = a.err == nil
		if a.created {
			matchToPod.Observe(time.Since(a.missingSince).Seconds())
			l.pods.Saw(podstate.Read(pod))
		}
		if !apierrors.IsAlreadyExists(a.err) {
			return
		}
	}
	found, err := l.service.GetPod(ctx, types.NamespacedName{Namespace: st.key.Namespace, Name: a.name})
	switch a.err = nil; {
	case apierrors.IsNotFound(err):
		l.list.Add(st.key, a.name)
	case err != nil:
		a.nameTaken, a.err = a.foreign, errors.New(err.Error()) // a refused read is no refused creation
	case found.Step == st.key.Name:
		l.pods.Saw(found)
	default:
		a.nameTaken = true
	}
}

func (st *step) build(assignment *pb.Assignment, node string, sizes []*pb.ContainerSize) (*corev1.Pod, error) {
	pod, problem := st.Renderer.Pod(assignment)
	if problem != nil {
		return nil, asRefusal(problem)
	}
	placement.Pin(pod, node)
	budget.Apply(pod, sizes)
	return pod, nil
}

func asRefusal(problem *spec.Problem) error {
	return apierrors.NewBadRequest(problem.Field + ": " + problem.Message)
}

// noteName takes a slot out of the running while a foreign pod has its name, and reports whether that is news.
func (l *leader) noteName(st *step, a *attempt) bool {
	if a.nameTaken {
		l.wakeSlot(st, a.slot, time.Now().Add(foreignPoll))
	}
	if a.nameTaken == a.foreign {
		return false
	}
	a.foreign, a.allowed = a.nameTaken, false
	st.recount(a.slot)
	return true
}

// isRefusal also counts a namespace that is gone.
func isRefusal(err error) bool { return service.IsRefusal(err) || apierrors.IsNotFound(err) }

// exceedsQuota goes by the text, as the API server gives no other sign of it.
func exceedsQuota(refusal string) bool { return strings.Contains(refusal, "exceeded quota") }

// backOff gives up the turns of all the step's pods that have yet to be created, and returns their names.
func (st *step) backOff(refusal error, created []string, now time.Time) (waiting []string) {
	st.refusals++
	st.refusal, st.batch = refusal.Error(), 1
	st.retryAt = now.Add(rollout.Backoff(st.refusals, firstRefusal, longestRefusal))
	for _, s := range st.slots {
		if s.State == rollout.Missing && s.allowed && !slices.Contains(created, s.name) {
			s.allowed = false
			st.recount(s)
			waiting = append(waiting, s.name)
		}
	}
	return waiting
}

func somePods(names []string) string {
	if len(names) == 1 {
		return "pod " + names[0]
	}
	return fmt.Sprintf("pod %s and %d more", slices.Min(names), len(names)-1)
}
