package operator_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/names"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

const claimTemplate = `claimTemplate: {metadata: {labels: {backup: daily}}, spec: {resources: {requests: {storage: 1Mi}}}}`

// claimOf reads the claim that the template gave to a pod. One that is being deleted is an error too.
func claimOf(s *rig.Space, pod corev1.Pod) (*corev1.PersistentVolumeClaim, error) {
	claim := &corev1.PersistentVolumeClaim{}
	err := s.Client.Get(context.Background(), s.Key("checkpoint-"+pod.Name), claim)
	if err == nil && claim.DeletionTimestamp != nil {
		err = fmt.Errorf("claim %s is being deleted", claim.Name)
	}
	return claim, err
}

func waitClock(t *testing.T, s *rig.Space, pod corev1.Pod, runs bool) *corev1.PersistentVolumeClaim {
	t.Helper()
	var claim *corev1.PersistentVolumeClaim
	rig.Eventually(t, func() (err error) {
		claim, err = claimOf(s, pod)
		return errors.Join(err, rig.Equal("whether its retention has begun", runs, claim.Annotations[names.AnnotationUnassigned] != ""))
	})
	return claim
}

func waitClaimGone(t *testing.T, s *rig.Space, pod corev1.Pod) {
	t.Helper()
	rig.Eventually(t, func() error {
		_, err := claimOf(s, pod)
		return errors.Join(client.IgnoreNotFound(err), rig.Equal("whether the claim is gone", true, err != nil))
	})
}

func TestAClaimFollowsItsAssignmentUntilTheRetentionIsOver(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	a, b := s.Source("a", "stage=0"), s.Source("b", "stage=0")
	step := s.Step("s", "0", "", `checkpoint: {`+claimTemplate+`}`)
	pods := s.WaitPods(2)
	podA, podB := podOf(t, pods, "a"), podOf(t, pods, "b")
	first := waitClock(t, s, podA, false)
	rig.Must(t, rig.Equal("label, owners and finalizers", []any{"daily", 0, []string{"kubernetes.io/pvc-protection"}},
		[]any{first.Labels["backup"], len(first.OwnerReferences), first.Finalizers}))

	s.Delete(a)
	waitClock(t, s, podA, true)
	s.Source("a", "stage=0")
	s.WaitReplaced(podA)
	rig.Must(t, rig.Equal("claim of the source that came back", first.UID, waitClock(t, s, podA, false).UID))

	s.Delete(b)
	waitClock(t, s, podB, true)
	pods = s.WaitPods(1)
	s.Patch(step, `spec: {checkpoint: {retention: 2s}}`)
	waitClaimGone(t, s, podB)
	s.WaitReady("s", 1)
	rig.Must(t, s.Kept(pods))

	// The claim remembers the retention of a step that is gone.
	deleted := time.Now()
	s.Delete(step)
	waitClaimGone(t, s, podA)
	writes := s.Writes(deleted, "DELETE", "persistentvolumeclaims/")
	rig.Must(t, rig.Equal("whether it was kept for 2 s", true, len(writes) > 0 && writes[0].At.Sub(deleted) >= 2*time.Second))
}

func TestNoCheckpointExpiresWhileAStepIsSuspendedOrInvalid(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	source := s.Source("a", "stage=0")
	steps := chain(s, 2, `{followSource: true, checkpoint: {retention: 0, `+claimTemplate+`}}`)
	pods := s.WaitPods(2)
	kept := func() {
		t.Helper()
		s.Settle()
		for _, pod := range pods {
			_, err := claimOf(s, pod)
			rig.Must(t, err)
		}
	}

	s.Patch(steps[1], `spec: {suspend: true}`)
	s.Patch(steps[0], `spec: {suspend: true}`)
	s.WaitPods(0)
	kept()
	s.Patch(steps[0], `spec: {suspend: false, linger: never}`)
	s.WaitCondition("s1", apiv1.ConditionValid, "Invalid", "spec.linger")
	// An invalid step's output is not made again, so the second step loses its assignment, for no fault of its own.
	for _, output := range s.WaitOutputs(2) {
		s.Delete(&output)
	}
	s.Patch(steps[1], `spec: {suspend: false}`)
	kept()

	s.Patch(steps[0], `spec: {linger: null}`)
	s.WaitPods(2)
	rig.Must(t, rig.Equal("claims created", 2, len(s.Writes(s.Began, "POST", "persistentvolumeclaims"))))
	s.Delete(source)
	waitClaimGone(t, s, pods[0])
	waitClaimGone(t, s, pods[1])
}

