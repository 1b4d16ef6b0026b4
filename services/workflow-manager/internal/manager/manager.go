// Package manager runs workflows: it keeps each one's runtime, Deployment and Service, reports on
// them, and deletes code that no function refers to.
package manager

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

type key = types.NamespacedName

// Setup makes a service the workflow manager.
func Setup(s *service.Service, pods *plan.PodOptions) error {
	s.Use(serverless.GroupVersion, serverless.AddToScheme,
		service.Kinds{serverless.FunctionKind: "functions", serverless.WorkflowKind: "workflows", serverless.WorkflowRuntimeKind: "workflowruntimes"}, nil)
	s.Use(appsv1.SchemeGroupVersion, appsv1.AddToScheme, service.Kinds{"Deployment": "deployments"}, nil)
	s.Use(corev1.SchemeGroupVersion, corev1.AddToScheme, service.Kinds{"Pod": "pods", "Service": "services", "ConfigMap": "configmaps"}, nil)
	w, err := watch(s)
	if err != nil {
		return err
	}
	pb.RegisterWorkflowManagerServiceServer(s.GRPC, &server{service: s, world: w})
	s.OnRecheck(func() { w.recheck(metav1.NamespaceAll) })
	s.Lead(func(ctx context.Context) error { return (&term{service: s, world: w, pods: pods}).run(ctx) })
	return nil
}

// term is one term as leader.
type term struct {
	service *service.Service
	world   *world
	pods    *plan.PodOptions

	processes *processes
	unused    unusedCode
}

func (t *term) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	work := func(name string, relay *worklist.Relay, reconcile func(context.Context, key) error) {
		list := relay.Open(t.service, name)
		group.Go(func() error {
			return list.Run(ctx, func(ctx context.Context, subject key, _ []string) error {
				if served, err := t.serves(ctx, subject.Namespace); !served {
					return err
				}
				return reconcile(ctx, subject)
			})
		})
	}
	t.processes = newProcesses(t.world)
	work("workflows", &t.world.workflowWork, t.reconcileWorkflow)
	work("functions", &t.world.functionWork, t.reconcileFunction)
	work("code", &t.world.codeWork, t.reconcileCode)
	group.Go(func() error { t.processes.poll(ctx); return nil })
	group.Go(func() error { t.retryBlocked(ctx); return nil })
	t.world.recheck(metav1.NamespaceAll)
	return group.Wait()
}

// serves reports whether the namespace is this installation's. The matcher claims only those with
// steps, so a free one with functions or workflows is claimed here; the watch then brings its work again.
func (t *term) serves(ctx context.Context, namespace string) (bool, error) {
	holder, inUse := t.world.claim(namespace)
	if holder != "" || !inUse {
		return holder == t.service.Identity(), nil
	}
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: naming.TenancyLease},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new(t.service.Identity())},
	}
	err := client.IgnoreAlreadyExists(t.service.Client.Create(ctx, lease))
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return false, fmt.Errorf("claim namespace %q: %w", namespace, err)
	}
	return false, nil
}
