package region

import (
	"cmp"
	"slices"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Direct returns what a region asks of one process of a pod that belongs to it. It follows from the
// stored status alone, so no member ever acts on a decision that a crash could undo.
func Direct(r *apiv1.BitflowRegion, pod string, instance int64) *pb.Directive {
	status := &r.Status
	// An answer without a region has sequence 0, and must lose against this one.
	directive := &pb.Directive{Region: r.Name, RegionUid: string(r.UID), Sequence: max(status.Sequence, 1), State: string(status.State)}
	at := slices.IndexFunc(status.Members, func(member apiv1.RegionMember) bool { return member.Pod == pod && member.Instance == instance })
	if at < 0 || !working(status) {
		return directive
	}

	self, complete := status.Members[at], completeOf(status)
	epoch := &pb.Epoch{
		Number: status.Epoch, Restore: max(complete, self.Joined), Joining: self.Joined >= complete,
		Open:       status.State == apiv1.RegionProcessing || status.State == apiv1.RegionDraining,
		Checkpoint: status.LastCheckpoint, Draining: status.State == apiv1.RegionDraining,
		Complete: complete, Keep: max(slices.Min(append([]int64{complete}, status.CompleteCheckpoints...)), self.Joined),
	}
	for _, member := range status.Members {
		for _, input := range member.Inputs {
			if input.Pod == pod {
				epoch.Consumers = append(epoch.Consumers, member.Pod+"/"+input.Source)
			}
		}
	}
	for _, input := range self.Inputs {
		upstream := &pb.Upstream{Source: input.Source}
		if at, found := slices.BinarySearchFunc(status.Members, input.Pod, byPod); found {
			upstream.Address = status.Members[at].Address
		}
		epoch.Upstreams = append(epoch.Upstreams, upstream)
	}
	directive.Epoch = epoch
	return directive
}

// byPod is the order of a region's members.
func byPod(member apiv1.RegionMember, pod string) int { return cmp.Compare(member.Pod, pod) }

// Supersedes reports whether a pod's report is later than the one that is held. If that one has gone
// silent, any other process's is: a clock may have been set back between the two.
func Supersedes(next, held *pb.MemberReport, heldIsSilent bool) bool {
	if next.GetInstance() == held.GetInstance() {
		return next.GetSequence() > held.GetSequence()
	}
	return next.GetInstance() > held.GetInstance() || heldIsSilent
}