func TestNoPodIsGivenUpForASharedClaimThatCannotBeUsed(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	step := s.Step("s", "", "", `type: singleton`)
	pods := s.WaitPods(1)
	s.Claim("single", corev1.ReadWriteOnce)
	for claim, cause := range map[string]string{"single": `claim "single" is not ReadWriteMany`, "misspelt": `there is no claim "misspelt"`} {
		s.Patch(step, `spec: {checkpoint: {claimName: `+claim+`}}`)
		s.WaitCondition("s", apiv1.ConditionProgressing, "RolloutHalted", cause)
	}
	rig.Must(t, s.Kept(pods))

	s.Step("new", "", "", `{type: singleton, checkpoint: {claimName: late}}`)
	s.WaitCondition("new", apiv1.ConditionReady, "CreationRefused", `spec.checkpoint.claimName: there is no claim "late"`)
	s.Claim("late", corev1.ReadWriteMany)
	s.WaitReady("new", 1)
}

// The simulated kubelet runs a remover for ever, so this test decides when one has done its work.
func TestFoldersAreRemovedAFewAtATimeAndNeverUnderAPod(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	s.Claim("state", corev1.ReadWriteMany)
	sources := s.Sources("a", 6, "stage=0")
	s.Step("s", "0", "", `{checkpoint: {claimName: state, retention: 0}, template: {spec: {nodeSelector: `+s.NodeSelector()+`}}}`)
	pods := s.WaitPods(6)
	removers := func() []corev1.Pod {
		list := &corev1.PodList{}
		rig.Must(t, s.Client.List(t.Context(), list, client.InNamespace(s.Name), client.MatchingLabels{"app.kubernetes.io/name": "bitflow-checkpoint-remover"}))
		return list.Items
	}
	folderOf := func(remover corev1.Pod) string { return remover.Spec.Containers[0].Args[2] }

	for _, source := range sources {
		s.Delete(source)
	}
	s.WaitPods(0)
	rig.Eventually(t, func() error { return rig.Equal("removers", true, len(removers()) >= 4) })
	s.Settle()
	rig.Must(t, rig.Equal("removers", 4, len(removers())))

	// A source comes back while its remover is slow to stop.
	slow, back := removers()[0], ""
	for _, pod := range pods {
		if pod.Name == folderOf(slow) {
			back = pod.Annotations[apiv1.AnnotationSource]
		}
	}
	s.Patch(&slow, `metadata: {finalizers: [test.bitflow.com/slow]}`)
	s.Source(back, "stage=0")
	s.WaitCondition("s", apiv1.ConditionReady, "CreationRefused", "is still being removed")
	rig.Eventually(t, func() error {
		rig.Must(t, s.Client.Get(t.Context(), s.Key(slow.Name), &slow))
		return rig.Equal("whether the remover has stopped", true, slow.DeletionTimestamp != nil && slow.Status.Phase == corev1.PodSucceeded)
	})
	rig.Must(t, rig.Equal("pods beside the remover", 0, len(s.Pods())))
	s.Patch(&slow, `metadata: {finalizers: null}`)
	s.WaitReady("s", 1)

	rig.Eventually(t, func() error {
		running := removers()
		for _, remover := range running {
			if remover.Status.Phase == corev1.PodRunning && remover.DeletionTimestamp == nil {
				s.PatchStatus(&remover, `status: {phase: Succeeded}`)
			}
		}
		records := &corev1.ConfigMapList{}
		rig.Must(t, s.Client.List(t.Context(), records, client.InNamespace(s.Name), client.HasLabels{apiv1.LabelPod}))
		var recorded []string
		for _, record := range records.Items {
			recorded = append(recorded, record.Labels[apiv1.LabelPod])
		}
		return errors.Join(rig.Equal("folders", []string{folderOf(slow)}, recorded), rig.Equal("removers", 0, len(running)))
	})
}

func TestAMatcherThatIsBehindCostsNoCheckpoint(t *testing.T) {
	s := cluster.Space(t)
	s.Node("a", 16)
	source := s.Source("a", "stage=0")
	s.Step("s", "0", "", `checkpoint: {`+claimTemplate+`}`)
	pod := s.WaitPods(1)[0]
	s.Delete(source)
	claim := waitClock(t, s, pod, true)

	// The source comes back unseen, and then the retention is over.
	s.API.DelayWatches(rig.Forever, s.Processes(rig.Matcher)...)
	defer s.API.Heal()
	s.Source("a", "stage=0")
	before := confirmations(s)
	s.Patch(claim, `metadata: {annotations: {`+names.AnnotationUnassigned+`: "2000-01-01T00:00:00Z"}}`)
	rig.Eventually(t, func() error { return rig.Equal("the matcher was asked", true, confirmations(s) > before) })
	s.API.Heal()
	s.WaitPods(1)
	rig.Must(t, rig.Equal("claim", claim.UID, waitClock(t, s, pod, false).UID))
}
