package backups

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/api/database"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/conditions"
)

// Nodes are those that hold a target's data, as its spec has them now.
type Nodes struct {
	Pods []string
	// Their claims have the labels of Selector, and the names that ClaimOf gives.
	Selector map[string]string
	ClaimOf  func(pod string) string
}

// Volumes returns the nodes, if each has one.
func (r *Runner) Volumes(ctx context.Context, run Run, nodes Nodes) (found []database.NodeProgress, _ error) {
	var claims corev1.PersistentVolumeClaimList
	if err := r.Client.List(ctx, &claims, client.InNamespace(run.GetNamespace()), client.MatchingLabels(nodes.Selector)); err != nil {
		return nil, err
	}
	for _, pod := range nodes.Pods {
		at := slices.IndexFunc(claims.Items, func(c corev1.PersistentVolumeClaim) bool {
			return c.Name == nodes.ClaimOf(pod) && c.Spec.VolumeName != "" && c.DeletionTimestamp == nil
		})
		if at < 0 {
			return nil, control.Waiting("waiting for the volume of %s", pod)
		}
		found = append(found, database.NodeProgress{Pod: pod, ClaimUID: string(claims.Items[at].UID), Phase: database.PhasePending})
	}
	return found, nil
}

// CheckSameVolumes fails if the nodes are no longer those that the run began with. Their data has then moved.
func (r *Runner) CheckSameVolumes(ctx context.Context, run Run, nodes Nodes) error {
	now, err := r.Volumes(ctx, run, nodes)
	if _, err := conditions.FaultOf(err); err != nil {
		return err
	}
	if !slices.EqualFunc(now, run.Progress.Nodes, func(a, b database.NodeProgress) bool { return a.ClaimUID == b.ClaimUID }) {
		return Failed("%s was scaled, or lost a volume, in the meantime", run.Target)
	}
	return nil
}

// RunOnNodes returns nil once a Job has succeeded for each of the nodes that the run began with.
func (r *Runner) RunOnNodes(ctx context.Context, run Run, action string, jobFor func(pod string) (*batchv1.Job, error)) error {
	done, pending := 0, ""
	for i := range run.Progress.Nodes {
		n := &run.Progress.Nodes[i]
		if n.Phase != database.PhaseSucceeded {
			job, err := jobFor(n.Pod)
			if err != nil {
				return err
			}
			phase, trouble, err := r.RunJob(ctx, run.Object, job)
			if err != nil {
				return err
			}
			n.Phase = phase
			if phase == database.PhaseFailed {
				return Failed("the %s of %s failed%s", action, n.Pod, trouble)
			} else if trouble != "" {
				pending = "; " + n.Pod + trouble
			}
		}
		if n.Phase == database.PhaseSucceeded {
			done++
		}
	}
	if all := len(run.Progress.Nodes); done < all {
		return control.Waiting("waiting for the %s, which %d of %d nodes have finished%s", action, done, all, pending)
	}
	return nil
}
