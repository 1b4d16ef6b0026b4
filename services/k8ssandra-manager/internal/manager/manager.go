// Package manager has a controller for each resource of k8ssandra.io. Package plan says what they should make.
package manager

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/access"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/monitoring"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
)

const workers = 16

type manager struct {
	*service.Service
	options *agents.Options
	secrets agents.Secrets
	runner  *backups.Runner

	clusters    *service.Cache[*api.K8ssandraCluster]
	backups     *service.Cache[*api.CassandraBackup]
	restores    *service.Cache[*api.CassandraRestore]
	datacenters *controller.Owned[cassandra.CassandraDatacenter, *cassandra.CassandraDatacenter]
	reapers     *controller.Owned[api.Reaper, *api.Reaper]
	stargates   *controller.Owned[api.Stargate, *api.Stargate]
	deployments *controller.Owned[appsv1.Deployment, *appsv1.Deployment]
	services    *controller.Owned[corev1.Service, *corev1.Service]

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
	monitoring.Use(s)
	s.Workers = max(s.Workers, workers)

	ours, err := labels.Parse(fmt.Sprintf("%s, %[1]s != %s", names.LabelPart, names.PartDatabase))
	if err != nil {
		return err
	}
	all, labelled := cache.Options{}, cache.Options{DefaultLabelSelector: ours}
	m := &manager{
		Service: s, options: options, secrets: agents.WatchSecrets(s),
		clusters:    service.NewCache[*api.K8ssandraCluster](s, &api.K8ssandraCluster{}, all),
		backups:     service.NewCache[*api.CassandraBackup](s, &api.CassandraBackup{}, all),
		restores:    service.NewCache[*api.CassandraRestore](s, &api.CassandraRestore{}, all),
		datacenters: controller.Own[cassandra.CassandraDatacenter](s, all),
		reapers:     controller.Own[api.Reaper](s, all),
		stargates:   controller.Own[api.Stargate](s, all),
		deployments: controller.Own[appsv1.Deployment](s, labelled),
		services:    controller.Own[corev1.Service](s, labelled),
	}
	m.backupsOf = m.backups.Index(func(b *api.CassandraBackup) []string { return []string{b.Spec.CassandraDatacenter} })
	m.restoresOf = m.restores.Index(func(r *api.CassandraRestore) []string { return []string{r.Spec.CassandraDatacenter.Name} })
	m.runner = backups.NewRunner(s, service.NewCache[*batchv1.Job](s, &batchv1.Job{}, labelled),
		backups.KindOf(m.backups, &api.CassandraBackupList{}, backupRun), backups.KindOf(m.restores, &api.CassandraRestoreList{}, restoreRun))
	m.watchClusters()
	m.watchReapers()
	m.watchStargates()
	m.watchBackupsAndRestores()
	return nil
}

// readyDatacenter is a fault unless the datacenter is Ready.
func readyDatacenter(dc *cassandra.CassandraDatacenter) error {
	if fault := control.NotReady(dc, dc.Status.Conditions); !fault.None() {
		return control.Waiting("waiting for CassandraDatacenter %s: %s", dc.Name, fault.Message)
	}
	return nil
}

// nodes is the way to a datacenter's pods, as they are now.
type nodes struct {
	*access.Cluster
	pods map[string]*corev1.Pod
}

func (m *manager) nodesOf(ctx context.Context, dc *cassandra.CassandraDatacenter) (n nodes, _ error) {
	secret, err := m.secrets.Read(ctx, service.Beside(dc, names.ClusterOf(dc).OperatorSecret()))
	if err != nil {
		return n, err
	}
	n.Cluster, err = access.Open(m.options, secret, m.RESTConfig())
	if err != nil {
		return n, err
	}
	var pods corev1.PodList
	err = m.Client.List(ctx, &pods, client.InNamespace(dc.Namespace), client.MatchingLabels(names.Of(dc).Selector()))
	n.pods = map[string]*corev1.Pod{}
	for i, pod := range pods.Items {
		n.pods[pod.Name] = &pods.Items[i]
	}
	return n, err
}
