package supervisor

import (
	"context"
	"fmt"
	"os"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/cassandra-agent/internal/jolokia"
	"bitflow.com/bitflow/services/cassandra-agent/internal/volume"
)

var errNotUp = status.Error(codes.FailedPrecondition, "the node is not up")

func (a *supervisor) GetNode(ctx context.Context, _ *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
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

func (a *supervisor) Join(_ context.Context, order *pb.JoinRequest) (*pb.JoinResponse, error) {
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

func (a *supervisor) Mark(_ context.Context, request *pb.MarkRequest) (*pb.MarkResponse, error) {
	return &pb.MarkResponse{}, a.change(func(r *volume.Record) { r.Mark(request.GetMarks()) })
}

func (a *supervisor) KeepSnapshot(ctx context.Context, request *pb.KeepSnapshotRequest) (*pb.KeepSnapshotResponse, error) {
	a.snapshotting.Lock()
	defer a.snapshotting.Unlock()
	kept, wanted := a.currentRecord().Snapshot, request.GetName()
	if kept == wanted && a.currentRecord().SnapshotOwner == request.GetOwner() {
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
	return &pb.KeepSnapshotResponse{}, a.change(func(r *volume.Record) { r.Snapshot, r.SnapshotOwner = wanted, request.GetOwner() })
}

func (a *supervisor) DropDownload(_ context.Context, request *pb.DropDownloadRequest) (*pb.DropDownloadResponse, error) {
	download, err := a.volume.Download(request.GetRestore())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return &pb.DropDownloadResponse{}, os.RemoveAll(string(download))
}
