package names

// Annotations in which the operator keeps its own records. They are no API, but running pods
// carry them across upgrades.
const (
	// AnnotationRoot, on pods and outputs, names the source at the head of a one-to-one chain.
	AnnotationRoot = "bitflow.com/root"
	// AnnotationNode is the node that a pod was sent to, or on which an output's producer runs.
	AnnotationNode = "bitflow.com/node"
	// AnnotationPodUID, on outputs, identifies the pod whose address the URL holds.
	AnnotationPodUID = "bitflow.com/pod-uid"
	// AnnotationFingerprint, on pods, is the fingerprint of the inputs that the pod was made from.
	AnnotationFingerprint = "bitflow.com/fingerprint"
	// AnnotationResources, on pods that may be resized, holds the resources that the template gave.
	AnnotationResources = "bitflow.com/template-resources"
	// AnnotationUnassigned, on lingering pods and checkpoint storage, is the time at which the assignment was found gone.
	AnnotationUnassigned = "bitflow.com/unassigned-since"
	// AnnotationRetention, on checkpoint storage, is how long it is kept from then on.
	AnnotationRetention = "bitflow.com/retention"
	// AnnotationRemoving, on the record of a checkpoint folder, is set while a pod removes that folder.
	AnnotationRemoving = "bitflow.com/removing"
)

// LabelIstioInject is set to "false" to keep a sidecar out of a pod that has to come to an end.
const LabelIstioInject = "sidecar.istio.io/inject"

// The positions in AutoscalerAnnotations.
const (
	DoNotDisrupt = iota
	SafeToEvict
	DaemonSetPod
)

// AutoscalerAnnotations tell Karpenter and the Cluster Autoscaler whether they may evict a pod.
var AutoscalerAnnotations = [...]string{
	DoNotDisrupt: "karpenter.sh/do-not-disrupt",
	SafeToEvict:  "cluster-autoscaler.kubernetes.io/safe-to-evict",
	DaemonSetPod: "cluster-autoscaler.kubernetes.io/daemonset-pod",
}

// AutoscalerValues are a pod's values for them.
type AutoscalerValues [len(AutoscalerAnnotations)]string
