package gateway

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"strings"

	"bitflow.com/bitflow/libs/analysis/listing"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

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

func stepID(step key) string { return "step/" + step.namespace + "/" + step.name }

// stepVertex takes the step's region or nil, and the troubles of all its pods.
func stepVertex(step *pb.StepStatus, region *pb.Region, troubles []*pb.PodTrouble) *pb.Vertex {
	progress := step.GetProgress()
	vertex := &pb.Vertex{
		Id: stepID(keyOf(step)), Kind: pb.VertexKind_VERTEX_KIND_STEP,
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
	state := listing.StateOf(pod)
	vertex := &pb.Vertex{
		Id: "pod/" + pod.GetNamespace() + "/" + pod.GetName(), Kind: pb.VertexKind_VERTEX_KIND_POD,
		Namespace: pod.GetNamespace(), Name: pod.GetName(), Step: pod.GetStep(), Pod: pod.GetName(), Subject: pod.GetSubject(),
		Detail: strings.TrimSpace(pod.GetGroup() + " on " + pod.GetNode()), Health: state.Health,
		Message: state.Message, Connectivity: pod.GetConnectivity(),
	}
	if pod.GetDue() {
		vertex.Name, vertex.Detail = cmp.Or(pod.GetSubject(), pod.GetStep()), "no pod of "+pod.GetStep()+" yet"
	}
	if pod.Shard != nil {
		vertex.Detail += ", " + shareOf(pod)
	}
	if sources := pod.GetSources(); len(sources) > 0 {
		vertex.Source = sources[0]
	}
	return vertex
}

func shareOf(pod *pb.Pod) string {
	if pod.GetSourceCount() == 1 {
		return fmt.Sprintf("shard %d with 1 source", pod.GetShard())
	}
	return fmt.Sprintf("shard %d with %d sources", pod.GetShard(), pod.GetSourceCount())
}

func sourceHealth(source *pb.SourceStatus) pb.Health {
	return listing.SourceHealth(source.GetValidationError() != "", source.GetReady())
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

// setVertex stands for the sources of that health which just those steps read.
func setVertex(namespace string, health pb.Health, steps []string) *pb.Vertex {
	return &pb.Vertex{Id: setID(namespace, health, steps), Kind: pb.VertexKind_VERTEX_KIND_SOURCES, Namespace: namespace, Health: health}
}

func setID(namespace string, health pb.Health, steps []string) string {
	return "sources/" + namespace + "/" + digest(health.String(), steps)
}

// describeSet takes the name of the set's first source, and what is wrong with that.
func describeSet(set *pb.Vertex, size int, first, message string) {
	if size > 1 {
		set.Name, set.Detail = fmt.Sprintf("%d sources", size), first+", …"
	} else {
		set.Name, set.Source, set.Detail = first, first, "source"
	}
	set.Message = message
	set.Detail = cmp.Or(map[pb.Health]string{pb.Health_HEALTH_IDLE: "taken by no step", pb.Health_HEALTH_FAILING: "invalid"}[set.GetHealth()], set.GetDetail())
}

// describeOthers takes the number of members that are not shown, by health.
func describeOthers(others *pb.Vertex, counts map[pb.Health]int) {
	total := 0
	for health, count := range counts {
		total, others.Health = total+count, max(others.GetHealth(), health)
	}
	others.Name = fmt.Sprintf("%d more", total)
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
