package main

import (
	"context"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ndb "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/tools/localcluster"
)

var ndbClusters = database{
	name: "ndb", row: "resident-200-ndb-clusters", kind: ndb.GroupVersion.WithKind(ndb.ClusterKind),
	addToScheme: ndb.AddToScheme, add: (*cluster).addNDB,
}

// ndbMembers are the nodes of each cluster, as its management nodes see them.
var ndbMembers = []*pb.Member{
	{Id: node.FirstManagementID, Status: "CONNECTED"}, {Id: node.FirstManagementID + 1, Status: "CONNECTED"},
	{Id: node.FirstDataID, Status: "STARTED", Grouped: true}, {Id: node.FirstDataID + 1, Status: "STARTED", Grouped: true},
}

// addNDB creates a cluster with two nodes of each type.
func (c *cluster) addNDB(ctx context.Context, number int) error {
	const each = 2
	created := &ndb.Ndb{ObjectMeta: metav1.ObjectMeta{Namespace: localcluster.Namespace, Name: fmt.Sprint("c", number)}}
	created.Spec.Ndbd.Nodes, created.Spec.Mysqld.Replicas = each, new(int32(each))
	err := c.client.Create(ctx, created)
	if err != nil {
		return err
	}
	for i, set := range names.Sets(created) {
		for ordinal, pod := range set.PodNames() {
			agent := &ndbAgent{node: &pb.Node{State: pb.State_STATE_UP, Generation: 1, Version: created.Spec.Version}}
			if set.Type == node.Management {
				agent.node.Members = ndbMembers
			}
			if set.Type == node.SQL {
				agent.node.Server = &pb.Server{Ready: true}
			}
			err := c.standIn(ctx, names.OperatorSecret(created), pod, standInAddress(number, i*each+ordinal), &pb.AgentService_ServiceDesc, agent)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// ndbAgent stands in for the agent of a node that is up, and takes any accounts at once.
type ndbAgent struct {
	pb.UnimplementedAgentServiceServer
	mu   sync.Mutex
	node *pb.Node
}

func (a *ndbAgent) GetNode(context.Context, *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return &pb.GetNodeResponse{Node: proto.CloneOf(a.node)}, nil
}

func (a *ndbAgent) Configure(_ context.Context, request *pb.ConfigureRequest) (*pb.ConfigureResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.node.Server = &pb.Server{Ready: true, Configured: request.GetVersion()}
	return &pb.ConfigureResponse{}, nil
}
