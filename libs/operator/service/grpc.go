package service

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// A frozen peer keeps its connection open. Pings find it out; gRPC allows none more often than this.
	pingEvery   = 10 * time.Second
	pingTimeout = 5 * time.Second
	// maxCallBytes is above what the gateway takes from others, so that it can pass that on.
	maxCallBytes = 8 << 20
)

var grpcRequests = Metrics.NewCounterVec(prometheus.CounterOpts{
	Name: "bitflow_grpc_requests_total", Help: "gRPC calls that this process has finished serving.",
}, []string{"method", "code"})

func (s *Service) serveGRPC() error {
	listener, err := net.Listen("tcp", s.GRPCListen)
	if err != nil {
		return err
	}
	s.GRPCListen = listener.Addr().String()

	s.health = health.NewServer()
	s.health.SetServingStatus("", healthpb.HealthCheckResponse_NOT_SERVING)
	s.GRPC = s.NewGRPCServer(
		grpc.Creds(s.credentials),
		grpc.MaxRecvMsgSize(maxCallBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingEvery, Timeout: 4 * pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingEvery / 2, PermitWithoutStream: true}),
	)
	pb.RegisterAdminServiceServer(s.GRPC, s.activity)

	s.Go(func(context.Context) error {
		if err := s.GRPC.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
			return err
		}
		return nil
	})
	s.Go(func(ctx context.Context) error {
		if WaitFor(ctx, s.Ready) {
			s.health.Resume()
			s.Log.Info("Synced")
		}
		<-ctx.Done()
		s.health.Shutdown()
		defer time.AfterFunc(stopTimeout, s.GRPC.Stop).Stop()
		s.GRPC.GracefulStop()
		return nil
	})
	return nil
}

// NewGRPCServer returns a server with health, reflection and the service's checks and metrics.
func (s *Service) NewGRPCServer(options ...grpc.ServerOption) *grpc.Server {
	onPanic := recovery.WithRecoveryHandler(func(cause any) error {
		s.Log.Error("A call panicked", zap.Any("cause", cause), zap.Stack("stack"))
		return status.Error(codes.Internal, "internal error")
	})
	server := grpc.NewServer(append(options,
		grpc.ChainUnaryInterceptor(recovery.UnaryServerInterceptor(onPanic), s.interceptUnary),
		grpc.ChainStreamInterceptor(recovery.StreamServerInterceptor(onPanic), s.interceptStream),
	)...)
	healthpb.RegisterHealthServer(server, endingHealth{s.health, s.stopping})
	reflection.Register(server)
	return server
}

// endingHealth ends its watches when the service stops. Every client holds one, and a graceful
// stop would wait for them.
type endingHealth struct {
	*health.Server
	stopping <-chan struct{}
}

func (h endingHealth) Watch(request *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	ended := make(chan error, 1)
	go func() { ended <- h.Server.Watch(request, stream) }()
	select {
	case err := <-ended:
		return err
	case <-h.stopping:
		return ErrStopping
	}
}

// ErrStopping ends a stream when its service stops.
var ErrStopping = status.Error(codes.Unavailable, "the service is stopping")

// ErrUnsynced answers a call that comes before the service has read the cluster.
var ErrUnsynced = status.Error(codes.Unavailable, "the service has not read the cluster yet")

// Admit adds a check that every call has to pass.
func (s *Service) Admit(check func(ctx context.Context, method string) error) {
	s.admission = append(s.admission, check)
}

func (s *Service) serveCall(ctx context.Context, method string, handle func() error) (err error) {
	defer func() { grpcRequests.WithLabelValues(method, status.Code(err).String()).Inc() }()
	for _, check := range s.admission {
		if err := check(ctx, method); err != nil {
			return err
		}
	}
	return handle()
}

func (s *Service) interceptUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	err = s.serveCall(ctx, info.FullMethod, func() (err error) {
		response, err = handle(ctx, request)
		return err
	})
	return response, err
}

func (s *Service) interceptStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	return s.serveCall(stream.Context(), info.FullMethod, func() error { return handle(server, stream) })
}
