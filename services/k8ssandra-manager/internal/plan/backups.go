package plan

import (
	"cmp"
	"fmt"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/database/pods"
)

const (
	// PartScheduled is the value of names.LabelPart on the backups that a schedule makes, and that retention may delete.
	PartScheduled = "scheduled-backup"

	medusaImage = "k8ssandra/medusa:0.31.0"
)

// StoredName returns a backup's name in the bucket.
func StoredName(backup *api.CassandraBackup) string { return cmp.Or(backup.Spec.Name, backup.Name) }

// Scheduled returns a backup of a datacenter whose name ends with that.
func Scheduled(dc *cassandra.CassandraDatacenter, suffix string) *api.CassandraBackup {
	return &api.CassandraBackup{
		ObjectMeta: metav1.ObjectMeta{Namespace: dc.Namespace, Name: names.Of(dc).With(suffix), Labels: labelsOf(names.ClusterOf(dc), PartScheduled)},
		Spec:       api.BackupSpec{CassandraDatacenter: dc.Name},
	}
}

func storageSettings(storage *database.Storage) map[string]string {
	settings := map[string]string{
		"storage_provider": storage.StorageProvider, "bucket_name": storage.BucketName, "prefix": storage.Prefix,
		"region": cmp.Or(storage.Region, "default"), "secure": strconv.FormatBool(ptr.Deref(storage.Secure, true)),
	}
	if storage.Host != "" {
		settings["host"] = storage.Host
	}
	if storage.Port != 0 {
		settings["port"] = fmt.Sprint(storage.Port)
	}
	if storage.StorageSecretRef != nil {
		settings["key_file"] = backups.CredentialsFile
	}
	return settings
}

// MedusaJob carries out an order, on the volume of the pod that it names, if any.
func MedusaJob(owner metav1.Object, dc *cassandra.CassandraDatacenter, medusa *api.Medusa, order node.Job, agentImage string) (*batchv1.Job, error) {
	spec := render.Beside(dc, 0)
	spec.Containers = []corev1.Container{{
		Name: "medusa", Image: cmp.Or(medusa.Image, medusaImage), Command: []string{node.Agent, "medusa"}, Resources: medusa.Resources,
		// The image's Python packages are in the home of its own user, whoever runs it.
		Env: []corev1.EnvVar{{Name: "HOME", Value: "/home/cassandra"}}, SecurityContext: pods.Confined(),
	}}
	spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem = nil // It starts through Poetry, which keeps a cache there.
	if order.Action == node.JobUpload {
		order.Host, order.ClientTLS = order.Pod+"."+names.Of(dc).AllPodsService(), dc.Spec.TLS.Clients
		pods.AddSecret(&spec, "login", node.LoginDir, names.ClusterOf(dc).OperatorSecret(), agent.KeyUsername, agent.KeyPassword)
	}
	if order.ClientTLS {
		pods.AddSecret(&spec, "tls", agent.TLSDir, render.TLSSecret(dc), agent.KeyAuthority)
	}
	order.Storage = storageSettings(medusa.StorageProperties)
	return backups.Job{
		Owner: owner, Labels: Selector(owner, order.Action), Spec: spec, AgentImage: agentImage, Storage: medusa.StorageProperties,
		Action: order.Action, Order: order, Pod: order.Pod, Claim: names.Claim(order.Pod), Path: node.DataDir,
	}.Object()
}
