package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	k8ssandra "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/tools/localcluster"
)

const (
	settledClusters = 200
	// quietTime has each cluster's nodes asked twice.
	quietTime = 2*time.Minute + 10*time.Second
)

var cassandraManagers = []string{"bitflow-datacenter-manager", "bitflow-k8ssandra-manager"}

func withCassandra(config *localcluster.Config) {
	config.Enable, config.ArgsOf = []string{"cassandra"}, map[string][]string{}
	for _, manager := range cassandraManagers {
		config.ArgsOf[manager] = []string{"-port-forward=false"}
	}
}

// settled weighs the real managers. Six hundred real nodes would not fit, so stand-ins on loopback answer for them.
func settled(ctx context.Context, c *cluster, r *report) error {
	err := errors.Join(k8ssandra.AddToScheme(c.client.Scheme()),
		c.ReplaceControllerManager(ctx, "--controllers=statefulset,serviceaccount", "--kube-api-qps=1000", "--kube-api-burst=1000"))
	if err != nil {
		return err
	}
	err = inParallel(0, settledClusters, func(number int) error { return c.addCassandra(ctx, number) })
	if err != nil {
		return err
	}
	err = eventually(ctx, func() error {
		var clusters k8ssandra.K8ssandraClusterList
		err := c.client.List(ctx, &clusters)
		for _, k := range clusters.Items {
			if !meta.IsStatusConditionTrue(k.Status.Conditions, k8ssandra.ConditionReady) {
				service.Pause(ctx, time.Second)
				return fmt.Errorf("%s is not Ready: %v", k.Name, k.Status.Conditions)
			}
		}
		return err
	})
	if err := errors.Join(err, c.waitIdle(ctx)); err != nil {
		return err
	}

	began := time.Now()
	service.Pause(ctx, quietTime)
	writes, _, err := c.writesSince(began)
	resident := c.memory("process_resident_memory_bytes", cassandraManagers...)
	r.limit("resident-200-clusters", "MiB", largest(resident)/mib, 100)
	r.note("Resident MiB with %d clusters:\t%s", settledClusters, perService(resident, mib))
	r.note("Writes in %v after they had settled, by resource:\t%v", quietTime, writes)
	return err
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
		ring[i] = &pb.Peer{HostId: fmt.Sprint(name, "-", i), Address: fmt.Sprintf("127.77.%d.%d", number, i+1), Datacenter: "dc1", Rack: "default", Live: true}
	}
	for i, peer := range ring {
		pod, secret := &corev1.Pod{}, &corev1.Secret{}
		err := eventually(ctx, func() error {
			service.Pause(ctx, 200*time.Millisecond)
			return errors.Join(c.client.Get(ctx, service.Beside(k, fmt.Sprint(name, "-dc1-default-sts-", i)), pod), c.client.Get(ctx, service.Beside(k, name+"-operator"), secret))
		})
		if err := errors.Join(err, serveStandIn(ctx, secret, peer, ring)); err != nil {
			return err
		}
		started := pod.DeepCopy()
		started.Status.Phase, started.Status.PodIP = corev1.PodRunning, peer.GetAddress()
		err = c.client.Status().Patch(ctx, started, client.MergeFrom(pod))
		if err != nil {
			return err
		}
	}
	return nil
}

// standIn is the agent of a node that is up, and whose every task succeeds at once.
type standIn struct {
	pb.UnimplementedAgentServiceServer
	mu   sync.Mutex
	node *pb.Node
}

func serveStandIn(ctx context.Context, secret *corev1.Secret, self *pb.Peer, ring []*pb.Peer) error {
	config, err := node.MutualTLS(secret.Data[node.KeyAuthority], secret.Data[node.KeyCertificate], secret.Data[node.KeyPrivate], node.ManagerName)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprint(self.GetAddress(), ":", node.AgentPort))
	if err != nil {
		return err
	}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(config)))
	pb.RegisterAgentServiceServer(server, &standIn{node: &pb.Node{
		State: pb.State_STATE_UP, HostId: self.GetHostId(), Marks: map[string]string{}, UpFor: durationpb.New(time.Hour), Version: "5.0.9",
		Serving: true, SchemaAgreed: true, Ring: slices.Clone(ring), Keyspaces: []*pb.Keyspace{{Name: "system_auth", Replicas: map[string]int32{"dc1": 3}}},
	}})
	context.AfterFunc(ctx, server.Stop)
	go func() { _ = server.Serve(listener) }() // it ends with the context
	return nil
}

func (s *standIn) GetNode(context.Context, *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &pb.GetNodeResponse{Node: proto.CloneOf(s.node)}, nil
}

func (s *standIn) Mark(_ context.Context, request *pb.MarkRequest) (*pb.MarkResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.node.GetMarks(), request.GetMarks())
	return &pb.MarkResponse{}, nil
}

func (s *standIn) StartTask(ctx context.Context, request *pb.StartTaskRequest) (*pb.StartTaskResponse, error) {
	_, err := s.Mark(ctx, &pb.MarkRequest{Marks: request.GetTask().GetMarks()})
	return &pb.StartTaskResponse{}, err
}

func (*standIn) Execute(context.Context, *pb.ExecuteRequest) (*pb.ExecuteResponse, error) {
	return &pb.ExecuteResponse{}, nil
}
