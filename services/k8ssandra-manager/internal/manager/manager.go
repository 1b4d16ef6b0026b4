// Package manager has a controller for each resource of k8ssandra.io. Package plan says what they should make.
package manager

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/agents"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

const (
	workers = 16
	// afterFault is when to look again at a fault whose end no watch tells, and resync when to look at what is not watched.
	afterFault = 5 * time.Second
	resync     = 5 * time.Minute
	// callTimeout is for one errand to a cluster's agents, or to Reaper.
	callTimeout = time.Minute

	reasonWaiting = "Waiting"
	reasonInvalid = "Invalid"
	reasonFailed  = "Failed"
)

type manager struct {
	*service.Service
	options *agents.Options
	secrets agents.Secrets

	clusters    *service.Cache[*api.K8ssandraCluster]
	backups     *service.Cache[*api.CassandraBackup]
	restores    *service.Cache[*api.CassandraRestore]
	jobs        *service.Cache[*batchv1.Job]
	datacenters *controller.Owned[cassandra.CassandraDatacenter, *cassandra.CassandraDatacenter]
	reapers     *controller.Owned[api.Reaper, *api.Reaper]
	stargates   *controller.Owned[api.Stargate, *api.Stargate]
	deployments *controller.Owned[appsv1.Deployment, *appsv1.Deployment]
	services    *controller.Owned[corev1.Service, *corev1.Service]
	unwatched   *controller.Owned[unstructured.Unstructured, *unstructured.Unstructured]

	// These are by the name of a datacenter.
	backupsOf  service.Index[*api.CassandraBackup]
	restoresOf service.Index[*api.CassandraRestore]
}

// Setup adds the controllers.
func Setup(s *service.Service, options *agents.Options) error {
	s.Use(api.GroupVersion, api.AddToScheme, service.Kinds{
		api.ClusterKind: "k8ssandraclusters", api.ReaperKind: "reapers", api.StargateKind: "stargates",
		api.BackupKind: "cassandrabackups", api.RestoreKind: "cassandrarestores",
	}, nil)
	s.Use(cassandra.GroupVersion, cassandra.AddToScheme, service.Kinds{cassandra.DatacenterKind: "cassandradatacenters"}, nil)
	s.Use(appsv1.SchemeGroupVersion, appsv1.AddToScheme, service.Kinds{"Deployment": "deployments"}, nil)
	s.Use(batchv1.SchemeGroupVersion, batchv1.AddToScheme, service.Kinds{"Job": "jobs"}, nil)
	s.Use(corev1.SchemeGroupVersion, corev1.AddToScheme, service.Kinds{
		"Pod": "pods", "Service": "services", "ConfigMap": "configmaps", "PersistentVolumeClaim": "persistentvolumeclaims",
	}, nil)
	s.Use(plan.PrometheusOperator, func(*runtime.Scheme) error { return nil }, service.Kinds{"ServiceMonitor": "servicemonitors", "PrometheusRule": "prometheusrules"}, nil)
	s.Workers = max(s.Workers, workers)

	ours, err := labels.Parse(fmt.Sprintf("%s, %[1]s != %s", names.LabelPart, names.PartDatabase))
	if err != nil {
		return err
	}
	all, labelled := cache.Options{}, cache.Options{DefaultLabelSelector: ours}
	m := &manager{
		Service: s, options: options, secrets: agents.WatchSecrets(s), unwatched: controller.Unwatched(s),
		clusters:    service.NewCache[*api.K8ssandraCluster](s, &api.K8ssandraCluster{}, all),
		backups:     service.NewCache[*api.CassandraBackup](s, &api.CassandraBackup{}, all),
		restores:    service.NewCache[*api.CassandraRestore](s, &api.CassandraRestore{}, all),
		jobs:        service.NewCache[*batchv1.Job](s, &batchv1.Job{}, labelled),
		datacenters: controller.Own[cassandra.CassandraDatacenter](s, all),
		reapers:     controller.Own[api.Reaper](s, all),
		stargates:   controller.Own[api.Stargate](s, all),
		deployments: controller.Own[appsv1.Deployment](s, labelled),
		services:    controller.Own[corev1.Service](s, labelled),
	}
	m.backupsOf = m.backups.Index(func(b *api.CassandraBackup) []string { return []string{b.Spec.CassandraDatacenter} })
	m.restoresOf = m.restores.Index(func(r *api.CassandraRestore) []string { return []string{r.Spec.CassandraDatacenter.Name} })
	m.watchClusters()
	m.watchReapers()
	m.watchStargates()
	m.watchBackupsAndRestores()
	return nil
}

