package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/libs/operator/naming"
)

const (
	// PartScheduled is the value of names.LabelPart on the backups that a schedule makes, and that retention may delete.
	PartScheduled = "scheduled-backup"

	medusaImage = "k8ssandra/medusa:0.31.0"
	day         = 24 * time.Hour
)

// Deadline returns when a backup or a restore fails, unless it has ended.
func Deadline(object metav1.Object, timeoutSeconds int32) time.Time {
	return object.GetCreationTimestamp().Add(cmp.Or(time.Duration(timeoutSeconds)*time.Second, day))
}

// Ended reports whether a backup or a restore has.
func Ended(phase api.Phase) bool { return phase == api.PhaseSucceeded || phase == api.PhaseFailed }

// StoredName returns a backup's name in the bucket.
func StoredName(backup *api.CassandraBackup) string { return cmp.Or(backup.Spec.Name, backup.Name) }

// Due returns the latest time of a schedule that has passed since last, or the zero time, and the time after that.
// Backups that were missed while no manager ran are made up for by one.
func Due(schedule string, last, now time.Time) (due, next time.Time, _ error) {
	// The parser panics on a time zone with nothing after it, so none is taken from the user.
	times, err := cron.ParseStandard("CRON_TZ=UTC " + schedule)
	if err != nil {
		return due, next, fmt.Errorf("spec.medusa.schedule: %w", err)
	}
	if _, counted := times.(cron.ConstantDelaySchedule); counted {
		return due, next, errors.New("spec.medusa.schedule: @every is not supported: give times of the day")
	}
	for next = times.Next(last); !next.IsZero() && !next.After(now); next = times.Next(next) {
		due = next
	}
	if next.IsZero() {
		return due, next, fmt.Errorf("spec.medusa.schedule: %q never comes", schedule)
	}
	return due, next, nil
}

// Scheduled returns the backup of a datacenter that is due at a time. It has no owner, as it is needed most when its cluster is gone.
func Scheduled(dc *cassandra.CassandraDatacenter, due time.Time) *api.CassandraBackup {
	return &api.CassandraBackup{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: dc.Namespace, Name: names.Of(dc).With(due.UTC().Format("20060102-150405")), Labels: labelsOf(names.ClusterOf(dc), PartScheduled),
		},
		Spec: api.BackupSpec{CassandraDatacenter: dc.Name},
	}
}

// Expired returns those of one datacenter's scheduled backups that are not to be kept. Failed ones count for
// nothing, so that a run of them cannot push out the good ones, and the newest good one always stays.
func Expired(backups []*api.CassandraBackup, storage *api.Storage, now time.Time) (expired []*api.CassandraBackup) {
	const keptFailures = 3
	good, failed := 0, 0
	for _, backup := range slices.SortedFunc(slices.Values(backups), func(a, b *api.CassandraBackup) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	}) {
		tooMany := storage.MaxBackupCount > 0 && good >= int(storage.MaxBackupCount)
		tooOld := storage.MaxBackupAge > 0 && now.Sub(backup.CreationTimestamp.Time) > time.Duration(storage.MaxBackupAge)*day
		switch phase := backup.Status.Phase; {
		case backup.Spec.Purge || !Ended(phase):
		case phase == api.PhaseFailed && good == 0 && failed < keptFailures:
			failed++
		case phase == api.PhaseFailed || good > 0 && (tooMany || tooOld):
			expired = append(expired, backup)
		default:
			good++
		}
	}
	return expired
}

func storageSettings(storage *api.Storage) map[string]string {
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
		settings["key_file"] = node.StorageDir + "/" + node.KeyCredentials
	}
	return settings
}

// JobName is that of the Job that does something for a backup or a restore, on one pod's volume or on none.
func JobName(owner metav1.Object, action, pod string) string {
	return naming.Stem(names.Clean(owner.GetName())+"-"+action, 63) + naming.Hash(string(owner.GetUID())+pod)
}

// MedusaJob carries out an order. If that names a pod, it runs on the same Kubernetes node, where it can share the pod's volume.
func MedusaJob(owner metav1.Object, dc *cassandra.CassandraDatacenter, medusa *api.Medusa, order node.Job, agentImage string) (*batchv1.Job, error) {
	spec := render.Beside(dc, 0)
	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.Containers = []corev1.Container{{
		Name: "medusa", Image: cmp.Or(medusa.Image, medusaImage), Command: []string{node.Agent, "medusa"}, Resources: medusa.Resources,
		// The image's Python packages are in the home of its own user, whoever runs it.
		Env:             []corev1.EnvVar{render.ConfigVariable(), {Name: "HOME", Value: "/home/cassandra"}},
		SecurityContext: render.Confined(), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}}
	spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem = nil // It starts through Poetry, which keeps a cache there.
	render.AddScratch(&spec)
	render.AddAgent(&spec, agentImage)
	if secret := medusa.StorageProperties.StorageSecretRef; secret != nil {
		render.AddSecret(&spec, "storage", node.StorageDir, secret.Name, node.KeyCredentials)
		spec.Containers[0].Env = append(spec.Containers[0].Env, corev1.EnvVar{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"})
	}
	if order.Action == node.JobUpload {
		order.Host, order.ClientTLS = order.Pod+"."+names.Of(dc).AllPodsService(), dc.Spec.TLS.Clients
		render.AddSecret(&spec, "login", node.LoginDir, names.ClusterOf(dc).OperatorSecret(), node.KeyUsername, node.KeyPassword)
	}
	if order.ClientTLS {
		render.AddSecret(&spec, "tls", node.TLSDir, render.TLSSecret(dc), node.KeyAuthority)
	}
	if order.Pod != "" {
		render.AddClaim(&spec, order.Pod)
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"statefulset.kubernetes.io/pod-name": order.Pod}},
		}}}}
	}

	order.Storage = storageSettings(medusa.StorageProperties)
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: withoutSidecar(Selector(owner, order.Action))}, Spec: spec}
	err := render.SetConfig(&template, order)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: JobName(owner, order.Action, order.Pod), Labels: Selector(owner, order.Action)},
		Spec: batchv1.JobSpec{Template: template, BackoffLimit: new(int32(2)), PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
			Action:      batchv1.PodFailurePolicyActionFailJob,
			OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{node.ExitRefused}},
		}}}},
	}, err
}
