package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"bitflow.com/bitflow/libs/api/database"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
)

const (
	actionPurge       = "purge"
	reasonPurging     = "Purging"
	reasonPurgeFailed = "PurgeFailed"

	// CredentialsFile is where a Job has the bucket's Secret.
	CredentialsFile = agent.StorageDir + "/" + agent.KeyCredentials
)

// Job has the agent carry out an order for a run.
type Job struct {
	Owner  metav1.Object
	Labels map[string]string
	// Spec has one container, with the image and the command.
	Spec       corev1.PodSpec
	AgentImage string
	Storage    *database.Storage
	Action     string
	Order      any
	// If it has a Pod, it runs on the same Kubernetes node, where it can mount that pod's Claim at Path.
	Pod, Claim, Path string
}

// JobName is that of the Job that does something for a run, on one pod's volume or on none.
func JobName(owner metav1.Object, action, pod string) string {
	return naming.Stem(strings.ReplaceAll(owner.GetName(), ".", "-")+"-"+action, 63) + naming.Hash(string(owner.GetUID())+pod)
}

func isPurge(run Run, job *batchv1.Job) bool { return job.Name == JobName(run, actionPurge, "") }

// Object returns the Job, which is tried three times unless the agent refuses.
func (j Job) Object() (*batchv1.Job, error) {
	spec := j.Spec
	spec.RestartPolicy = corev1.RestartPolicyNever
	container := &spec.Containers[0]
	container.Env, container.TerminationMessagePolicy = append(container.Env, pods.ConfigVariable()), corev1.TerminationMessageFallbackToLogsOnError
	pods.AddScratch(&spec)
	pods.AddAgent(&spec, j.AgentImage)
	if secret := j.Storage.StorageSecretRef; secret != nil {
		pods.AddSecret(&spec, "storage", agent.StorageDir, secret.Name, agent.KeyCredentials)
		container.Env = append(container.Env, corev1.EnvVar{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"})
	}
	if j.Pod != "" {
		pods.AddVolume(&spec, "node", j.Path, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: j.Claim}})
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"statefulset.kubernetes.io/pod-name": j.Pod}},
		}}}}
	}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pods.WithoutSidecar(j.Labels)}, Spec: spec}
	err := pods.SetConfig(&template, j.Order)
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: j.Owner.GetNamespace(), Name: JobName(j.Owner, j.Action, j.Pod), Labels: j.Labels},
		Spec: batchv1.JobSpec{Template: template, BackoffLimit: new(int32(2)), PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
			Action:      batchv1.PodFailurePolicyActionFailJob,
			OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{agent.ExitRefused}},
		}}}},
	}, err
}

// JobsOf returns those of a run.
func (r *Runner) JobsOf(run Run) []*batchv1.Job {
	return slices.DeleteFunc(r.jobsOf(service.KeyOf(run)), func(job *batchv1.Job) bool { return !metav1.IsControlledBy(job, run) })
}

// RunJob creates a Job unless it exists, and says how far it has got, and what its pods' trouble is.
func (r *Runner) RunJob(ctx context.Context, owner client.Object, wanted *batchv1.Job) (_ database.Phase, trouble string, _ error) {
	job := r.Jobs.Get(service.KeyOf(wanted))
	if job == nil {
		err := controllerutil.SetControllerReference(owner, wanted, r.Client.Scheme())
		if err == nil {
			err = r.Client.Create(ctx, wanted)
		}
		if service.IsRefusal(err) {
			return database.PhasePending, fmt.Sprintf(": %v", err), nil
		}
		return database.PhaseRunning, "", client.IgnoreAlreadyExists(err)
	}
	phase := database.PhaseRunning
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobComplete {
			return database.PhaseSucceeded, "", nil
		} else if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobFailed {
			phase = database.PhaseFailed
		}
	}
	_, trouble, err := control.PodsOf(ctx, r.Client, job.Namespace, job.Spec.Selector.MatchLabels)
	return phase, trouble, err
}

// TidyUp clears what an ended run has left on the nodes, and then deletes its Jobs. Those say that this
// is still to do, and their pods would keep a claim from being deleted.
func (r *Runner) TidyUp(ctx context.Context, run Run, onNodes func()) (err error) {
	jobs := slices.DeleteFunc(r.JobsOf(run), func(job *batchv1.Job) bool { return isPurge(run, job) })
	if len(jobs) > 0 {
		onNodes()
	}
	for _, job := range jobs {
		err = errors.Join(err, control.Remove(ctx, r.Client, job))
	}
	return err
}

// Purge runs the Job that deletes a backup from its bucket, and then deletes the backup's object.
func (r *Runner) Purge(ctx context.Context, backup Run, job *batchv1.Job) error {
	job.Spec.ActiveDeadlineSeconds, job.Spec.TTLSecondsAfterFinished = new(int64(6*3600)), new(int32(3600)) // A failed one is then tried again.
	if !r.Jobs.Has(service.KeyOf(job)) {
		if err := r.awaitPurge(backup); err != nil {
			return conditions.Faultf(reasonPurging, "it is to be purged: %v", err).Err()
		}
	}
	phase, trouble, err := r.RunJob(ctx, backup.Object, job)
	switch {
	case err != nil:
		return err
	case phase == database.PhaseSucceeded:
		return cmp.Or(control.Remove(ctx, r.Client, backup.Object), conditions.Faultf(reasonPurging, "it has been purged").Err())
	case phase == database.PhaseFailed:
		return conditions.Faultf(reasonPurgeFailed, "its purge has failed, and will be tried again%s", trouble).Err()
	}
	return conditions.Faultf(reasonPurging, "it is being purged%s", trouble).Err()
}
