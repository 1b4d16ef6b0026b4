package plan

import (
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/operator/podhealth"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

// Pod is a runtime pod, reduced to what is decided on.
type Pod struct {
	// ObjectMeta has its identity, version and time of creation only.
	metav1.ObjectMeta
	// Workflow is empty if the pod is nobody's, has ended or is being deleted.
	Workflow         string
	Fingerprint      string
	Node, IP, HostIP string
	Ready            bool
	Trouble          Fault
	// Digests has the code of each function that it runs.
	Digests map[string]string
}

// ReadPod reduces a pod.
func ReadPod(pod *corev1.Pod) *Pod {
	p := &Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion, CreationTimestamp: pod.CreationTimestamp,
		},
		Fingerprint: pod.Annotations[names.AnnotationFingerprint],
		Node:        pod.Spec.NodeName, IP: pod.Status.PodIP, HostIP: pod.Status.HostIP,
		Ready:   podhealth.Ready(pod) && pod.Status.PodIP != "",
		Trouble: Fault(podhealth.TroubleOf(pod)),
	}
	if bundle := bundleIn(pod.Annotations); bundle != nil {
		p.Digests = map[string]string{}
		for name, function := range bundle.Functions {
			p.Digests[name] = function.Digest
		}
	}
	if p.Trouble.Reason == podhealth.ReasonOOMKilled {
		p.Trouble.Message = "it ran out of memory; raise spec.resources.limits.memory of the WorkflowRuntime"
	}
	if name := pod.Annotations[names.LabelWorkflow]; pod.DeletionTimestamp == nil && !podhealth.Ended(pod.Status.Phase) && pod.Labels[names.LabelWorkflow] == selector(name)[names.LabelWorkflow] {
		p.Workflow = name
	}
	return p
}

// Address is where the pod takes requests.
func (p *Pod) Address() string { return net.JoinHostPort(p.IP, strconv.Itoa(trigger.Port)) }
