package coordinator

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/coordinator/internal/region"
)

func (c *coordinator) Sync(ctx context.Context, request *pb.SyncRequest) (*pb.SyncResponse, error) {
	if !c.service.Ready() {
		return nil, service.ErrUnsynced
	}
	r, err := c.observe(ctx, request.GetNamespace()).RegionOf(request.GetStep(), request.GetPod())
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	} else if r == nil {
		return &pb.SyncResponse{Directive: &pb.Directive{}}, nil
	}
	if c.reports.take(types.UID(request.GetPodUid()), request.GetReport()) {
		c.work.Add(types.NamespacedName{Namespace: r.Namespace, Name: r.Name})
	}
	return &pb.SyncResponse{Directive: region.Direct(r, request.GetPod(), request.GetReport().GetInstance())}, nil
}

func (c *coordinator) ListRegions(_ *pb.ListRegionsRequest, stream pb.CoordinatorService_ListRegionsServer) error {
	if !c.service.Ready() {
		return service.ErrUnsynced
	}
	whole := &pb.ListRegionsResponse{}
	for _, r := range c.allRegions() {
		if !c.namespaces.Taken(r.Namespace) {
			whole.Regions = append(whole.Regions, region.Describe(r))
		}
	}
	slices.SortFunc(whole.Regions, func(a, b *pb.Region) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return service.SendSplit(whole, stream.Send)
}
