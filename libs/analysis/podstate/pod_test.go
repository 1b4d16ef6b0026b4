package podstate_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/podstate"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func at(second int64) metav1.Time { return metav1.Unix(second, 0) }

func limited(name, cpu string) corev1.Container {
	return corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Limits: fixture.Resources(cpu, "")}}
}

// read reduces one of our pods, which was created at 100 and has been Ready since 110.
func read(edit func(*corev1.Pod)) *podstate.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: "a-1", UID: "pod-uid", CreationTimestamp: at(100), OwnerReferences: []metav1.OwnerReference{lineage.StepOwner("a", "step-uid")},
			Annotations: fixture.Labels(apiv1.AnnotationStep, "a", names.AnnotationNode, "sent", names.AnnotationResources, `{"main":{}}`),
		},
		Spec: corev1.PodSpec{NodeName: "bound", Containers: []corev1.Container{limited("main", "100m")}},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, PodIP: "192.0.2.1",
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: at(110)}},
			ContainerStatuses: []corev1.ContainerStatus{{Name: "main", Ready: true}},
		},
	}
	edit(pod)
	return podstate.Read(pod)
}

func unschedulable(message string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: message}}}
	}
}

func failed(reason string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, reason }
}

func waiting(reason string, last *corev1.ContainerStateTerminated) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		status := &pod.Status.ContainerStatuses[0]
		pod.Status.Conditions, status.Ready = nil, false
		status.State.Waiting, status.LastTerminationState.Terminated = &corev1.ContainerStateWaiting{Reason: reason}, last
	}
}

func TestHowAPodIsDoing(t *testing.T) {
	const preemption = " preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling."
	type summary struct {
		Trouble                string
		Ready, Serves, Refused bool
	}
	for name, c := range map[string]struct {
		edit func(*corev1.Pod)
		want summary
	}{
		"a running pod serves its outputs":  {func(*corev1.Pod) {}, summary{Ready: true, Serves: true}},
		"one without an address does not":   {func(pod *corev1.Pod) { pod.Status.PodIP = "" }, summary{Ready: true}},
		"nor does one that is terminating":  {func(pod *corev1.Pod) { pod.DeletionTimestamp = new(at(200)) }, summary{Ready: true}},
		"one that finished is not Ready":    {func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }, summary{Trouble: "PodFinished"}},
		"a kubelet's refusal is the node's": {failed("OutOfcpu"), summary{Trouble: "PodFailed", Refused: true}},
		"a deadline is the pod's own":       {failed("DeadlineExceeded"), summary{Trouble: "PodFailed"}},
		"a full node is a reason to move":   {unschedulable("0/3 nodes are available: 1 Insufficient cpu, 2 node(s) didn't match." + preemption), summary{Trouble: "Unschedulable", Refused: true}},
		"a missing claim is none":           {unschedulable(`0/3 nodes are available: persistentvolumeclaim "c" not found.` + preemption), summary{Trouble: "Unschedulable"}},
		"starting is no trouble":            {waiting("ContainerCreating", nil), summary{Serves: true}},
		"a missing image is":                {waiting("ImagePullBackOff", nil), summary{Trouble: "ImagePullFailed", Serves: true}},
		"a missing Secret is":               {waiting("CreateContainerConfigError", nil), summary{Trouble: "ContainerNotStarted", Serves: true}},
		"a crash loop shows the exit":       {waiting("CrashLoopBackOff", &corev1.ContainerStateTerminated{ExitCode: 1}), summary{Trouble: "ContainerExited", Serves: true}},
		"an OOM kill shows after a recovery": {func(pod *corev1.Pod) {
			pod.Status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
		}, summary{Trouble: "OOMKilled", Ready: true, Serves: true}},
		"an init container may finish": {func(pod *corev1.Pod) {
			pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Ready: true, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}}
		}, summary{Ready: true, Serves: true}},
	} {
		t.Run(name, func(t *testing.T) {
			p := read(c.edit)
			if diff := cmp.Diff(c.want, summary{p.Trouble.Reason, p.Ready(), p.Producer() != nil, !p.RefusedSince.IsZero()}); diff != "" {
				t.Errorf("pod (-want +got):\n%s", diff)
			}
		})
	}
}

func TestARestartBetweenTwoStatusUpdatesResetsReadiness(t *testing.T) {
	p := read(func(pod *corev1.Pod) {
		status := &pod.Status.ContainerStatuses[0]
		status.RestartCount, status.State.Running = 1, &corev1.ContainerStateRunning{StartedAt: at(150)}
	})
	if !p.ReadySince.Equal(time.Unix(150, 0)) || !p.Restarted {
		t.Errorf("got Ready since %d, restarted: %t, want 150 and true", p.ReadySince.Unix(), p.Restarted)
	}
}

func TestWhoseAndWhereAPodIs(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*corev1.Pod)
		want [3]string
	}{
		"a step's pod knows the step's UID":          {func(*corev1.Pod) {}, [3]string{"a", "step-uid", "bound"}},
		"one that the operator's pod owns does not":  {func(pod *corev1.Pod) { pod.OwnerReferences[0] = lineage.PodOwner("operator", "uid") }, [3]string{"a", "", "bound"}},
		"a copy without an owner is not ours":        {func(pod *corev1.Pod) { pod.OwnerReferences = nil }, [3]string{"", "", "bound"}},
		"one not yet bound counts where it was sent": {func(pod *corev1.Pod) { pod.Spec.NodeName = "" }, [3]string{"a", "step-uid", "sent"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := read(c.edit)
			if got := [3]string{p.Step, string(p.StepUID), p.Node}; got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestUse(t *testing.T) {
	applied := func(cpu string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Status.ContainerStatuses[0].Resources = new(limited("main", cpu).Resources) }
	}
	withInit := func(phase corev1.PodPhase) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Status.Phase, pod.Spec.InitContainers = phase, []corev1.Container{limited("init", "300m")}
		}
	}
	for name, c := range map[string]struct {
		edit func(*corev1.Pod)
		want int64
	}{
		"shrinking counts only once it is applied":  {applied("200m"), 200},
		"growing counts at once":                    {applied("50m"), 100},
		"an init container counts while it may run": {withInit(corev1.PodPending), 300},
		"it does not count afterwards":              {withInit(corev1.PodRunning), 100},
		"what a webhook adds does not count":        {func(pod *corev1.Pod) { pod.Spec.Containers = append(pod.Spec.Containers, limited("proxy", "1")) }, 100},
		"nor beside a pod that keeps its size, or as an init container": {func(pod *corev1.Pod) {
			withInit(corev1.PodPending)(pod)
			delete(pod.Annotations, names.AnnotationResources)
			pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: apiv1.EnvStep, Value: "a"}}
			pod.Spec.Containers = append(pod.Spec.Containers, limited("proxy", "1"))
		}, 100},
		"the template's sidecar does": {func(pod *corev1.Pod) {
			pod.Annotations[names.AnnotationResources] = `{"main":{},"sidecar":{}}`
			pod.Spec.InitContainers = []corev1.Container{limited("sidecar", "50m")}
			pod.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}, 150},
	} {
		t.Run(name, func(t *testing.T) {
			if got := read(c.edit).Use()[budget.CPU]; got != c.want {
				t.Errorf("got %dm, want %dm", got, c.want)
			}
		})
	}
}
