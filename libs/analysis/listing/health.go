package listing

import (
	"cmp"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// The reasons of a pod that runs, but is not well.
const (
	ReasonNotReady     = "NotReady"
	reasonConnectivity = "Connectivity"
)

// Urgency has the healths in the order in which they deserve a place, where there is not room for all.
var Urgency = []pb.Health{pb.Health_HEALTH_FAILING, pb.Health_HEALTH_WAITING, pb.Health_HEALTH_OK, pb.Health_HEALTH_IDLE}

// StepHealth tells how a step is. Its progress may be nil.
func StepHealth(validationError string, progress *pb.Progress) pb.Health {
	switch {
	case validationError != "":
		return pb.Health_HEALTH_FAILING
	case progress == nil, progress.GetProgressing():
		return pb.Health_HEALTH_WAITING
	case progress.GetDesiredPods() == 0:
		return pb.Health_HEALTH_IDLE
	case !progress.GetReady(), progress.GetConnectivity().GetNone() > 0:
		return pb.Health_HEALTH_FAILING
	case progress.GetConnectivity().GetPartial() > 0, progress.GetDegradedReason() != "":
		return pb.Health_HEALTH_WAITING
	default:
		return pb.Health_HEALTH_OK
	}
}

// SourceHealth tells how a source is.
func SourceHealth(invalid, ready bool) pb.Health {
	switch {
	case invalid:
		return pb.Health_HEALTH_FAILING
	case !ready:
		return pb.Health_HEALTH_WAITING
	default:
		return pb.Health_HEALTH_OK
	}
}

// PodState is how a pod is, and unless that is well, why.
type PodState struct {
	Health          pb.Health
	Reason, Message string
}

// StateOf tells how a pod is.
func StateOf(pod *pb.Pod) PodState {
	switch connectivity := apiv1.Connectivity(pod.GetConnectivity()); {
	case pod.GetDue():
		return PodState{pb.Health_HEALTH_WAITING, pod.GetReason(), pod.GetTrouble()}
	case pod.GetTrouble() != "":
		return PodState{pb.Health_HEALTH_FAILING, pod.GetReason(), pod.GetTrouble()}
	case !pod.GetReady():
		return PodState{pb.Health_HEALTH_WAITING, ReasonNotReady, cmp.Or(pod.GetConnectivityMessage(), "it is not Ready")}
	case connectivity == apiv1.ConnectivityNone:
		return PodState{pb.Health_HEALTH_FAILING, reasonConnectivity + pod.GetConnectivity(), pod.GetConnectivityMessage()}
	case connectivity == apiv1.ConnectivityPartial:
		return PodState{pb.Health_HEALTH_WAITING, reasonConnectivity + pod.GetConnectivity(), pod.GetConnectivityMessage()}
	case pod.GetDegradedReason() != "":
		return PodState{pb.Health_HEALTH_WAITING, pod.GetDegradedReason(), pod.GetDegradedMessage()}
	default:
		return PodState{Health: pb.Health_HEALTH_OK}
	}
}

// CompareSets puts first the sets of sources that most deserve to be drawn: those in trouble, then the largest.
func CompareSets(a, b *pb.SourceSet) int {
	trouble := func(set *pb.SourceSet) pb.Health { return max(set.GetHealth(), pb.Health_HEALTH_IDLE) }
	return cmp.Or(cmp.Compare(trouble(b), trouble(a)), cmp.Compare(b.GetSize(), a.GetSize()),
		cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetFirst(), b.GetFirst()))
}
