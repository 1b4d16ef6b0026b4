// Package control is what the controllers of both databases do alike.
package control

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/api/database"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
)

const (
	// AfterFault is when to look again at a fault whose end no watch tells.
	AfterFault = 5 * time.Second
	// Resync is when to look at what is not watched.
	Resync = 5 * time.Minute
	// CallTimeout is for one errand to a cluster's agents.
	CallTimeout = time.Minute
)

// Why a resource is not Ready.
const (
	ReasonWaiting = "Waiting"
	ReasonInvalid = "Invalid"
)

// Reconciler brings a copy of a resource up to date, with its status, and says when to look again, if at all.
type Reconciler[T client.Object] func(ctx context.Context, updated T) (again time.Duration, _ error)

// Add adds the controller of one kind. A fault that the reconciler returns goes into the condition Ready.
func Add[T interface {
	client.Object
	comparable
}](s *service.Service, name string, declared *service.Cache[T], conditionsOf func(T) *[]metav1.Condition, reconcile Reconciler[T], triggers ...controller.Trigger) {
	var work *controller.Controller
	work = controller.New(s, name, func(ctx context.Context, key controller.Key) error {
		var none T
		stored := declared.Get(key)
		if stored == none || stored.GetDeletionTimestamp() != nil {
			return nil // Kubernetes deletes what it owns.
		}
		updated := stored.DeepCopyObject().(T)
		again, err := reconcile(ctx, updated)
		fault, err := conditions.FaultOf(err)
		if err != nil {
			work.AddAfter(AfterFault, key)
			return service.UnlessBehind(err)
		}
		if again > 0 {
			work.AddAfter(again, key)
		}
		conditions.Set(conditionsOf(updated), database.ConditionReady, stored.GetGeneration(), fault, "Ready", "")
		return service.UnlessBehind(controller.WriteStatus(ctx, s, stored, updated))
	}, append(triggers, controller.For(declared))...)
}

// NamesIn leads from an object to those that an index has under its name.
func NamesIn[From, To metav1.Object](index service.Index[To]) func(From) []string {
	return func(from From) (found []string) {
		for _, to := range index(service.KeyOf(from)) {
			found = append(found, to.GetName())
		}
		return found
	}
}

// ByName indexes objects.
func ByName[T metav1.Object](objects []T) map[string]T {
	found := map[string]T{}
	for _, object := range objects {
		found[object.GetName()] = object
	}
	return found
}

// Waiting returns a fault that will end by itself.
func Waiting(format string, args ...any) error {
	return conditions.Faultf(ReasonWaiting, format, args...).Err()
}

// Invalid returns the fault of a spec that the schema could not refuse.
func Invalid(err error) error {
	return conditions.Fault{Reason: ReasonInvalid, Message: err.Error()}.Err()
}

// NotReady returns why an object is not Ready with its current spec, if it is not.
func NotReady(object metav1.Object, status []metav1.Condition) conditions.Fault {
	for _, condition := range status {
		if condition.Type == database.ConditionReady && condition.ObservedGeneration != object.GetGeneration() {
			return conditions.Faultf(ReasonWaiting, "its manager has yet to see the change")
		}
	}
	return conditions.FaultIn(status, database.ConditionReady)
}

// Warn makes an Event of each warning that a status did not have before.
func Warn(s *service.Service, object client.Object, before, now []string) {
	for _, warning := range now {
		if !slices.Contains(before, warning) {
			s.Events.Event(object, corev1.EventTypeWarning, "SpecNotFollowed", warning)
		}
	}
}

// SetFlag sets a condition that says whether something holds.
func SetFlag(status *[]metav1.Condition, kind string, generation int64, holds bool, message string) {
	fault := conditions.Fault{Reason: "No"}
	if holds {
		fault = conditions.Fault{}
	}
	conditions.Set(status, kind, generation, fault, kind, message)
}

// WaitFor returns a wait that begins now. A step that fails and is tried again keeps its clock.
func WaitFor(before *database.Wait, reason, pod string, patience time.Duration, now time.Time) *database.Wait {
	wait := &database.Wait{Reason: reason, Pod: pod, Since: metav1.NewTime(now.Truncate(time.Second))}
	if before != nil && before.Reason == reason && before.Pod == pod {
		wait.Since = before.Since
	}
	wait.Deadline = metav1.NewTime(wait.Since.Add(patience))
	return wait
}

// Newer returns the later of a database's versions, without a suffix.
func Newer(known, seen string) string {
	parsed, err := version.ParseGeneric(seen)
	if before, unknown := version.ParseGeneric(known); err != nil || unknown == nil && before.AtLeast(parsed) {
		return known
	}
	return parsed.String()
}
