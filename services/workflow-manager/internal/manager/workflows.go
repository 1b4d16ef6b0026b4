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

func (m *manager) reconcileWorkflow(ctx context.Context, name key) error {
	declared := m.workflows.Get(name)
	if declared == nil || declared.DeletionTimestamp != nil {
		return nil // Kubernetes deletes what it owns
	}
	runtime, fault, err := m.runtimes.Keep(ctx, declared, plan.Runtime(declared))
	if err != nil {
		return service.UnlessBehind(err)
	}
	bundle, shortcoming := m.choose(declared, runtime)
	if runtime != nil {
		runtime, err = m.run(ctx, runtime, bundle, shortcoming)
		if err != nil {
			return service.UnlessBehind(err)
		}
	}
	return service.UnlessBehind(m.report(ctx, declared, plan.WorkflowStatus(declared, cmp.Or(shortcoming, fault), runtime)))
}

func (m *manager) choose(declared *serverless.Workflow, runtime *serverless.WorkflowRuntime) (*workflow.Bundle, plan.Fault) {
	called := declared.Spec.Functions()
	var deployed *workflow.Bundle
	if d := m.deployments.Get(service.Beside(declared, names.Workflow(declared.Name))); runtime != nil && d != nil && metav1.IsControlledBy(d, runtime) {
		deployed = plan.Deployed(d)
	}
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
func (m *manager) run(ctx context.Context, runtime *serverless.WorkflowRuntime, bundle *workflow.Bundle, shortcoming plan.Fault) (_ *serverless.WorkflowRuntime, err error) {
	pods := m.podsOf(service.KeyOf(runtime))
	running := plan.Running{Fault: shortcoming, Pods: pods, Processes: m.processes.of(pods)}
	if bundle != nil {
		running.Deployment, running.Fault, err = m.deploy(ctx, runtime, bundle)
		if err != nil {
			return nil, err
		}
	}
	updated := runtime.DeepCopy()
	updated.Status = plan.RuntimeStatus(runtime, running)
	return updated, controller.WriteStatus(ctx, m.service, runtime, updated)
}

func (m *manager) deploy(ctx context.Context, runtime *serverless.WorkflowRuntime, bundle *workflow.Bundle) (*appsv1.Deployment, plan.Fault, error) {
	_, serviceFault, serviceErr := m.services.Keep(ctx, runtime, plan.Service(runtime))
	deployment, fault, err := m.deployments.Keep(ctx, runtime, m.podOptions.Deployment(runtime, bundle))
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
