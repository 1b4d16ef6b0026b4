// Package datacenters carries out what package lifecycle decides. It reconciles a cluster at a time, with all its datacenters.
package datacenters

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/lifecycle"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
)

const (
	// Most of a reconcile is waiting for agents, and some of those never answer.
	workers = 32

	// No watch tells what Cassandra does, so it is asked: at once after an action, and seldom when all is well.
	afterAction   = 200 * time.Millisecond
	whileWaiting  = time.Second
	whenStalled   = 10 * time.Second
	whenAtRest    = time.Minute
	afterFailures = 2 * time.Second
)

type manager struct {
	*service.Service
	options *agents.Options
	work    *controller.Controller

	datacentersOf service.Index[*api.CassandraDatacenter]
	podsOf        service.Index[*corev1.Pod]
	claimsOf      service.Index[*corev1.PersistentVolumeClaim]
	sets          *controller.Owned[appsv1.StatefulSet, *appsv1.StatefulSet]
	services      *controller.Owned[corev1.Service, *corev1.Service]
	budgets       *controller.Owned[policyv1.PodDisruptionBudget, *policyv1.PodDisruptionBudget]
	secrets       agents.Secrets
}

// Setup adds the controller.
func Setup(s *service.Service, options *agents.Options) error {
	s.Use(api.GroupVersion, api.AddToScheme, service.Kinds{api.DatacenterKind: "cassandradatacenters"}, nil)
	s.Use(appsv1.SchemeGroupVersion, appsv1.AddToScheme, service.Kinds{"StatefulSet": "statefulsets"}, nil)
	s.Use(policyv1.SchemeGroupVersion, policyv1.AddToScheme, service.Kinds{"PodDisruptionBudget": "poddisruptionbudgets"}, nil)
	s.Use(corev1.SchemeGroupVersion, corev1.AddToScheme, service.Kinds{"Pod": "pods", "Service": "services", "PersistentVolumeClaim": "persistentvolumeclaims"}, nil)
	s.Workers = max(s.Workers, workers)

	ours := cache.Options{DefaultLabelSelector: labels.SelectorFromSet(labels.Set{names.LabelPart: names.PartDatabase})}
	datacenters := service.NewCache[*api.CassandraDatacenter](s, &api.CassandraDatacenter{}, cache.Options{})
	nodes := service.NewCache[*corev1.Pod](s, &corev1.Pod{}, cache.Options{DefaultLabelSelector: ours.DefaultLabelSelector, DefaultTransform: service.Reduce(pods.Slim(names.AnnotationRestore))})
	claims := service.NewCache[*corev1.PersistentVolumeClaim](s, &corev1.PersistentVolumeClaim{}, ours)
	m := &manager{
		Service: s, options: options, secrets: agents.WatchSecrets(s),
		datacentersOf: datacenters.Index(clusterOf), podsOf: nodes.Index(byLabel), claimsOf: claims.Index(byLabel),
		sets:     controller.Own[appsv1.StatefulSet](s, ours),
		services: controller.Own[corev1.Service](s, ours),
		budgets:  controller.Own[policyv1.PodDisruptionBudget](s, ours),
	}
	usersOf := datacenters.Index(secretsOf)
	m.work = controller.New(s, "clusters", m.reconcile,
		controller.ForGroups(datacenters, clusterOf),
		controller.Follows(nodes, byLabel), controller.Follows(claims, byLabel),
		controller.Follows(m.sets.Cache, byLabel), controller.Follows(m.services.Cache, byLabel), controller.Follows(m.budgets.Cache, byLabel),
		controller.Follows(m.secrets.Cache, func(secret *metav1.PartialObjectMetadata) (clusters []string) {
			for _, dc := range usersOf(service.KeyOf(secret)) {
				clusters = append(clusters, clusterOf(dc)...)
			}
			return clusters
		}))
	return nil
}

func clusterOf(dc *api.CassandraDatacenter) []string { return []string{string(names.ClusterOf(dc))} }

func byLabel[T metav1.Object](object T) []string {
	return []string{object.GetLabels()[api.LabelCluster]}
}

func (m *manager) reconcile(ctx context.Context, key controller.Key) error {
	declared, err := m.declared(ctx, key)
	if err != nil || len(declared) == 0 {
		return service.UnlessBehind(err) // Kubernetes deletes what a datacenter owns.
	}
	c, err := m.observe(ctx, key, declared)
	if err != nil {
		return m.reportAll(ctx, key, declared, err)
	}
	c.Remember()
	steps := lifecycle.Next(&c.Cluster)

	var failures []error
	for i, dc := range c.datacenters {
		fault, err := conditions.FaultOf(m.keepObjects(ctx, c, dc))
		dc.fault = cmp.Or(dc.fault, fault)
		if err != nil {
			// The step may rest on what was not written, such as the template that a deleted pod comes back with.
			failures = append(failures, service.UnlessBehind(err))
			m.work.AddAfter(whileWaiting, key)
			continue
		}
		failure := m.act(ctx, c, dc, steps[i])
		status := statusOf(dc, steps[i], failure, time.Now())
		failures = append(failures, service.UnlessBehind(m.writeStatus(ctx, dc.object, status)))
		m.work.AddAfter(nextLook(steps[i], status, failure), key)
	}
	return errors.Join(failures...)
}

// declared returns a cluster's datacenters, the oldest first. It refuses those that would share objects with an older one.
func (m *manager) declared(ctx context.Context, key controller.Key) (accepted []*api.CassandraDatacenter, err error) {
	all := slices.DeleteFunc(m.datacentersOf(key), func(dc *api.CassandraDatacenter) bool { return dc.DeletionTimestamp != nil })
	slices.SortStableFunc(all, func(a, b *api.CassandraDatacenter) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, dc := range all {
		if fault := clash(dc, accepted); fault.None() {
			accepted = append(accepted, dc)
		} else {
			err = errors.Join(err, m.reportAll(ctx, key, []*api.CassandraDatacenter{dc}, fault.Err()))
		}
	}
	return accepted, err
}

func clash(dc *api.CassandraDatacenter, older []*api.CassandraDatacenter) conditions.Fault {
	for _, other := range older {
		if other.Spec.ClusterName != dc.Spec.ClusterName || names.Of(other).Service() == names.Of(dc).Service() {
			return conditions.Faultf(conditions.ReasonNameTaken, "its objects would have the same names as those of datacenter %s: choose another name", other.Name)
		}
	}
	return conditions.Fault{}
}

func nextLook(step lifecycle.Step, status api.DatacenterStatus, failure error) time.Duration {
	switch {
	case status.Waiting == nil:
		return whenAtRest
	case failure != nil:
		return afterFailures
	case step.Action != lifecycle.None:
		return afterAction
	case time.Now().After(status.Waiting.Deadline.Time):
		return whenStalled
	}
	return whileWaiting
}
