package placement

import (
	"bitflow.com/bitflow/libs/analysis/podstate"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Occupant returns a pod as placement sees it, given its step's demand. A fixed one keeps its size.
func Occupant(pod *podstate.Pod, demand *pb.Demand, fixed bool) *pb.Occupant {
	o := &pb.Occupant{Namespace: pod.Namespace, Pod: pod.Name, Extended: pod.Extended}
	for _, c := range pod.Containers {
		container := &pb.Container{Name: c.Name, Fixed: fixed || c.Own == nil}
		if container.GetFixed() {
			container.Request, container.Limit = c.Spec.Request.Proto(), c.Held().Proto()
		} else {
			container.Request, container.Limit = c.Own.Request.Proto(), c.Own.Limit.Proto()
			container.Minimum = minimumOf(demand, c.Name)
		}
		o.Containers = append(o.Containers, container)
	}
	return o
}

// minimumOf goes by the step as it is now: minResources is no part of the fingerprint, and takes
// effect by a resize.
func minimumOf(demand *pb.Demand, container string) (minimum *pb.Size) {
	for _, c := range demand.GetContainers() {
		minimum = c.GetMinimum()
		if c.GetName() == container {
			break
		}
	}
	return minimum
}

// Occupancy returns what each node holds, from a list of pods. One whose step has no demand keeps its size.
func Occupancy(pods []*podstate.Pod, demandOf func(*podstate.Pod) *pb.Demand) map[string][]*pb.Occupant {
	occupancy := map[string][]*pb.Occupant{}
	for _, pod := range pods {
		if !pod.Ended() {
			demand := demandOf(pod)
			occupancy[pod.Node] = append(occupancy[pod.Node], Occupant(pod, demand, demand == nil || pod.Terminating()))
		}
	}
	return occupancy
}
