// Package manager runs workflows: it keeps each one's runtime, Deployment and Service, reports on
// them, and deletes code that no function refers to.
package manager

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

type key = controller.Key

type manager struct {
	*caches
	service    *service.Service
	podOptions *plan.PodOptions

	workflowWork, codeWork *controller.Controller
	processes              *processes
	unused                 unusedCode
}

// Setup makes a service the workflow manager.
func Setup(s *service.Service, pods *plan.PodOptions) error {
	s.Use(serverless.GroupVersion, serverless.AddToScheme,
		service.Kinds{serverless.FunctionKind: "functions", serverless.WorkflowKind: "workflows", serverless.WorkflowRuntimeKind: "workflowruntimes"}, nil)
	s.Use(appsv1.SchemeGroupVersion, appsv1.AddToScheme, service.Kinds{"Deployment": "deployments"}, nil)
	s.Use(corev1.SchemeGroupVersion, corev1.AddToScheme, service.Kinds{"Pod": "pods", "Service": "services", "ConfigMap": "configmaps"}, nil)

	m := &manager{caches: watch(s), service: s, podOptions: pods}
	m.workflowWork = controller.New(s, "workflows", m.reconcileWorkflow,
		controller.For(m.workflows), controller.Follows(m.runtimes.Cache, controller.Name),
		controller.Owns(m.deployments.Cache), controller.Owns(m.services.Cache), controller.Follows(m.pods, workflowOf),
		controller.Follows(m.functions, m.workflowsCalling), controller.Follows(m.code, m.workflowsRunning))
	controller.New(s, "functions", m.reconcileFunction, controller.For(m.functions), controller.Follows(m.code, m.functionsWith),
		controller.Follows(m.runtimes.Cache, reportedFunctions))
	m.codeWork = controller.New(s, "code", m.reconcileCode, controller.For(m.code), controller.Follows(m.functions, codeName))

	m.processes = newProcesses(m.caches, m.workflowWork)
	s.Lead(func(ctx context.Context) error {
		defer m.unused.Clear() // Another leader's time is no proof that code has been unused.
		m.processes.poll(ctx)
		return nil
	})
	pb.RegisterWorkflowManagerServiceServer(s.GRPC, &server{caches: m.caches, service: s})
	return nil
}
