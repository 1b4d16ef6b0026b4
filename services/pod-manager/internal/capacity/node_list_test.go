package capacity

import (
	"context"
	"io"
	"testing"

	"google.golang.org/grpc"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// growingCluster stands in for a scheduler, which has one more node each time that it is asked.
type growingCluster struct {
	pb.SchedulerServiceClient
	grpc.ClientStream
	layouts []*pb.Layout
	sent    chan *pb.PlaceResponse
}

func (c *growingCluster) Place(context.Context, ...grpc.CallOption) (pb.SchedulerService_PlaceClient, error) {
	c.sent = make(chan *pb.PlaceResponse)
	return c, nil
}

func (c *growingCluster) Send(*pb.PlaceRequest) error {
	c.layouts = append(c.layouts, &pb.Layout{})
	c.sent <- &pb.PlaceResponse{Layouts: c.layouts, Complete: true}
	return nil
}

func (c *growingCluster) Recv() (*pb.PlaceResponse, error) {
	if response := <-c.sent; response != nil {
		return response, nil
	}
	return nil, io.EOF
}

func TestTheNodesAreAskedForOnlyAfterANoticeOrALostSession(t *testing.T) {
	cluster := &growingCluster{}
	list := NewNodeList(cluster)
	expect := func(when string, want int) {
		for range 2 {
			if layouts, err := list.Layouts(t.Context()); len(layouts) != want || err != nil {
				t.Fatalf("%s: got %d nodes and %v, want %d", when, len(layouts), err, want)
			}
		}
	}
	expect("at first", 1)
	cluster.sent <- &pb.PlaceResponse{Notice: &pb.Notice{AllNodes: true}}
	cluster.sent <- &pb.PlaceResponse{} // Once this is taken, the notice has been acted on.
	expect("after a notice", 2)
	close(cluster.sent)
	<-list.session.ended
	expect("after a lost session", 3)
	close(cluster.sent)
}
