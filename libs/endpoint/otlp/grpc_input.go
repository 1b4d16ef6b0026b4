package otlp

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
)

const (
	// heldRequests bounds those that are arriving or waiting. gRPC tells a request's size only when it has all of it.
	heldRequests = 16
	// window is how much of any other request is let in.
	window = 256 << 10
	// connectionRequests is how many one sender may have under way. A Collector has ten.
	connectionRequests = 32
	// workers keep their stacks between requests. Growing a new one each time took a twelfth of the CPU.
	workers = 4
)

var errPath = errors.New("gRPC takes no path; for OTLP over HTTP, use otlp+http://")

type grpcInput struct{ options gather.Options }

func parseGRPCInput(address endpoint.Address) (endpoint.Source, error) {
	in := &grpcInput{defaults}
	if strings.Trim(address.URL.Path, "/") != "" {
		return nil, errPath
	}
	_, err := push.ParseInput(address, &in.options)
	return in, err
}

func (in *grpcInput) Receive(ctx context.Context, inlet *endpoint.Inlet) error {
	return push.Run(ctx, inlet, in.options, serveGRPC)
}

func serveGRPC(ctx context.Context, intake *push.Intake) error {
	listener, err := intake.Listen(ctx, "h2")
	if err != nil {
		return err
	}
	defer intake.Link.Connect()()
	server := grpc.NewServer(
		grpc.ForceServerCodecV2(codec{}), grpc.MaxRecvMsgSize(push.MaxBody), grpc.MaxHeaderListSize(64<<10), grpc.MaxConcurrentStreams(connectionRequests),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(connectionRequests*window), grpc.ConnectionTimeout(push.Timeout),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}), grpc.WaitForHandlers(true),
		grpc.NumStreamWorkers(workers))
	r := &grpcReceiver{Intake: intake, held: semaphore.NewWeighted(heldRequests)}
	// As a stream, which is the same on the wire. A unary handler could not refuse a request before it is in memory.
	server.RegisterService(&grpc.ServiceDesc{ServiceName: service, Streams: []grpc.StreamDesc{{StreamName: method, Handler: r.export}}}, nil)

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		server.Stop()
		return err
	case <-ctx.Done():
	}
	defer time.AfterFunc(push.LastAnswers, server.Stop).Stop()
	server.GracefulStop()
	<-failed
	return nil
}

type grpcReceiver struct {
	*push.Intake
	held    *semaphore.Weighted
	decoder decoder
}

func (r *grpcReceiver) export(_ any, call grpc.ServerStream) error {
	authorization := strings.Join(metadata.ValueFromIncomingContext(call.Context(), "authorization"), ",")
	if err := r.Admit(call.Context(), authorization); errors.Is(err, endpoint.ErrUnauthorized) {
		return status.Error(codes.Unauthenticated, err.Error())
	} else if err != nil {
		r.Log.Warn("Cannot check credentials: " + err.Error())
		return status.Error(codes.Unavailable, "credentials cannot be checked now")
	}
	outcome, err := r.take(call)
	switch code := status.Code(err); {
	case err == nil:
		return call.SendMsg(responseFor(outcome))
	case errors.Is(err, push.ErrBusy), code == codes.Canceled, code == codes.DeadlineExceeded, code == codes.Unavailable:
		busy, _ := status.New(codes.Unavailable, err.Error()).WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(push.Pause)})
		return busy.Err()
	case errors.Is(err, gather.ErrTooLarge): // Without RetryInfo, this is final.
		r.Bad(err)
		return status.Error(codes.ResourceExhausted, err.Error())
	}
	r.Bad(err)
	return status.Error(codes.InvalidArgument, err.Error()) // If gRPC itself could not read the request, it has answered already.
}

func (r *grpcReceiver) take(call grpc.ServerStream) (push.Outcome, error) {
	waiting, cancel := context.WithTimeout(call.Context(), push.Patience)
	defer cancel()
	if r.held.Acquire(waiting, 1) != nil {
		return push.Outcome{}, push.ErrBusy
	}
	defer r.held.Release(1)
	request, err := receive(call)
	if err != nil {
		return push.Outcome{}, err
	}
	defer push.Recycle(request)
	r.Link.Bytes.Add(uint64(request.Len()))
	return r.Take(call.Context(), func(b *gather.Batch) error { return r.decoder.decode(request.Bytes(), b) })
}

// receive gives up on a sender that stalls. Only the end of the call interrupts RecvMsg.
func receive(call grpc.ServerStream) (*bytes.Buffer, error) {
	request, received := push.Buffer(), make(chan error, 1)
	go func() { received <- call.RecvMsg(request) }()
	select {
	case err := <-received:
		return request, err
	case <-time.After(push.Timeout):
		return nil, push.ErrBusy
	}
}
