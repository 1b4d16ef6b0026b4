package gateway

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"strings"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func stepHealth(step *pb.Step) pb.Health {
	switch progress := step.GetProgress(); {
	case step.GetValidationError() != "":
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

// connectivityOf puts a step's counts into words, such as "2 Full, 1 Partial".
func connectivityOf(progress *pb.Progress) string {
	var words []string
	add := func(count int32, state apiv1.Connectivity) {
		if count > 0 {
			words = append(words, fmt.Sprint(count, " ", state))
		}
	}
	add(progress.GetConnectivity().GetFull(), apiv1.ConnectivityFull)
	add(progress.GetConnectivity().GetPartial(), apiv1.ConnectivityPartial)
	add(progress.GetConnectivity().GetNone(), apiv1.ConnectivityNone)
	return strings.Join(words, ", ")
}

// stepVertex takes the step's region or nil, and the troubles of all its pods.
func stepVertex(step *pb.StepStatus, region *pb.Region, troubles []*pb.PodTrouble) *pb.Vertex {
	progress := step.GetProgress()
	vertex := &pb.Vertex{
		Id: "step/" + step.GetNamespace() + "/" + step.GetName(), Kind: pb.VertexKind_VERTEX_KIND_STEP,
		Namespace: step.GetNamespace(), Name: step.GetName(), Health: step.GetHealth(),
		Detail:       fmt.Sprintf("%s, %d/%d ready", step.GetType(), progress.GetReadyPods(), progress.GetDesiredPods()),
		Connectivity: step.GetConnectivity(), Region: region.GetName(), RegionState: region.GetState(),
	}
	switch {
	case step.GetValidationError() != "":
		vertex.Detail, vertex.Message = "invalid", step.GetValidationError()
	case step.GetHealth() == pb.Health_HEALTH_IDLE, !progress.GetReady(), progress.GetProgressing():
		// There is room for the start of a message only, and that of the status repeats the counts.
		_, findings, _ := strings.Cut(progress.GetMessage(), "; ")
		vertex.Message = cmp.Or(causesOf(troubles), findings, progress.GetMessage())
	case region.GetHealth() > step.GetHealth():
		vertex.Health, vertex.Message = region.GetHealth(), region.GetMessage()
	default:
		vertex.Message = cmp.Or(causesOf(troubles), progress.GetDegradedMessage())
	}
	return vertex
}

func podVertex(pod *pb.Pod) *pb.Vertex {
	state := stateOf(pod)
	vertex := &pb.Vertex{
		Id: "pod/" + pod.GetNamespace() + "/" + pod.GetName(), Kind: pb.VertexKind_VERTEX_KIND_POD,
		Namespace: pod.GetNamespace(), Name: pod.GetName(), Step: pod.GetStep(), Pod: pod.GetName(), Subject: pod.GetSubject(),
		Detail: strings.TrimSpace(pod.GetGroup() + " on " + pod.GetNode()), Health: state.health,
		Message: state.message, Connectivity: pod.GetConnectivity(),
	}
	if pod.GetDue() {
		vertex.Name, vertex.Detail = cmp.Or(pod.GetSubject(), pod.GetStep()), "no pod of "+pod.GetStep()+" yet"
	}
	if sources := pod.GetSources(); len(sources) > 0 {
		vertex.Source = sources[0]
	}
	return vertex
}

func sourceHealth(source *pb.SourceStatus) pb.Health {
	switch {
	case source.GetValidationError() != "":
		return pb.Health_HEALTH_FAILING
	case !source.GetReady():
		return pb.Health_HEALTH_WAITING
	default:
		return pb.Health_HEALTH_OK
	}
}

func sourceVertex(source *pb.SourceStatus, read bool) *pb.Vertex {
	vertex := &pb.Vertex{
		Id: "source/" + source.GetNamespace() + "/" + source.GetName(), Kind: pb.VertexKind_VERTEX_KIND_SOURCE,
		Namespace: source.GetNamespace(), Name: source.GetName(),
		Detail: source.GetUrl(), Health: sourceHealth(source), Message: source.GetValidationError(),
	}
	if !read {
		vertex.Health = max(vertex.GetHealth(), pb.Health_HEALTH_IDLE)
	}
	return vertex
}

func describeSources(set *pb.Vertex, members []*pb.Vertex) {
	if len(members) > 1 {
		set.Name, set.Detail = fmt.Sprintf("%d sources", len(members)), members[0].GetName()+", …"
	} else {
		set.Name, set.Source, set.Detail = members[0].GetName(), members[0].GetName(), "source"
	}
	set.Message = members[0].GetMessage()
	set.Detail = cmp.Or(map[pb.Health]string{pb.Health_HEALTH_IDLE: "taken by no step", pb.Health_HEALTH_FAILING: "invalid"}[set.GetHealth()], set.GetDetail())
}

// describeOthers takes the members that are not shown, the worst first.
func describeOthers(others *pb.Vertex, hidden []*pb.Vertex) {
	others.Name, others.Health = fmt.Sprintf("%d more", len(hidden)), max(hidden[0].GetHealth(), pb.Health_HEALTH_IDLE)
	counts := map[pb.Health]int{}
	for _, member := range hidden {
		counts[member.GetHealth()]++
	}
	var parts []string
	for _, health := range []pb.Health{pb.Health_HEALTH_FAILING, pb.Health_HEALTH_WAITING} {
		if counts[health] > 0 {
			parts = append(parts, fmt.Sprint(counts[health], " ", healthWords[health]))
		}
	}
	others.Message = strings.Join(parts, ", ")
}

// digest keeps an id short enough for a query, however many steps it stands for.
func digest(state string, steps []string) string {
	hash := fnv.New64a()
	fmt.Fprint(hash, state, steps)
	return fmt.Sprintf("%016x", hash.Sum64())
}
