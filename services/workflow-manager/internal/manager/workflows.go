package manager

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

// lookAgain is the wait for a name that is taken, or a write that was refused. No watch tells when that ends.
const lookAgain = 10 * time.Second

// state is all that a workflow's reconcile decides on. Any of its objects may be nil.
type state struct {
	workflow   *serverless.Workflow
	runtime    *serverless.WorkflowRuntime
	deployment *appsv1.Deployment
	service    *corev1.Service
	pods       []*plan.Pod
}

func (w *world) observe(name key) state {
	w.mu.RLock()
	defer w.mu.RUnlock()
	object := key{Namespace: name.Namespace, Name: names.Workflow(name.Name)}
	return state{w.workflows.get(name), w.runtimes.get(name), w.deployments.get(object), w.services.get(object), w.podsOfWorkflow(name)}
}

func (w *world) choose(declared *serverless.Workflow, deployed *workflow.Bundle) (*workflow.Bundle, plan.Fault) {
	called := declared.Spec.Functions()
	if deployed != nil {
		called = append(called, deployed.Spec.Functions()...)
	}
	w.mu.RLock()
	functions := w.functionsIn(declared.Namespace, called)
	w.mu.RUnlock()
	return plan.Choose(declared, deployed, functions)
}

func (t *term) reconcileWorkflow(ctx context.Context, name key) error {
	s := t.world.observe(name)
	if s.workflow == nil || s.workflow.DeletionTimestamp != nil {
		return nil // Kubernetes deletes what it owns
	}
	runtime, fault, err := keep(ctx, t.service.Client, slot[*serverless.WorkflowRuntime]{
		kind: serverless.WorkflowRuntimeKind, name: name, cached: s.runtime, owner: s.workflow, ownerKind: serverless.WorkflowKind,
		adoptable: true, // users may declare it along with the workflow
		want: func(stored *serverless.WorkflowRuntime) *serverless.WorkflowRuntime {
			return plan.Runtime(s.workflow, stored)
		},
	})
	if err != nil {
		return service.UnlessBehind(err)
	}
	var deployed *workflow.Bundle
	if runtime != nil && s.deployment != nil && metav1.IsControlledBy(s.deployment, runtime) {
		deployed = plan.Deployed(s.deployment)
	}
	bundle, shortcoming := t.world.choose(s.workflow, deployed)

	if runtime != nil {
		running := plan.Running{Fault: shortcoming, Pods: s.pods, Processes: t.processes.of(s.pods)}
		if bundle != nil {
			if running.Deployment, running.Fault, err = t.deploy(ctx, s, runtime, bundle); err != nil {
				return service.UnlessBehind(err)
			}
		}
		if runtime, err = t.reportRuntime(ctx, runtime, running); err != nil {
			return service.UnlessBehind(err)
		}
	}
	return service.UnlessBehind(t.reportWorkflow(ctx, s.workflow, plan.WorkflowStatus(s.workflow, cmp.Or(shortcoming, fault), runtime)))
}

func (t *term) deploy(ctx context.Context, s state, runtime *serverless.WorkflowRuntime, bundle *workflow.Bundle) (*appsv1.Deployment, plan.Fault, error) {
	name := beside(runtime, names.Workflow(runtime.Name))
	_, serviceFault, serviceErr := keep(ctx, t.service.Client, slot[*corev1.Service]{
		kind: "Service", name: name, cached: s.service, owner: runtime, ownerKind: serverless.WorkflowRuntimeKind,
		want: func(stored *corev1.Service) *corev1.Service { return plan.Service(runtime, stored) },
	})
	deployment, fault, err := keep(ctx, t.service.Client, slot[*appsv1.Deployment]{
		kind: "Deployment", name: name, cached: s.deployment, owner: runtime, ownerKind: serverless.WorkflowRuntimeKind,
		want: func(stored *appsv1.Deployment) *appsv1.Deployment { return t.pods.Deployment(runtime, bundle, stored) },
	})
	return deployment, cmp.Or(fault, serviceFault), cmp.Or(err, serviceErr)
}

// A slot is the place of an object that another owns.
type slot[P any] struct {
	kind      string
	name      key
	cached    P
	owner     metav1.Object
	ownerKind string
	adoptable bool
	// want returns the object as it should be, given the stored one or nil.
	want func(stored P) P
}

// keep brings the object in a slot up to date, and returns it if the owner has one.
func keep[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Client, s slot[P]) (P, plan.Fault, error) {
	stored := s.cached
	if stored == nil {
		// The watch may be behind our own write, and does not show what lacks our label.
		stored = new(T)
		if err := c.Get(ctx, s.name, stored); apierrors.IsNotFound(err) {
			stored = nil
		} else if err != nil {
			return nil, plan.Fault{}, fmt.Errorf("read %s %q: %w", s.kind, s.name.Name, err)
		}
	}
	if stored != nil {
		if fault := plan.InTheWay(s.kind, stored, s.owner, s.ownerKind, s.adoptable); !fault.None() {
			return nil, fault, nil
		}
	}
	var err error
	wanted := s.want(stored)
	if stored == nil {
		err = c.Create(ctx, wanted)
	} else if !equality.Semantic.DeepEqual(wanted, stored) {
		err = c.Update(ctx, wanted)
	}
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return stored, plan.Fault{Reason: plan.ReasonRefused, Message: err.Error()}, nil
	} else if err != nil {
		return nil, plan.Fault{}, fmt.Errorf("write %s %q: %w", s.kind, s.name.Name, err)
	}
	return wanted, plan.Fault{}, nil
}

func (t *term) reportRuntime(ctx context.Context, stored *serverless.WorkflowRuntime, running plan.Running) (*serverless.WorkflowRuntime, error) {
	runtime := stored.DeepCopy()
	if runtime.Status = plan.RuntimeStatus(stored, running); equality.Semantic.DeepEqual(runtime.Status, stored.Status) {
		return runtime, nil
	}
	return runtime, t.service.Client.Status().Update(ctx, runtime.DeepCopy())
}

func (t *term) reportWorkflow(ctx context.Context, stored *serverless.Workflow, status serverless.WorkflowStatus) error {
	if equality.Semantic.DeepEqual(status, stored.Status) {
		return nil
	}
	updated := stored.DeepCopy()
	updated.Status = status
	if err := t.service.Client.Status().Update(ctx, updated); err != nil {
		return err
	}
	if fault := plan.FaultIn(updated.Status.Conditions); fault.NeedsAttention() && fault != plan.FaultIn(stored.Status.Conditions) {
		t.service.Events.Event(stored, corev1.EventTypeWarning, fault.Reason, fault.Message)
	}
	return nil
}

func (t *term) retryBlocked(ctx context.Context) {
	for w := t.world; ctx.Err() == nil; service.Pause(ctx, lookAgain) {
		w.mu.RLock()
		for declared := range w.workflows.in(metav1.NamespaceAll) {
			if !plan.FaultIn(declared.Status.Conditions).None() {
				w.workflowWork.Add(keyOf(declared))
			}
		}
		w.mu.RUnlock()
	}
}
