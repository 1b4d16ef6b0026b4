package operator_test

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func TestAStepThatIsAppliedAgainAdoptsWhatItOrphaned(t *testing.T) {
	s := parallel(t)
	s.Node("a", 8)
	s.Source("stays", "stage=0")
	goes := s.Source("goes", "stage=0")
	steps := chain(s, 2, "")
	pods := s.WaitPods(4)
	s.WaitOutputs(4)
	stays := podOf(t, pods, "stays")

	s.Delete(steps[0], client.PropagationPolicy(metav1.DeletePropagationOrphan))
	rig.Eventually(t, func() error {
		return rig.Equal("the step is gone", true, apierrors.IsNotFound(s.Client.Get(t.Context(), s.Key("s1"), &apiv1.BitflowStep{})))
	})
	s.Delete(goes)
	s.Quiet(time.Second)
	rig.Must(t, s.Kept(pods))

	again := s.Step("s1", "0", "1", "")
	s.WaitReady("s1", 1)
	s.WaitPods(2)
	outputs := s.WaitOutputs(2)
	rig.Must(t, s.Kept([]corev1.Pod{stays, podOf(t, pods, outputs[0].Name)}), rig.Equal("pods so far", 4, creations(s)))
	rig.Eventually(t, func() error {
		return rig.Equal("it owns pod and output", true, metav1.IsControlledBy(&s.Pods("s1")[0], again) && metav1.IsControlledBy(&s.Outputs()[0], again))
	})
	s.Delete(again)
	s.WaitPods(0)
}

func TestDeletingTheOutputOfAnInvalidStepKeepsItsConsumers(t *testing.T) {
	s := parallel(t)
	s.Node("a", 8)
	s.Source("a", "stage=0")
	steps := chain(s, 3, "")
	s.Step("all", "1", "", "type: all-to-one")
	pods := s.WaitPods(4)
	output := s.WaitOutputs(3)[0]

	s.Patch(steps[0], `spec: {ingest: [{key: stage, value: "(", check: regex}]}`)
	s.WaitCondition("s1", apiv1.ConditionValid, "Invalid", "")
	s.Delete(&output)
	rig.Consistently(t, 3*time.Second, func() error { return errors.Join(s.Kept(pods), rig.Equal("outputs", 2, len(s.Outputs()))) })

	s.Patch(steps[0], `spec: {ingest: [{key: stage, value: "0"}]}`)
	s.WaitOutputs(3)
	s.WaitReady("s3", 1)
	rig.Must(t, s.Kept(pods))
}
