package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	k8ssandra "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/tools/localcluster"
)

var cassandraClusters = database{
	name: "cassandra", row: "resident-200-clusters", kind: k8ssandra.GroupVersion.WithKind(k8ssandra.ClusterKind),
	addToScheme: k8ssandra.AddToScheme, add: (*cluster).addCassandra,
}

func (c *cluster) addCassandra(ctx context.Context, number int) error {
	name := fmt.Sprint("c", number)
	k := &k8ssandra.K8ssandraCluster{ObjectMeta: metav1.ObjectMeta{Namespace: localcluster.Namespace, Name: name}}
	k.Spec.Cassandra.Datacenters = []k8ssandra.DatacenterTemplate{{Name: "dc1", Size: 3}}
	err := c.client.Create(ctx, k)
	if err != nil {
		return err
	}
	ring := make([]*pb.Peer, 3)
	for i := range ring {
		ring[i] = &pb.Peer{HostId: fmt.Sprint(name, "-", i), Address: standInAddress(number, i), Datacenter: "dc1", Rack: "default", Live: true}
	}
	for i, peer := range ring {
		agent := &cassandraAgent{node: &pb.Node{
			State: pb.State_STATE_UP, HostId: peer.GetHostId(), Marks: map[string]string{}, UpFor: durationpb.New(time.Hour), Version: "5.0.9",
			Serving: true, SchemaAgreed: true, Ring: slices.Clone(ring), Keyspaces: []*pb.Keyspace{{Name: "system_auth", Replicas: map[string]int32{"dc1": 3}}},
		}}
		err := c.standIn(ctx, name+"-operator", fmt.Sprint(name, "-dc1-default-sts-", i), peer.GetAddress(), &pb.AgentService_ServiceDesc, agent)
		if err != nil {
			return err
		}
	}
	return nil
}

// cassandraAgent stands in for the agent of a node that is up, and whose every task succeeds at once.
type cassandraAgent struct {
	pb.UnimplementedAgentServiceServer
	mu   sync.Mutex
	node *pb.Node
}

func (s *cassandraAgent) GetNode(context.Context, *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &pb.GetNodeResponse{Node: proto.CloneOf(s.node)}, nil
}

func (s *cassandraAgent) Mark(_ context.Context, request *pb.MarkRequest) (*pb.MarkResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.node.GetMarks(), request.GetMarks())
	return &pb.MarkResponse{}, nil
}

func (s *cassandraAgent) StartTask(ctx context.Context, request *pb.StartTaskRequest) (*pb.StartTaskResponse, error) {
	_, err := s.Mark(ctx, &pb.MarkRequest{Marks: request.GetTask().GetMarks()})
	return &pb.StartTaskResponse{}, err
}

func (*cassandraAgent) Execute(context.Context, *pb.ExecuteRequest) (*pb.ExecuteResponse, error) {
	return &pb.ExecuteResponse{}, nil
}
