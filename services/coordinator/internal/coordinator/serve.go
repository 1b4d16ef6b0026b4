package coordinator

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/region"
	"bitflow.com/bitflow/libs/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func (c *coordinator) Sync(_ context.Context, request *pb.SyncRequest) (*pb.SyncResponse, error) {
	if !c.service.Ready() {
		return nil, service.ErrUnsynced
	}
	r := c.regionOf(types.NamespacedName{Namespace: request.GetNamespace(), Name: request.GetStep()}, request.GetPod())
	if r == nil {
		return &pb.SyncResponse{Directive: &pb.Directive{}}, nil
	}
	if c.reports.take(types.UID(request.GetPodUid()), request.GetReport()) {
		c.work.Add(types.NamespacedName{Namespace: r.Namespace, Name: r.Name})
	}
	return &pb.SyncResponse{Directive: region.Direct(r, request.GetPod(), request.GetReport().GetInstance())}, nil
}

// regionOf returns the region that a pod is in, or will be. It needs no leader, so a new pod is
// told at once whether to wait.
func (c *coordinator) regionOf(step types.NamespacedName, pod string) *apiv1.BitflowRegion {
	regions := c.regionsIn(step.Namespace)
	hasAgent := func(name string) bool {
		known := c.mirror.Read(types.NamespacedName{Namespace: step.Namespace, Name: name}).Step
		return known != nil && known.Spec.Agent
	}
	if hasAgent(step.Name) {
		if owner := region.Owner(regions, c.mirror.Read(step, pod).Assignments[pod].GetOrigin().GetLineage(), hasAgent); owner != nil {
			return owner
		}
	}
	// It is on its way out, or its step is invalid for now.
	if at := slices.IndexFunc(regions, func(r *apiv1.BitflowRegion) bool { return region.Has(r, pod) }); at >= 0 {
		return regions[at]
	}
	return nil
}

func (c *coordinator) ListRegions(_ *pb.ListRegionsRequest, stream pb.CoordinatorService_ListRegionsServer) error {
	if !c.service.Ready() {
		return service.ErrUnsynced
	}
	whole := &pb.ListRegionsResponse{}
	for _, r := range c.allRegions() {
		if !c.rivals.Have(r.Namespace) {
			whole.Regions = append(whole.Regions, region.Describe(r))
		}
	}
	slices.SortFunc(whole.Regions, func(a, b *pb.Region) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return service.SendSplit(whole, stream.Send)
}
