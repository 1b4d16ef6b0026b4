// Package manager has a controller for each resource of mysql.oracle.com. Package lifecycle decides what a cluster needs next.
package manager

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/monitoring"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

// Most of a reconcile is waiting for agents, and some of those never answer.
const workers = 32

type manager struct {
	*service.Service
	options *agents.Options
	secrets agents.Secrets
	runner  *backups.Runner

	clusters *service.Cache[*api.Ndb]
	backups  *service.Cache[*api.NdbBackup]
	restores *service.Cache[*api.NdbRestore]
	pods     *service.Cache[*corev1.Pod]
	claims   *service.Cache[*corev1.PersistentVolumeClaim]

	sets       *controller.Owned[appsv1.StatefulSet, *appsv1.StatefulSet]
	services   *controller.Owned[corev1.Service, *corev1.Service]
	configMaps *controller.Owned[corev1.ConfigMap, *corev1.ConfigMap]
	budgets    *controller.Owned[policyv1.PodDisruptionBudget, *policyv1.PodDisruptionBudget]
	policies   *controller.Owned[networkingv1.NetworkPolicy, *networkingv1.NetworkPolicy]

	// These are by the name of a cluster.
	backupsOf  service.Index[*api.NdbBackup]
	restoresOf service.Index[*api.NdbRestore]
	setsOf     service.Index[*appsv1.StatefulSet]
}

// Setup adds the controllers.
func Setup(s *service.Service, options *agents.Options) error {
	s.Use(api.GroupVersion, api.AddToScheme, service.Kinds{api.ClusterKind: "ndbs", api.BackupKind: "ndbbackups", api.RestoreKind: "ndbrestores"}, nil)
	s.Use(appsv1.SchemeGroupVersion, appsv1.AddToScheme, service.Kinds{"StatefulSet": "statefulsets"}, nil)
	s.Use(batchv1.SchemeGroupVersion, batchv1.AddToScheme, service.Kinds{"Job": "jobs"}, nil)
	s.Use(policyv1.SchemeGroupVersion, policyv1.AddToScheme, service.Kinds{"PodDisruptionBudget": "poddisruptionbudgets"}, nil)
	s.Use(networkingv1.SchemeGroupVersion, networkingv1.AddToScheme, service.Kinds{"NetworkPolicy": "networkpolicies"}, nil)
	s.Use(corev1.SchemeGroupVersion, corev1.AddToScheme, service.Kinds{
		"Pod": "pods", "Service": "services", "ConfigMap": "configmaps", "PersistentVolumeClaim": "persistentvolumeclaims",
	}, nil)
	monitoring.Use(s)
	s.Workers = max(s.Workers, workers)

	all, ours := cache.Options{}, cache.Options{DefaultLabelSelector: labels.SelectorFromSet(labels.Set{names.LabelPart: names.PartDatabase})}
	m := &manager{
		Service: s, options: options, secrets: agents.WatchSecrets(s),
		clusters:   service.NewCache[*api.Ndb](s, &api.Ndb{}, all),
		backups:    service.NewCache[*api.NdbBackup](s, &api.NdbBackup{}, all),
		restores:   service.NewCache[*api.NdbRestore](s, &api.NdbRestore{}, all),
		pods:       service.NewCache[*corev1.Pod](s, &corev1.Pod{}, cache.Options{DefaultLabelSelector: ours.DefaultLabelSelector, DefaultTransform: service.Reduce(pods.Slim())}),
		claims:     service.NewCache[*corev1.PersistentVolumeClaim](s, &corev1.PersistentVolumeClaim{}, ours),
		sets:       controller.Own[appsv1.StatefulSet](s, ours),
		services:   controller.Own[corev1.Service](s, ours),
		configMaps: controller.Own[corev1.ConfigMap](s, ours),
		budgets:    controller.Own[policyv1.PodDisruptionBudget](s, ours),
		policies:   controller.Own[networkingv1.NetworkPolicy](s, ours),
	}
	m.backupsOf = m.backups.Index(func(b *api.NdbBackup) []string { return []string{b.Spec.Cluster} })
	m.restoresOf = m.restores.Index(func(r *api.NdbRestore) []string { return []string{r.Spec.Cluster} })
	m.setsOf = m.sets.Index(controller.Owner)
	jobs := service.NewCache[*batchv1.Job](s, &batchv1.Job{}, cache.Options{DefaultLabelSelector: service.WithLabel(labels.Everything(), names.LabelPart)})
	m.runner = backups.NewRunner(s, jobs, backups.KindOf(m.backups, &api.NdbBackupList{}, backupRun), backups.KindOf(m.restores, &api.NdbRestoreList{}, restoreRun))

	control.Add(s, "ndb-clusters", m.clusters, func(n *api.Ndb) *[]metav1.Condition { return &n.Status.Conditions }, m.reconcileCluster,
		controller.Follows(m.pods, byLabel), controller.Follows(m.claims, byLabel),
		controller.Owns(m.sets.Cache), controller.Owns(m.services.Cache), controller.Owns(m.configMaps.Cache), controller.Owns(m.budgets.Cache), controller.Owns(m.policies.Cache),
		controller.Follows(m.secrets.Cache, control.NamesIn[*metav1.PartialObjectMetadata](m.clusters.Index(secretsOf))),
		controller.Follows(m.backups, func(b *api.NdbBackup) []string { return []string{b.Spec.Cluster} }))
	control.Add(s, "ndb-backups", m.backups, func(b *api.NdbBackup) *[]metav1.Condition { return &b.Status.Conditions }, m.reconcileBackup,
		controller.Owns(jobs), controller.Follows(m.clusters, control.NamesIn[*api.Ndb](m.backupsOf)))
	control.Add(s, "ndb-restores", m.restores, func(r *api.NdbRestore) *[]metav1.Condition { return &r.Status.Conditions }, m.reconcileRestore,
		controller.Owns(jobs), controller.Follows(m.clusters, control.NamesIn[*api.Ndb](m.restoresOf)))
	return nil
}

func byLabel[T metav1.Object](object T) []string {
	return []string{object.GetLabels()[api.LabelCluster]}
}

// caller calls the agent in one of a cluster's pods.
type caller func(pod string, call func(pb.AgentServiceClient) error) error

func (m *manager) callerOf(ctx context.Context, n *api.Ndb) (caller, error) {
	secret, err := m.secrets.Read(ctx, service.Beside(n, names.OperatorSecret(n)))
	if err != nil {
		return nil, err
	}
	cluster, err := agents.Open(m.options, secret, m.RESTConfig(), pb.NewAgentServiceClient)
	return func(pod string, call func(pb.AgentServiceClient) error) error {
		return cluster.Call(m.pods.Get(service.Beside(n, pod)), call)
	}, err
}