// reconciler brings a copy of a resource up to date, with its status, and says when to look again, if at all.
type reconciler[T client.Object] func(ctx context.Context, updated T) (again time.Duration, _ error)

// control adds the controller of one kind. A fault that the reconciler returns goes into the condition Ready.
func control[T interface {
	client.Object
	comparable
}](m *manager, name string, declared *service.Cache[T], conditionsOf func(T) *[]metav1.Condition, reconcile reconciler[T], triggers ...controller.Trigger) {
	var work *controller.Controller
	work = controller.New(m.Service, name, func(ctx context.Context, key controller.Key) error {
		var none T
		stored := declared.Get(key)
		if stored == none || stored.GetDeletionTimestamp() != nil {
			return nil // Kubernetes deletes what it owns.
		}
		updated := stored.DeepCopyObject().(T)
		again, err := reconcile(ctx, updated)
		fault, err := conditions.FaultOf(err)
		if err != nil {
			work.AddAfter(afterFault, key)
			return service.UnlessBehind(err)
		}
		if again > 0 {
			work.AddAfter(again, key)
		}
		conditions.Set(conditionsOf(updated), api.ConditionReady, stored.GetGeneration(), fault, "Ready", "")
		return service.UnlessBehind(controller.WriteStatus(ctx, m.Service, stored, updated))
	}, append(triggers, controller.For(declared))...)
}

func waiting(format string, args ...any) error {
	return conditions.Faultf(reasonWaiting, format, args...).Err()
}

// notReady returns why an object is not Ready with its current spec, if it is not.
func notReady(object metav1.Object, status []metav1.Condition) conditions.Fault {
	for _, condition := range status {
		if condition.Type == api.ConditionReady && condition.ObservedGeneration != object.GetGeneration() {
			return conditions.Faultf(reasonWaiting, "its manager has yet to see the change")
		}
	}
	return conditions.FaultIn(status, api.ConditionReady)
}

// readyDatacenter is a fault unless the datacenter is Ready.
func readyDatacenter(dc *cassandra.CassandraDatacenter) error {
	if fault := notReady(dc, dc.Status.Conditions); !fault.None() {
		return waiting("waiting for CassandraDatacenter %s: %s", dc.Name, fault.Message)
	}
	return nil
}

// nodes is the way to a datacenter's pods, as they are now.
type nodes struct {
	*agents.Cluster
	pods map[string]*corev1.Pod
}

func (m *manager) nodesOf(ctx context.Context, dc *cassandra.CassandraDatacenter) (n nodes, _ error) {
	secret, err := m.secrets.Read(ctx, service.Beside(dc, names.ClusterOf(dc).OperatorSecret()))
	if err != nil {
		return n, err
	}
	if n.Cluster, err = m.options.Open(secret, m.RESTConfig()); err != nil {
		return n, agents.BadSecret(err)
	}
	var pods corev1.PodList
	err = m.Client.List(ctx, &pods, client.InNamespace(dc.Namespace), client.MatchingLabels(names.Of(dc).Selector()))
	n.pods = map[string]*corev1.Pod{}
	for i, pod := range pods.Items {
		n.pods[pod.Name] = &pods.Items[i]
	}
	return n, err
}

// keepOptional reports whether the cluster knows the object's kind.
func (m *manager) keepOptional(ctx context.Context, owner client.Object, object plan.Optional) (known bool, _ error) {
	stored := &unstructured.UnstructuredList{}
	stored.SetGroupVersionKind(object.GroupVersionKind())
	err := m.Client.List(ctx, stored, client.InNamespace(object.GetNamespace()), client.MatchingFields{"metadata.name": object.GetName()})
	switch {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return true, err
	case object.Wanted:
		return true, m.unwatched.Ensure(ctx, owner, object.Unstructured)
	case len(stored.Items) > 0 && metav1.IsControlledBy(&stored.Items[0], owner):
		return true, m.remove(ctx, &stored.Items[0])
	}
	return true, nil
}

// remove deletes that very object, and what it owns.
func (m *manager) remove(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	uid := object.GetUID()
	return service.UnlessBehind(m.Client.Delete(ctx, object, client.Preconditions{UID: &uid}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// namesIn leads from an object to those that an index has under its name.
func namesIn[From, To metav1.Object](index service.Index[To]) func(From) []string {
	return func(from From) (found []string) {
		for _, to := range index(service.KeyOf(from)) {
			found = append(found, to.GetName())
		}
		return found
	}
}
