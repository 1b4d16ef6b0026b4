package placement

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// DemandOf returns what every pod of a valid step asks of a node, as far as its template says.
func DemandOf(step *spec.Step) *pb.Demand {
	return DemandAfterAdmission(step, &step.Spec.Template.Spec)
}

// DemandAfterAdmission is [DemandOf], given one of the step's pods as the API server would store it, before it is pinned.
func DemandAfterAdmission(step *spec.Step, pod *corev1.PodSpec) *pb.Demand {
	c := &constraints{Extended: budget.Extended(pod)}
	c.NodeName, c.NodeSelector = pod.NodeName, pod.NodeSelector
	// Every pod gets these two. They are for a node that goes away while it runs.
	c.Tolerations = slices.DeleteFunc(slices.Clone(pod.Tolerations), func(t corev1.Toleration) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
	})
	if pod.Affinity != nil {
		c.Affinity = &corev1.Affinity{NodeAffinity: pod.Affinity.NodeAffinity.DeepCopy()}
	}
	for _, key := range slices.Sorted(maps.Keys(step.Spec.NodeLabels)) {
		require(&c.PodSpec, func(term *corev1.NodeSelectorTerm) {
			term.MatchExpressions = append(term.MatchExpressions,
				corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: step.Spec.NodeLabels[key]})
		})
	}
	demand := &pb.Demand{
		Step:       &pb.Ref{Namespace: step.Namespace, Name: step.Name},
		Containers: budget.Demand(&step.Spec.Template.Spec, budget.SizeOf(step.Spec.MinResources)),
	}
	demand.ConstraintsJson, _ = json.Marshal(c) // it was decoded from JSON
	for _, strategy := range step.Strategies {
		demand.Strategies = append(demand.Strategies, string(strategy))
	}
	return demand
}

// Pin ties a new pod to a node as a DaemonSet does, by affinity. Setting nodeName would bypass
// the Kubernetes scheduler, which knows of volumes and of other people's pods.
func Pin(pod *corev1.Pod, node string) {
	pod.Annotations[names.AnnotationNode] = node
	require(&pod.Spec, func(term *corev1.NodeSelectorTerm) {
		term.MatchFields = append(term.MatchFields, corev1.NodeSelectorRequirement{
			Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node},
		})
	})
}

// require narrows a pod's node affinity. Its terms are alternatives, so each has to be narrowed.
func require(pod *corev1.PodSpec, narrow func(*corev1.NodeSelectorTerm)) {
	if pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{}
	}
	if pod.Affinity.NodeAffinity == nil {
		pod.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	required := &pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if *required == nil || len((*required).NodeSelectorTerms) == 0 {
		*required = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
	}
	for i := range (*required).NodeSelectorTerms {
		narrow(&(*required).NodeSelectorTerms[i])
	}
}

// constraints are a demand's restrictions on nodes, ready to test.
type constraints struct {
	corev1.PodSpec
	Extended map[string]int64 `json:"extended,omitempty"`
	affinity nodeaffinity.RequiredNodeAffinity
}

func readConstraints(demand *pb.Demand) (*constraints, error) {
	c := &constraints{}
	if err := json.Unmarshal(demand.GetConstraintsJson(), c); err != nil {
		return nil, fmt.Errorf("read constraints: %w", err)
	}
	c.affinity = nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: c.PodSpec})
	return c, nil
}

const notAllowed = "not allowed"

// objection returns why the node could not run such a pod even if it were empty, or "".
func (c *constraints) objection(node *corev1.Node) string {
	if matches, _ := c.affinity.Match(node); !matches || c.NodeName != "" && c.NodeName != node.Name {
		return notAllowed
	}
	if !IsReady(node) {
		return "not Ready"
	}
	if node.Spec.Unschedulable {
		return "cordoned"
	}
	taint, untolerated := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, c.Tolerations,
		func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, true)
	if untolerated {
		return "tainted " + taint.Key
	}
	if name := lacking(node, c.Extended, nil); name != "" {
		return "without enough " + name
	}
	return ""
}

// lacking returns the first of the wanted resources that a node has too little of beside its occupants, or "".
func lacking(node *corev1.Node, wanted map[string]int64, occupants []occupant) (first string) {
	for name, amount := range wanted {
		for _, o := range occupants {
			amount += o.extended[name]
		}
		if has := node.Status.Allocatable[corev1.ResourceName(name)]; amount > has.Value() && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// ExtendedOf returns what each pod of a demand takes of resources other than CPU and memory.
func ExtendedOf(demand *pb.Demand) map[string]int64 {
	var c struct{ Extended map[string]int64 }
	if bytes.Contains(demand.GetConstraintsJson(), []byte(`"extended"`)) {
		_ = json.Unmarshal(demand.GetConstraintsJson(), &c) // It is ours.
	}
	return c.Extended
}

// IsReady reports whether a node's Ready condition is True.
func IsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}
