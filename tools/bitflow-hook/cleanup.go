package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"

	"bitflow.com/bitflow/libs/analysis/lineage"
	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/tools/catalog"
)

const (
	// The chart gives these labels to its own pods, and has the services give them to theirs.
	serviceLabel      = "bitflow.com/service"
	installationLabel = "bitflow.com/installation"

	parallelDeletions = 32
)

var (
	pods    = corev1.SchemeGroupVersion.WithResource("pods")
	leases  = coordinationv1.SchemeGroupVersion.WithResource("leases")
	sources = apiv1.GroupVersion.WithResource("bitflow-sources")
	// A workflow's runtime stays, as it holds the user's replicas and resources.
	ownedByRuntimes = []schema.GroupVersionResource{appsv1.SchemeGroupVersion.WithResource("deployments"), corev1.SchemeGroupVersion.WithResource("services")}
)

type cleaner struct {
	installation
	objects metadata.Interface
	leases  coordination.LeasesGetter
}

// cleanUp removes what the services made. Whatever a user declared stays.
func cleanUp(ctx context.Context, i installation) error {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return fmt.Errorf("find the cluster: %w", err)
	}
	config.QPS = -1 // the API server's priority and fairness knows better
	c := cleaner{installation: i}
	if c.objects, err = metadata.NewForConfig(config); err != nil {
		return err
	}
	if c.leases, err = coordination.NewForConfig(config); err != nil {
		return err
	}

	// A service that still ran would put back what is deleted.
	if err := persist(ctx, "wait for the services to exit", c.checkServicesExited); err != nil {
		return err
	}
	if err := persist(ctx, "clear the namespaces that were served", c.clearServed); err != nil {
		return err
	}
	return persist(ctx, "clear the installation's namespace", c.clearOwn)
}

func (c cleaner) checkServicesExited(ctx context.Context) error {
	var ours []string
	for _, service := range services {
		ours = append(ours, c.nameOf(service))
	}
	running, err := c.objects.Resource(pods).Namespace(c.namespace).List(ctx, metav1.ListOptions{
		LabelSelector: fmt.Sprintf("%s in (%s)", serviceLabel, strings.Join(ours, ",")),
		FieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
	})
	if err != nil {
		return err
	}
	if len(running.Items) > 0 {
		return fmt.Errorf("%d pods are left, such as %s", len(running.Items), running.Items[0].Name)
	}
	return nil
}

// clearServed goes by the namespaces' Leases. Where another installation holds one, the outputs are that one's,
// though nothing on them says so.
func (c cleaner) clearServed(ctx context.Context) error {
	failures := []error{c.forHeld(ctx, naming.InstallationLease, c.clearNamespace)}
	// A database stays as it is, for the next installation to take on.
	for _, database := range catalog.All.Databases().Switches() {
		failures = append(failures, c.forHeld(ctx, "bitflow-"+database, c.release))
	}
	return errors.Join(failures...)
}

func (c cleaner) forHeld(ctx context.Context, name string, do func(context.Context, *coordinationv1.Lease) error) error {
	held, err := c.leases.Leases(c.served).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil {
		return err
	}
	var failures []error
	for _, lease := range held.Items {
		if holder := lease.Spec.HolderIdentity; holder != nil && *holder == c.namespace+"/"+c.name {
			failures = append(failures, do(ctx, &lease))
		}
	}
	return errors.Join(failures...)
}

func (c cleaner) release(ctx context.Context, lease *coordinationv1.Lease) error {
	return c.delete(ctx, leases, lease.Namespace, lease.Name, &metav1.Preconditions{ResourceVersion: &lease.ResourceVersion})
}

func (c cleaner) clearNamespace(ctx context.Context, lease *coordinationv1.Lease) error {
	isPod := func(object metav1.ObjectMeta) bool { return lineage.Managed(&object) }
	if err := c.deleteAll(ctx, pods, lease.Namespace, installationLabel+"="+c.name+","+apiv1.LabelStep, isPod); err != nil {
		return err
	}
	isOutput := func(object metav1.ObjectMeta) bool { return lineage.IsOutput(&apiv1.BitflowSource{ObjectMeta: object}) }
	if err := c.deleteAll(ctx, sources, lease.Namespace, apiv1.LabelPod, isOutput); err != nil {
		return err
	}
	servesWorkflow := func(object metav1.ObjectMeta) bool {
		owner := metav1.GetControllerOf(&object)
		return owner != nil && owner.APIVersion == serverless.GroupVersion.String() && owner.Kind == serverless.WorkflowRuntimeKind
	}
	for _, kind := range ownedByRuntimes {
		if err := c.deleteAll(ctx, kind, lease.Namespace, names.LabelWorkflow, servesWorkflow); err != nil {
			return err
		}
	}
	// Last, so that another attempt finds the namespace again, and no successor starts in it before.
	return c.release(ctx, lease)
}

func (c cleaner) deleteAll(ctx context.Context, kind schema.GroupVersionResource, namespace, selector string, ours func(metav1.ObjectMeta) bool) error {
	deleted := 0
	for options := (metav1.ListOptions{LabelSelector: selector, Limit: 500}); ; {
		page, err := c.objects.Resource(kind).Namespace(namespace).List(ctx, options)
		if apierrors.IsNotFound(err) {
			return nil // the CRD is gone, and its objects with it
		} else if err != nil {
			return err
		}
		var deletions errgroup.Group
		deletions.SetLimit(parallelDeletions)
		for _, object := range page.Items {
			if ours(object.ObjectMeta) {
				deleted++
				deletions.Go(func() error {
					return c.delete(ctx, kind, namespace, object.Name, metav1.NewUIDPreconditions(string(object.UID)))
				})
			}
		}
		if err := deletions.Wait(); err != nil {
			return err
		}
		options.Continue = page.Continue
		if page.Continue == "" {
			log.Printf("deleted %d %s in %s", deleted, kind.Resource, namespace)
			return nil
		}
	}
}

// clearOwn deletes what Helm does not know of: the leaders' Leases, and the pod that `helm test` leaves.
func (c cleaner) clearOwn(ctx context.Context) error {
	failures := []error{c.delete(ctx, pods, c.namespace, c.nameOf("test"), nil)}
	for _, service := range services {
		failures = append(failures, c.delete(ctx, leases, c.namespace, c.nameOf(service), nil))
	}
	return errors.Join(failures...)
}

func (c cleaner) delete(ctx context.Context, kind schema.GroupVersionResource, namespace, name string, only *metav1.Preconditions) error {
	err := c.objects.Resource(kind).Namespace(namespace).Delete(ctx, name, metav1.DeleteOptions{Preconditions: only})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
