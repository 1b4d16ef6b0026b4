package scheduler

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// session is one stream of Place.
type session struct {
	occupancy map[string][]*pb.Occupant
	placer    *placement.Placer
	random    *rand.Rand
	// stale, under the scheduler's lock, is the nodes to give notice of.
	stale sets.Set[string]
	wake  chan struct{}
}

func (c *scheduler) Place(stream pb.SchedulerService_PlaceServer) error {
	if !c.service.Ready() {
		return service.ErrUnsynced
	}
	s := &session{
		occupancy: map[string][]*pb.Occupant{},
		placer:    placement.NewPlacer(),
		random:    rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		stale:     sets.New[string](),
		wake:      make(chan struct{}, 1),
	}
	c.mu.Lock()
	c.sessions.Insert(s)
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.sessions.Delete(s)
	}()

	batches, ended := make(chan *pb.PlaceRequest), make(chan error, 1)
	go func() { ended <- receiveBatches(stream, batches) }()
	for {
		var response *pb.PlaceResponse
		var err error
		select {
		case batch := <-batches:
			response, err = c.answer(stream.Context(), s, batch)
		case <-s.wake:
			response = c.notice(s)
		case err := <-ended:
			return err
		case <-c.service.Stopping():
			return service.ErrStopping
		}
		if err == nil {
			err = service.SendSplit(response, stream.Send)
		}
		if err != nil {
			return err
		}
	}
}

func receiveBatches(stream pb.SchedulerService_PlaceServer, batches chan<- *pb.PlaceRequest) error {
	for batch := (*pb.PlaceRequest)(nil); ; {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if batch == nil {
			batch = chunk // Most batches are one chunk, which a merge would copy.
		} else {
			proto.Merge(batch, chunk)
		}
		if !batch.GetComplete() {
			continue
		}
		select {
		case batches <- batch:
			batch = nil
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
	}
}

func (c *scheduler) notice(s *session) *pb.PlaceResponse {
	c.mu.Lock()
	defer c.mu.Unlock()
	notice := &pb.Notice{AllNodes: s.stale.Has("")}
	notice.Nodes = s.stale.Delete("").UnsortedList()
	clear(s.stale)
	return &pb.PlaceResponse{Notice: notice}
}

func (c *scheduler) answer(ctx context.Context, s *session, batch *pb.PlaceRequest) (response *pb.PlaceResponse, err error) {
	defer func(began time.Time) { c.service.Checked(began, err) }(time.Now())
	for _, occupancy := range batch.GetOccupancy() {
		s.occupancy[occupancy.GetNode()] = occupancy.GetOccupants()
		if len(occupancy.GetOccupants()) == 0 {
			delete(s.occupancy, occupancy.GetNode())
		}
	}
	cluster := c.cluster()
	cluster.Occupancy, cluster.Random = s.occupancy, s.random
	if only := sets.New(batch.GetOnlyNodes()...); len(only) > 0 {
		cluster.Nodes = slices.DeleteFunc(slices.Clone(cluster.Nodes), func(node *corev1.Node) bool { return !only.Has(node.Name) })
	}
	if cluster.Nodes, err = c.refreshDrained(ctx, cluster.Nodes, batch.GetNewcomers()); err != nil {
		return nil, status.Errorf(codes.Unavailable, "read a node: %v", err)
	}
	if response, err = s.placer.Place(cluster, batch); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	response.Complete = true
	return response, nil
}

// refreshDrained reads again the nodes from which newcomers were evicted. A drain cordons first,
// but the pod manager can learn of the eviction before our watch brings the cordon.
func (c *scheduler) refreshDrained(ctx context.Context, nodes []*corev1.Node, newcomers []*pb.Newcomer) ([]*corev1.Node, error) {
	drained := sets.New[string]()
	for _, newcomer := range newcomers {
		if newcomer.GetEvicted() {
			drained.Insert(newcomer.GetPreviousNode())
		}
	}
	if len(drained) == 0 {
		return nodes, nil
	}
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		if drained.Has(node.Name) && !node.Spec.Unschedulable {
			// A node that is gone stays without conditions, and so is not Ready.
			nodes[i] = &corev1.Node{}
			nodes[i].Name = node.Name
			if err := c.service.Client.Get(ctx, client.ObjectKeyFromObject(node), nodes[i]); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
		}
	}
	return nodes, nil
}
