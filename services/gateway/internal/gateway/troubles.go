package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/analysis/listing"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/spec"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// reasonStarting is that of a pod which is due, and which nothing holds back.
const reasonStarting = "Starting"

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

func countPods(pods []*pb.Pod) *pb.PodCounts {
	counts := map[pb.Health]int32{}
	for _, pod := range pods {
		counts[listing.StateOf(pod).Health]++
	}
	return &pb.PodCounts{Ok: counts[pb.Health_HEALTH_OK], Waiting: counts[pb.Health_HEALTH_WAITING], Failing: counts[pb.Health_HEALTH_FAILING]}
}

// troublesOf groups pods by step and reason, so that one crash is not lost among thousands that wait. Each group names at most limit.
// A pod stands also for as many others as leftOut says.
func troublesOf(pods []*pb.Pod, leftOut map[*pb.Pod]int32, limit int) (troubles []*pb.PodTrouble) {
	type kind struct {
		step   key
		health pb.Health
		reason string
	}
	groups := map[kind][]*pb.Pod{}
	for _, pod := range pods {
		if state := listing.StateOf(pod); state.Health != pb.Health_HEALTH_OK {
			k := kind{key{pod.GetNamespace(), pod.GetStep()}, state.Health, state.Reason}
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
		for _, pod := range members {
			trouble.Count += leftOut[pod]
		}
		for _, pod := range members[:min(len(members), limit)] {
			trouble.Pods = append(trouble.Pods, podVertex(pod))
		}
		troubles = append(troubles, trouble)
	}
	return troubles
}

func byStep(troubles []*pb.PodTrouble) map[key][]*pb.PodTrouble {
	grouped := map[key][]*pb.PodTrouble{}
	for _, trouble := range troubles {
		step := key{trouble.GetNamespace(), trouble.GetStep()}
		grouped[step] = append(grouped[step], trouble)
	}
	return grouped
}

// patience ranks the reasons that pass by themselves behind all others.
func patience(reason string) int {
	return slices.Index([]string{listing.ReasonNotReady, reasonStarting, rollout.ReasonWaitingForSource}, reason)
}

// causesOf sums up a step's troubles, such as "15 waiting: …". Pods that are merely starting are none.
func causesOf(troubles []*pb.PodTrouble) string {
	var causes []string
	for _, trouble := range troubles {
		if reason := trouble.GetReason(); reason != reasonStarting && reason != listing.ReasonNotReady && len(causes) < 3 {
			causes = append(causes, fmt.Sprintf("%d %s: %s", trouble.GetCount(), healthWords[trouble.GetHealth()], cmp.Or(trouble.GetPods()[0].GetMessage(), reason)))
		}
	}
	return strings.Join(causes, "; ")
}
