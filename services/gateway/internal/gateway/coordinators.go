package gateway

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// reportTimeout is all that a frozen replica, or API server, can add to an agent's report.
	reportTimeout = 2 * time.Second
	// lookupEvery is well below the agents' poll, so that a new replica misses one report at most.
	lookupEvery = 2 * time.Second
)

// coordinators keeps a connection to each replica of the coordinator. They hold the agents'
// reports in memory, so one that is to take over has to have heard them all.
type coordinators struct {
	replicas atomic.Pointer[[]*grpc.ClientConn]
}

func newCoordinators(s *analysis.Service) *coordinators {
	c := &coordinators{}
	c.replicas.Store(new([]*grpc.ClientConn))
	s.Go(func(ctx context.Context) error {
		return c.follow(ctx, s.Coordinator, func(address string) (*grpc.ClientConn, error) { return s.Dial(address) })
	})
	return c
}

func (c *coordinators) follow(ctx context.Context, addresses string, dial func(string) (*grpc.ClientConn, error)) error {
	open := map[string]*grpc.ClientConn{}
	for ; ctx.Err() == nil; service.Pause(ctx, lookupEvery) {
		found, _ := service.Resolve(ctx, addresses)
		if len(found) == 0 {
			continue // it may be the name server that is unreachable
		}
		for address, connection := range open {
			if !slices.Contains(found, address) {
				_ = connection.Close() // the other replicas answer the calls that it has
				delete(open, address)
			}
		}
		for _, address := range found {
			if open[address] == nil {
				connection, err := dial(address)
				if err != nil {
					return err
				}
				open[address] = connection
			}
		}
		c.replicas.Store(new(slices.Collect(maps.Values(open))))
	}
	return nil
}

// sync passes a report to every replica.
func (c *coordinators) sync(ctx context.Context, request *pb.SyncRequest) (*pb.Directive, error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	replicas := *c.replicas.Load()
	answers := make([]answer, len(replicas))
	var calls sync.WaitGroup
	for i, replica := range replicas {
		calls.Go(func() {
			response, err := pb.NewCoordinatorServiceClient(replica).Sync(ctx, request)
			answers[i] = answer{response.GetDirective(), err}
		})
	}
	calls.Wait()
	return latest(answers)
}

type answer struct {
	directive *pb.Directive
	err       error
}

// latest returns the directive with the highest sequence. Without any, a refusal says more than a replica that is away.
func latest(answers []answer) (*pb.Directive, error) {
	best, failure := &pb.Directive{}, status.Error(codes.Unavailable, "no replica was found")
	for _, a := range answers {
		switch {
		case a.err == nil:
			failure = nil
			if a.directive != nil && a.directive.GetSequence() >= best.GetSequence() {
				best = a.directive
			}
		case status.Code(failure) == codes.Unavailable:
			failure = a.err
		}
	}
	return best, failure
}
