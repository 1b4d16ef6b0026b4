package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Outputs is all that bears on the outputs of one pod. Step, Assignment and Pod may each be nil.
type Outputs struct {
	Step       *spec.Step
	Assignment *pb.Assignment
	Pod        *podstate.Pod
	Stored     []*apiv1.BitflowSource
	OwnedByPod bool
}

// Decide returns the sources to create or update, and those that are orphans.
func (o Outputs) Decide() (writes, orphans []*apiv1.BitflowSource) {
	if o.Step == nil {
		return nil, slices.DeleteFunc(slices.Clone(o.Stored), lineage.IsOrphanedOutput) // Whoever deleted the step wanted those kept.
	}
	producer := o.Pod.Producer()
	if producer != nil && o.Pod.StepUID != "" && o.Pod.StepUID != o.Step.UID {
		producer = nil // it is left over from an earlier step of the same name
	}
	write := func(desired, stored *apiv1.BitflowSource) {
		if desired != nil && !equality.Semantic.DeepEqual(desired, stored) {
			writes = append(writes, desired)
		}
	}

	lingers := o.Assignment == nil && o.Step.Linger > 0 && producer != nil
	if o.Step.Held() || match.Frozen(o.Assignment.GetHold()) || lingers {
		for _, stored := range o.Stored {
			write(lineage.Relocated(stored, producer), stored)
		}
		return writes, nil
	}

	orphans = slices.Clone(o.Stored)
	for _, output := range o.Assignment.GetOutputs() {
		var stored *apiv1.BitflowSource
		if i := slices.IndexFunc(orphans, func(source *apiv1.BitflowSource) bool { return source.Name == output.GetName() }); i >= 0 {
			stored = orphans[i]
			orphans = slices.Delete(orphans, i, i+1)
		}
		owner := lineage.StepOwner(o.Step.Name, o.Step.UID)
		if o.OwnedByPod && producer != nil {
			owner = lineage.PodOwner(o.Pod.Name, o.Pod.UID)
		} else if o.OwnedByPod && stored != nil && len(stored.OwnerReferences) > 0 {
			owner = stored.OwnerReferences[0]
		}
		write(lineage.Source(o.Assignment, output, owner, producer, stored), stored)
	}
	return writes, orphans
}
