package pod

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"bitflow.com/bitflow/libs/ndb/mgm"
	"bitflow.com/bitflow/libs/ndb/node"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld"
)

// server answers the manager.
type server struct {
	pb.UnimplementedAgentServiceServer
	self
	supervisor *supervisor

	// One of these is set, by the node's type.
	management *managementNode
	disk       *volume
	sql        *mysqld.Server
}

func newServer(me self) (_ *server, err error) {
	s := &server{self: me}
	others := &managers{self: me, port: node.MGMPort, lookup: net.DefaultResolver.LookupHost}
	switch me.config.Type {
	case node.Management:
		s.management = &managementNode{self: me, client: mgm.Client{Address: fmt.Sprint("127.0.0.1:", node.MGMPort)}, backups: map[uint32]*pb.BackUpResponse{}}
		s.supervisor = newSupervisor(s.management)
	case node.Data:
		s.disk = &volume{self: me}
		s.supervisor = newSupervisor(&dataNode{managers: others, disk: s.disk})
	case node.SQL:
		s.sql, err = mysqld.New(me.config, me.id)
		s.supervisor = newSupervisor(&sqlNode{others, s.sql})
		s.supervisor.failsOnExit = true
	default:
		err = fmt.Errorf("the type of node %q is unknown", me.config.Type)
	}
	return s, err
}

func (s *server) ready() bool { return s.supervisor.up() && (s.sql == nil || s.sql.Ready()) }

func (s *server) GetNode(ctx context.Context, _ *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
	n := s.supervisor.describe()
	switch {
	case n.GetState() != pb.State_STATE_UP:
	case s.sql != nil:
		s.sql.Describe(ctx, n)
	case s.management != nil:
		nodes, err := s.management.client.Status(ctx)
		if err != nil {
			n.State, n.Version, n.Failure = pb.State_STATE_STARTING, "", "ndb_mgmd does not answer: "+err.Error()
		}
		for _, member := range nodes {
			n.Members = append(n.Members, &pb.Member{Id: member.ID, Status: member.Status, Grouped: member.Grouped, NodeGroup: member.Group})
		}
	}
	return &pb.GetNodeResponse{Node: n}, nil
}

func (s *server) Start(context.Context, *pb.StartRequest) (*pb.StartResponse, error) {
	if s.sql != nil {
		return nil, s.wrongType()
	}
	s.supervisor.start()
	return &pb.StartResponse{}, nil
}

func (s *server) Wipe(context.Context, *pb.WipeRequest) (*pb.WipeResponse, error) {
	if s.disk == nil {
		return nil, s.wrongType()
	}
	err := s.disk.wipe()
	if errors.Is(err, errNoWipeDue) {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	} else if err != nil {
		return nil, err
	}
	slog.Info("The manager has allowed an initial start")
	s.supervisor.wiped()
	return &pb.WipeResponse{}, nil
}

func (s *server) DropBackups(context.Context, *pb.DropBackupsRequest) (*pb.DropBackupsResponse, error) {
	if s.disk == nil {
		return nil, s.wrongType()
	}
	return &pb.DropBackupsResponse{}, s.disk.dropBackups()
}

func (s *server) Stop(ctx context.Context, request *pb.StopRequest) (*pb.StopResponse, error) {
	return &pb.StopResponse{}, s.command(ctx, func(ctx context.Context, c mgm.Client) error { return c.Stop(ctx, request.GetId()) })
}

func (s *server) StopDataNodes(ctx context.Context, _ *pb.StopDataNodesRequest) (*pb.StopDataNodesResponse, error) {
	return &pb.StopDataNodesResponse{}, s.command(ctx, func(ctx context.Context, c mgm.Client) error { return c.StopDataNodes(ctx) })
}

func (s *server) CreateNodeGroup(ctx context.Context, request *pb.CreateNodeGroupRequest) (*pb.CreateNodeGroupResponse, error) {
	return &pb.CreateNodeGroupResponse{}, s.command(ctx, func(ctx context.Context, c mgm.Client) error { return c.CreateNodeGroup(ctx, request.GetIds()) })
}

// command has the management node do something, which goes on if the caller leaves.
func (s *server) command(ctx context.Context, send func(context.Context, mgm.Client) error) error {
	if s.management == nil {
		return s.wrongType()
	}
	err := send(context.WithoutCancel(ctx), s.management.client)
	if mgm.IsRefusal(err) {
		return status.Error(codes.FailedPrecondition, err.Error())
	} else if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	return nil
}

func (s *server) BackUp(ctx context.Context, request *pb.BackUpRequest) (*pb.BackUpResponse, error) {
	switch {
	case s.management == nil:
		return nil, s.wrongType()
	case request.GetId() == 0:
		return nil, status.Error(codes.InvalidArgument, "a backup needs an id") // or NDB would pick one
	case !s.supervisor.up():
		return nil, status.Error(codes.Unavailable, "the management node is not up")
	}
	return s.management.backUp(ctx, request.GetId()), nil
}

func (s *server) Configure(ctx context.Context, request *pb.ConfigureRequest) (*pb.ConfigureResponse, error) {
	if s.sql == nil {
		return nil, s.wrongType()
	}
	return s.sql.Configure(ctx, request)
}

func (s *server) CountTables(ctx context.Context, request *pb.CountTablesRequest) (*pb.CountTablesResponse, error) {
	if s.sql == nil {
		return nil, s.wrongType()
	}
	return s.sql.CountTables(ctx, request)
}

func (s *server) Reorganize(ctx context.Context, request *pb.ReorganizeRequest) (*pb.ReorganizeResponse, error) {
	if s.sql == nil {
		return nil, s.wrongType()
	}
	return s.sql.Reorganize(ctx, request)
}

func (s *server) wrongType() error {
	return status.Errorf(codes.Unimplemented, "this call is not for a node of type %s", s.config.Type)
}
