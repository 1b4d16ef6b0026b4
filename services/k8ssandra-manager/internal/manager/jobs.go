package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

// What backups and restores share: each runs a Job on every node's volume, and ends once.

func (m *manager) watchBackupsAndRestores() {
	control(m, "backups", m.backups, func(b *api.CassandraBackup) *[]metav1.Condition { return &b.Status.Conditions }, m.reconcileBackup,
		controller.Owns(m.jobs), controller.Follows(m.datacenters.Cache, namesIn[*cassandra.CassandraDatacenter](m.backupsOf)))
	control(m, "restores", m.restores, func(r *api.CassandraRestore) *[]metav1.Condition { return &r.Status.Conditions }, m.reconcileRestore,
		controller.Owns(m.jobs), controller.Follows(m.datacenters.Cache, namesIn[*cassandra.CassandraDatacenter](m.restoresOf)))
}

func failed(format string, args ...any) error {
	return conditions.Faultf(reasonFailed, format, args...).Err()
}

// advance runs one step of a backup or a restore, and ends it if that succeeds or fails, or if its time is up.
func (m *manager) advance(ctx context.Context, object client.Object, progress *api.Progress, deadline time.Time, step func(context.Context) error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if progress.Phase == "" {
		progress.Phase = api.PhasePending
	}
	fault, err := conditions.FaultOf(step(ctx))
	switch {
	case err != nil:
		return 0, err
	case fault.None():
		progress.Phase = api.PhaseSucceeded
		m.Events.Event(object, corev1.EventTypeNormal, string(progress.Phase), "It has succeeded")
	case fault.Reason != reasonFailed && time.Now().Before(deadline):
		return afterFault, fault.Err()
	default:
		if fault.Reason != reasonFailed {
			fault = conditions.Faultf(reasonFailed, "its time was up while %s", fault.Message)
		}
		progress.Phase = api.PhaseFailed
		m.Events.Event(object, corev1.EventTypeWarning, reasonFailed, fault.Message)
	}
	progress.FinishTime = new(metav1.Now())
	return 0, fault.Err()
}

// outcome returns the fault with which a backup or a restore has ended.
func outcome(progress api.Progress) error {
	if progress.Phase == api.PhaseSucceeded {
		return nil
	}
	return conditions.FaultIn(progress.Conditions, api.ConditionReady).Err()
}

// volumesOf returns the nodes that a datacenter's spec asks for, if each has a volume.
func (m *manager) volumesOf(ctx context.Context, dc *cassandra.CassandraDatacenter) (nodes []api.NodeProgress, _ error) {
	var claims corev1.PersistentVolumeClaimList
	if err := m.Client.List(ctx, &claims, client.InNamespace(dc.Namespace), client.MatchingLabels(names.Of(dc).Selector())); err != nil {
		return nil, err
	}
	for _, pod := range names.Pods(dc) {
		at := slices.IndexFunc(claims.Items, func(c corev1.PersistentVolumeClaim) bool {
			return c.Name == names.Claim(pod) && c.Spec.VolumeName != "" && c.DeletionTimestamp == nil
		})
		if at < 0 {
			return nil, waiting("waiting for the volume of %s", pod)
		}
		nodes = append(nodes, api.NodeProgress{Pod: pod, ClaimUID: string(claims.Items[at].UID), Phase: api.PhasePending})
	}
	return nodes, nil
}

// checkSameVolumes fails if the datacenter's nodes are no longer those that were begun with. Their data has then moved.
func (m *manager) checkSameVolumes(ctx context.Context, dc *cassandra.CassandraDatacenter, begun []api.NodeProgress) error {
	now, err := m.volumesOf(ctx, dc)
	if _, err := conditions.FaultOf(err); err != nil {
		return err
	}
	if !slices.EqualFunc(now, begun, func(a, b api.NodeProgress) bool { return a.ClaimUID == b.ClaimUID }) {
		return failed("CassandraDatacenter %s was scaled, or lost a volume, in the meantime", dc.Name)
	}
	return nil
}

// runOnNodes returns nil once the order has been carried out on every volume.
func (m *manager) runOnNodes(ctx context.Context, owner client.Object, dc *cassandra.CassandraDatacenter, medusa *api.Medusa, progress *api.Progress, order node.Job) error {
	done, pending := 0, ""
	for i := range progress.Nodes {
		n := &progress.Nodes[i]
		if n.Phase != api.PhaseSucceeded {
			order.Pod = n.Pod
			job, err := plan.MedusaJob(owner, dc, medusa, order, m.options.Image)
			if err != nil {
				return err
			}
			phase, trouble, err := m.runJob(ctx, owner, job)
			if err != nil {
				return err
			}
			n.Phase = phase
			if phase == api.PhaseFailed {
				return failed("the %s of %s failed%s", order.Action, n.Pod, trouble)
			} else if trouble != "" {
				pending = "; " + n.Pod + trouble
			}
		}
		if n.Phase == api.PhaseSucceeded {
			done++
		}
	}
	if done < len(progress.Nodes) {
		return waiting("waiting for the %s, which %d of %d nodes have finished%s", order.Action, done, len(progress.Nodes), pending)
	}
	return m.checkSameVolumes(ctx, dc, progress.Nodes)
}

// runJob creates a Job unless it exists, and says how far it has got, and what its pods' trouble is.
func (m *manager) runJob(ctx context.Context, owner client.Object, wanted *batchv1.Job) (_ api.Phase, trouble string, _ error) {
	job := m.jobs.Get(service.KeyOf(wanted))
	if job == nil {
		err := controllerutil.SetControllerReference(owner, wanted, m.Client.Scheme())
		if err == nil {
			err = m.Client.Create(ctx, wanted)
		}
		if service.IsRefusal(err) {
			return api.PhasePending, fmt.Sprintf(": %v", err), nil
		}
		return api.PhaseRunning, "", client.IgnoreAlreadyExists(err)
	}
	phase := api.PhaseRunning
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobComplete {
			return api.PhaseSucceeded, "", nil
		} else if condition.Status == corev1.ConditionTrue && condition.Type == batchv1.JobFailed {
			phase = api.PhaseFailed
		}
	}
	_, trouble, err := m.podsOf(ctx, job.Namespace, job.Spec.Selector.MatchLabels)
	return phase, trouble, err
}

// tidyUp clears what an ended backup or restore has left on the nodes, and then deletes its Jobs. Those say that this
// is still to do, and their pods would keep a claim from being deleted.
func (m *manager) tidyUp(ctx context.Context, owner client.Object, action string, progress api.Progress, onNodes func()) (err error) {
	var jobs []*batchv1.Job
	for _, n := range progress.Nodes {
		if job := m.jobs.Get(service.Beside(owner, plan.JobName(owner, action, n.Pod))); job != nil {
			jobs = append(jobs, job.DeepCopy())
		}
	}
	if len(jobs) > 0 {
		onNodes()
	}
	for _, job := range jobs {
		err = errors.Join(err, m.remove(ctx, job))
	}
	return err
}
