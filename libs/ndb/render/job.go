package render

import (
	"cmp"
	"fmt"
	"net"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/operator/naming"
)

// Job carries out an order, on the volume of a data node's pod if one is named. The cluster is nil for a purge after it has gone.
func Job(owner metav1.Object, n *api.Ndb, storage *database.Storage, order node.Job, pod, agentImage string) (*batchv1.Job, error) {
	if n == nil {
		n = &api.Ndb{}
	}
	data := names.Data(n)
	spec := pods.Beside(data.PodTemplateSpec, data.Tolerations, user)
	spec.ImagePullSecrets = append(spec.ImagePullSecrets, n.Spec.ImagePullSecrets...)
	spec.Containers = []corev1.Container{container(n, order.Action, "job")}
	// A namespace with a quota takes no pod without them.
	spec.Containers[0].Resources = corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("2Gi")},
	}
	if order.Action == node.JobPurge {
		spec.Containers[0].Image = agentImage // It needs nothing of MySQL's.
	}
	order.Bucket = bucketOf(storage)
	job, err := backups.Job{
		Owner: owner, Labels: names.Labels(naming.LabelValue(n.Name), order.Action), Spec: spec, AgentImage: agentImage, Storage: storage,
		Action: order.Action, Order: order, Pod: pod, Claim: data.ClaimOf(pod), Path: node.VolumeDir,
	}.Object()
	if order.Action == node.JobRestore {
		job.Spec.BackoffLimit = new(int32(0)) // Its steps cannot be repeated.
	}
	return job, err
}

func bucketOf(storage *database.Storage) node.Bucket {
	bucket := node.Bucket{
		Endpoint: cmp.Or(storage.Host, "s3.amazonaws.com"), Insecure: !ptr.Deref(storage.Secure, true),
		Region: storage.Region, Name: storage.BucketName, Prefix: storage.Prefix,
	}
	if storage.Port != 0 {
		bucket.Endpoint = net.JoinHostPort(bucket.Endpoint, fmt.Sprint(storage.Port))
	}
	if storage.StorageSecretRef != nil {
		bucket.CredentialsFile = backups.CredentialsFile
	}
	return bucket
}
