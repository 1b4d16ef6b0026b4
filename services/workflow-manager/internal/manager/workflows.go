package manager

import (
	"cmp"
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

// lookAgain is the wait for a name that is taken, or a write that was refused. No watch tells when that ends.
const lookAgain = 10 * time.Second

// runtimeGrace is how long a new workflow waits for a runtime that the user declares.
const runtimeGrace = 3 * time.Second

func (m *manager) reconcileWorkflow(ctx context.Context, name key) error {
	declared := m.workflows.Get(name)
	if declared == nil || declared.DeletionTimestamp != nil {
		return nil // Kubernetes deletes what it owns
	}
	// Whoever applies a runtime along with its workflow looks for it first, and then creates it. Ours must not come in between.
	// A creation time has whole seconds, and comes from another clock.
	if age := time.Since(declared.CreationTimestamp.Time); age.Abs() < runtimeGrace && !m.runtimes.Has(name) && declared.Status.ObservedGeneration == 0 {
		m.workflowWork.AddAfter(runtimeGrace-age, name)
		return nil
	}
	runtime, fault, err := m.runtimes.Keep(ctx, declared, plan.Runtime(declared))
	if err != nil {
		return service.UnlessBehind(err)
	}
	deployment := m.deployments.Get(service.Beside(declared, names.Workflow(declared.Name)))
	if runtime == nil || deployment != nil && !metav1.IsControlledBy(deployment, runtime) {
		deployment = nil
	}
	bundle, shortcoming := m.choose(declared, plan.Deployed(deployment))
	if runtime != nil {
		runtime, err = m.run(ctx, runtime, bundle, plan.Running{Deployment: deployment, Fault: shortcoming})
		if err != nil {
			return service.UnlessBehind(err)
		}
	}
	return service.UnlessBehind(m.report(ctx, declared, plan.WorkflowStatus(declared, cmp.Or(shortcoming, fault), runtime)))
}

func (m *manager) choose(declared *serverless.Workflow, deployed *workflow.Bundle) (*workflow.Bundle, plan.Fault) {
	called := declared.Spec.Functions()
	if deployed != nil {
		called = append(called, deployed.Spec.Functions()...)
	}
	functions := map[string]plan.Function{}
	for _, name := range called {
		if function := m.functions.Get(service.Beside(declared, name)); function != nil {
			functions[name] = plan.ReadFunction(function, m.stored(function))
		}
	}
	return plan.Choose(declared, deployed, functions)
}

// run deploys the bundle, if there is one, and returns the runtime with its new status.
func (m *manager) run(ctx context.Context, runtime *serverless.WorkflowRuntime, bundle *workflow.Bundle, running plan.Running) (_ *serverless.WorkflowRuntime, err error) {
	running.Pods = m.podsOf(service.KeyOf(runtime))
	running.Processes = m.processes.of(running.Pods)
	if bundle != nil {
		bundle = plan.Guard(bundle, plan.Deployed(running.Deployment), plan.RuntimeStatus(runtime, running).Pods)
		running.Deployment, running.Fault, err = m.deploy(ctx, runtime, bundle, running.Deployment)
		if err != nil {
			return nil, err
		}
	}
	updated := runtime.DeepCopy()
	updated.Status = plan.RuntimeStatus(runtime, running)
	return updated, controller.WriteStatus(ctx, m.service, runtime, updated)
}

func (m *manager) deploy(ctx context.Context, runtime *serverless.WorkflowRuntime, bundle *workflow.Bundle, last *appsv1.Deployment) (*appsv1.Deployment, plan.Fault, error) {
	_, serviceFault, serviceErr := m.services.Keep(ctx, runtime, plan.Service(runtime))
	wanted := m.podOptions.Deployment(runtime, bundle)
	if last != nil {
		wanted.ResourceVersion = last.ResourceVersion // From a cache that is behind, the last good flows would be older ones.
	}
	deployment, fault, err := m.deployments.Keep(ctx, runtime, wanted)
	return deployment, cmp.Or(fault, serviceFault), cmp.Or(err, serviceErr)
}

func (m *manager) report(ctx context.Context, stored *serverless.Workflow, status serverless.WorkflowStatus) error {
	fault, updated := plan.FaultIn(status.Conditions), stored.DeepCopy()
	if !fault.None() {
		m.workflowWork.AddAfter(lookAgain, service.KeyOf(stored))
	}
	updated.Status = status
	err := controller.WriteStatus(ctx, m.service, stored, updated)
	if err == nil && plan.NeedsAttention(fault.Reason) && fault != plan.FaultIn(stored.Status.Conditions) {
		m.service.Events.Event(stored, corev1.EventTypeWarning, fault.Reason, fault.Message)
	}
	return err
}
