package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// The reasons that only the gateway gives.
const (
	reasonStarting     = "Starting"
	reasonNotReady     = "NotReady"
	reasonConnectivity = "Connectivity"
)

var healthWords = map[pb.Health]string{pb.Health_HEALTH_WAITING: "waiting", pb.Health_HEALTH_FAILING: "failing"}

// subjectOf follows a one-to-one pod upstream to something that the user has named. Their own names are hashes.
func (all *overview) subjectOf(pod *pb.Pod) (subject string) {
	for range spec.MaxDepth + 1 { // Outputs that were edited by hand can form a ring.
		if len(pod.GetSources()) == 0 {
			return cmp.Or(pod.GetGroup(), subject)
		}
		source := all.sources[key{pod.GetNamespace(), pod.GetSources()[0]}]
		if source.GetProducer() == nil {
			return pod.GetSources()[0]
		}
		pod, subject = all.pods[producerOf(source)], "output of "+source.GetProducer().GetStep()
	}
	return subject
}

// explainDue says why a pod does not exist. Unless that lies with its source, the step's status has the
// reasons, though not which of several holds for which pod.
func (all *overview) explainDue(pod *pb.Pod, progress *pb.Progress) {
	if pod.GetReason() == rollout.ReasonWaitingForSource && len(pod.GetSources()) > 0 {
		if producer := all.sources[key{pod.GetNamespace(), pod.GetSources()[0]}].GetProducer(); producer != nil {
			pod.Trouble = "its input has to come from step " + producer.GetStep() + " first"
		}
	}
	if pod.GetReason() != "" {
		return
	}
	var reasons, messages []string
	for _, waiting := range progress.GetWaitingReasons() {
		if !rollout.IsObstacle(waiting.GetReason()) {
			reasons, messages = append(reasons, waiting.GetReason()), append(messages, waiting.GetMessage())
		}
	}
	pod.Reason = cmp.Or(strings.Join(reasons, " or "), reasonStarting)
	pod.Trouble = cmp.Or(strings.Join(messages, "; or "), "it is about to be created")
}

// podState is how a pod is, and unless that is well, why.
type podState struct {
	health          pb.Health
	reason, message string
}

func stateOf(pod *pb.Pod) podState {
	switch connectivity := apiv1.Connectivity(pod.GetConnectivity()); {
	case pod.GetDue():
		return podState{pb.Health_HEALTH_WAITING, pod.GetReason(), pod.GetTrouble()}
	case pod.GetTrouble() != "":
		return podState{pb.Health_HEALTH_FAILING, pod.GetReason(), pod.GetTrouble()}
	case !pod.GetReady():
		return podState{pb.Health_HEALTH_WAITING, reasonNotReady, cmp.Or(pod.GetConnectivityMessage(), "it is not Ready")}
	case connectivity == apiv1.ConnectivityNone:
		return podState{pb.Health_HEALTH_FAILING, reasonConnectivity + pod.GetConnectivity(), pod.GetConnectivityMessage()}
	case connectivity == apiv1.ConnectivityPartial:
		return podState{pb.Health_HEALTH_WAITING, reasonConnectivity + pod.GetConnectivity(), pod.GetConnectivityMessage()}
	case pod.GetDegradedReason() != "":
		return podState{pb.Health_HEALTH_WAITING, pod.GetDegradedReason(), pod.GetDegradedMessage()}
	default:
		return podState{health: pb.Health_HEALTH_OK}
	}
}

func countPods(pods []*pb.Pod) *pb.PodCounts {
	counts := map[pb.Health]int32{}
	for _, pod := range pods {
		counts[stateOf(pod).health]++
	}
	return &pb.PodCounts{Ok: counts[pb.Health_HEALTH_OK], Waiting: counts[pb.Health_HEALTH_WAITING], Failing: counts[pb.Health_HEALTH_FAILING]}
}

// troublesOf groups pods by step and reason, so that one crash is not lost among thousands that wait. Each group names at most limit.
func troublesOf(pods []*pb.Pod, limit int) (troubles []*pb.PodTrouble) {
	type kind struct {
		step   key
		health pb.Health
		reason string
	}
	groups := map[kind][]*pb.Pod{}
	for _, pod := range pods {
		if state := stateOf(pod); state.health != pb.Health_HEALTH_OK {
			k := kind{key{pod.GetNamespace(), pod.GetStep()}, state.health, state.reason}
			groups[k] = append(groups[k], pod)
		}
	}
	for _, k := range slices.SortedFunc(maps.Keys(groups), func(a, b kind) int {
		return cmp.Or(cmp.Compare(b.health, a.health), cmp.Compare(patience(a.reason), patience(b.reason)),
			cmp.Compare(a.step.namespace, b.step.namespace), cmp.Compare(a.step.name, b.step.name), cmp.Compare(a.reason, b.reason))
	}) {
		members := groups[k]
		slices.SortFunc(members, func(a, b *pb.Pod) int {
			return cmp.Or(cmp.Compare(a.GetSubject(), b.GetSubject()), cmp.Compare(a.GetName(), b.GetName()))
		})
		trouble := &pb.PodTrouble{Namespace: k.step.namespace, Step: k.step.name, Reason: k.reason, Health: k.health, Count: int32(len(members))}
		for _, pod := range members[:min(len(members), limit)] {
			trouble.Pods = append(trouble.Pods, podVertex(pod))
		}
		troubles = append(troubles, trouble)
	}
	return troubles
}

// patience ranks the reasons that pass by themselves behind all others.
func patience(reason string) int {
	return slices.Index([]string{reasonNotReady, reasonStarting, rollout.ReasonWaitingForSource}, reason)
}

// causesOf sums up a step's troubles, such as "15 waiting: …". Pods that are merely starting are none.
func causesOf(troubles []*pb.PodTrouble) string {
	var causes []string
	for _, trouble := range troubles {
		if reason := trouble.GetReason(); reason != reasonStarting && reason != reasonNotReady && len(causes) < 3 {
			causes = append(causes, fmt.Sprintf("%d %s: %s", trouble.GetCount(), healthWords[trouble.GetHealth()], cmp.Or(trouble.GetPods()[0].GetMessage(), reason)))
		}
	}
	return strings.Join(causes, "; ")
}
