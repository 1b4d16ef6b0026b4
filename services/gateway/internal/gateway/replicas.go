package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// behind is a service behind the gateway. One that is turned off has no addresses.
type behind struct{ name, addresses string }

// everyReplica calls every replica of every service behind the gateway, as only the leader among
// them acts. It fails if none of a service's replicas answers.
func (g *gateway) everyReplica(ctx context.Context, call func(context.Context, pb.AdminServiceClient) error) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	services := slices.DeleteFunc([]behind{
		{"matcher", g.service.Matcher}, {"scheduler", g.service.Scheduler},
		{"pod manager", g.service.PodManager}, {"pipeline manager", g.service.PipelineManager},
		{"coordinator", g.service.Coordinator}, {"workflow manager", g.workflowManager},
	}, func(each behind) bool { return each.addresses == "" })
	var calls sync.WaitGroup
	outcomes := make([][]error, len(services))
	for i, each := range services {
		replicas, err := service.Resolve(ctx, each.addresses)
		outcomes[i] = make([]error, len(replicas))
		if err != nil {
			outcomes[i] = []error{err}
		}
		for j, address := range replicas {
			calls.Go(func() { outcomes[i][j] = g.callReplica(ctx, address, call) })
		}
	}
	calls.Wait()
	for i, each := range services {
		if !slices.Contains(outcomes[i], nil) {
			return unavailable(each.name, outcomes[i][0])
		}
	}
	return nil
}

func (g *gateway) callReplica(ctx context.Context, address string, call func(context.Context, pb.AdminServiceClient) error) error {
	connection, err := g.service.Dial(address)
	if err != nil {
		return err
	}
	defer connection.Close()
	if err := call(ctx, pb.NewAdminServiceClient(connection)); err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}

func (g *gateway) TriggerUpdate(ctx context.Context, _ *pb.TriggerUpdateRequest) (*pb.TriggerUpdateResponse, error) {
	return &pb.TriggerUpdateResponse{}, g.everyReplica(ctx, func(ctx context.Context, replica pb.AdminServiceClient) error {
		_, err := replica.Recheck(ctx, &pb.RecheckRequest{})
		return err
	})
}

// activities returns the activity of the replicas that answer.
func (g *gateway) activities(ctx context.Context) []*pb.Activity {
	var mu sync.Mutex
	var all []*pb.Activity
	_ = g.everyReplica(ctx, func(ctx context.Context, replica pb.AdminServiceClient) error { // a gap in the list says enough
		response, err := replica.GetActivity(ctx, &pb.GetActivityRequest{})
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, response.GetActivity())
		}
		return err
	})
	slices.SortFunc(all, func(a, b *pb.Activity) int {
		return cmp.Or(cmp.Compare(a.GetService(), b.GetService()), cmp.Compare(a.GetReplica(), b.GetReplica()))
	})
	return all
}

func (g *gateway) GetStatistics(ctx context.Context, _ *pb.GetStatisticsRequest) (*pb.GetStatisticsResponse, error) {
	services := slices.DeleteFunc(g.activities(ctx), func(activity *pb.Activity) bool { return activity.GetStatistics() == nil })
	return &pb.GetStatisticsResponse{Enabled: len(services) > 0, Services: services}, nil
}
