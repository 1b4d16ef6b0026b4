package operator_test

import (
	"errors"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/lineage"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

// The other installation is simulated, by its Lease and one of its outputs.
func TestANamespaceThatAnotherInstallationServesIsLeftAlone(t *testing.T) {
	s := parallel(t)
	s.Node("a", 4)
	lease := &coordinationv1.Lease{ObjectMeta: s.Meta("bitflow-installation"), Spec: coordinationv1.LeaseSpec{HolderIdentity: new("other/bitflow")}}
	s.Create(lease)
	step := s.Step("s", "", "1", `type: singleton`)
	s.WaitEvent("NamespaceTaken", "which other/bitflow serves")
	theirs := s.NewSource("output.theirs.out", apiv1.LabelPod+"=theirs")
	theirs.Annotations = map[string]string{apiv1.AnnotationStep: "s", apiv1.AnnotationPod: "theirs"}
	theirs.OwnerReferences = []metav1.OwnerReference{lineage.StepOwner(step.Name, step.UID)}
	s.Create(theirs)

	rig.Consistently(t, 3*time.Second, func() error {
		return errors.Join(rig.Equal("writes", nil, s.Writes(s.Began, ".*", "(pods|bitflow-)")),
			rig.Equal("conflicts", 1, s.Metric(s.Leader(t, rig.Matcher), "bitflow_namespace_conflicts")))
	})

	s.Delete(lease)
	s.WaitReady("s", 1)
	rig.Must(t, s.Client.Get(t.Context(), s.Key(lease.Name), lease))
	rig.Must(t, rig.Equal("the Lease's holder", "default/bitflow", *lease.Spec.HolderIdentity))
}
