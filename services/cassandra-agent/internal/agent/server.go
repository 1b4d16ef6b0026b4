package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"bitflow.com/bitflow/libs/cassandra/node"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/cassandra-agent/internal/jolokia"
	"bitflow.com/bitflow/services/cassandra-agent/internal/launch"
	"bitflow.com/bitflow/services/cassandra-agent/internal/volume"
)

var errNotUp = status.Error(codes.FailedPrecondition, "the node is not up")

func (a *agent) serveManager(ctx context.Context) error {
	listener, err := net.Listen("tcp", fmt.Sprint(":", node.AgentPort))
	if err != nil {
		return err
	}
	// The files are read for each connection, so that a new authority needs no restart.
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		authority, certificate, key, err := launch.ReadTLS(node.IdentityDir)
		if err != nil {
			return nil, err
		}
		return node.MutualTLS(authority, certificate, key, node.ManagerName)
	}})))
	pb.RegisterAgentServiceServer(server, a)
	context.AfterFunc(ctx, server.Stop)
	if err := server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

func (a *agent) GetNode(ctx context.Context, _ *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
	a.mu.Lock()
	n := &pb.Node{State: a.state, HostId: a.record.HostID, Marks: a.record.Marks, HasFiles: !a.record.Member && a.volume.HasFiles()}
	if n.GetState() == pb.State_STATE_UP {
		n.UpFor, n.Serving, n.Rescue, n.Task = durationpb.New(time.Since(a.upSince)), a.serving, a.start.Rescue(), proto.CloneOf(a.task)
	}
	if task := n.GetTask(); task != nil && !task.GetRunning() {
		task.EndedFor = durationpb.New(time.Since(a.taskEnded))
	}
	a.mu.Unlock()
	if n.GetState() == pb.State_STATE_UP {
		if err := readCluster(ctx, n); err != nil {
			return nil, status.Errorf(codes.Unavailable, "Cassandra does not answer: %v", err)
		}
	}
	return &pb.GetNodeResponse{Node: n}, nil
}

func (a *agent) Join(_ context.Context, order *pb.JoinRequest) (*pb.JoinResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch a.state {
	case pb.State_STATE_EMPTY:
	case pb.State_STATE_LEFT:
		err := a.volume.Wipe() // Its data went to the others when it left.
		if err != nil {
			return nil, err
		}
	default:
		return nil, status.Error(codes.FailedPrecondition, "the node has been started already")
	}
	err := a.changeLocked(func(r *volume.Record) { *r = volume.Record{Marks: order.GetMarks()} })
	if err != nil {
		return nil, err
	}
	a.state = pb.State_STATE_JOINING
	a.orders <- order
	return &pb.JoinResponse{}, nil
}

func (a *agent) Mark(_ context.Context, request *pb.MarkRequest) (*pb.MarkResponse, error) {
	return &pb.MarkResponse{}, a.change(func(r *volume.Record) { r.Mark(request.GetMarks()) })
}

func (a *agent) KeepSnapshot(ctx context.Context, request *pb.KeepSnapshotRequest) (*pb.KeepSnapshotResponse, error) {
	a.snapshotting.Lock()
	defer a.snapshotting.Unlock()
	kept, wanted := a.currentRecord().Snapshot, request.GetName()
	if kept == wanted {
		return &pb.KeepSnapshotResponse{}, nil
	} else if a.currentState() != pb.State_STATE_UP {
		return nil, errNotUp
	}
	// A flush can outlast the caller's patience, and it then finds the result when it asks again.
	ctx = context.WithoutCancel(ctx)
	var requests []jolokia.Request
	for _, name := range []string{kept, wanted} { // An earlier attempt may have left part of the wanted one.
		if name != "" { // This would clear all, the user's own too.
			requests = append(requests, jolokia.Call(nil, storageService, "clearSnapshot(java.lang.String,[Ljava.lang.String;)", name, []string{}))
		}
	}
	if wanted != "" {
		options := map[string]string{"ttl": fmt.Sprint(max(request.GetTtlMinutes(), 1), "m")}
		requests = append(requests, jolokia.Call(nil, storageService, "takeSnapshot(java.lang.String,java.util.Map,[Ljava.lang.String;)", wanted, options, []string{}))
	}
	if err := jolokia.Do(ctx, requests...); err != nil {
		return nil, err
	}
	return &pb.KeepSnapshotResponse{}, a.change(func(r *volume.Record) { r.Snapshot = wanted })
}

func (a *agent) DropDownload(_ context.Context, request *pb.DropDownloadRequest) (*pb.DropDownloadResponse, error) {
	download, err := a.volume.Download(request.GetRestore())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return &pb.DropDownloadResponse{}, os.RemoveAll(string(download))
}
