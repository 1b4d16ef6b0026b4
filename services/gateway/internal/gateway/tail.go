package gateway

import (
	"context"
	"errors"
	"maps"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// These bound the gateway's memory, as each tail holds its samples several times over.
const (
	maxTails = 64
	// A sample of up to ownTailBytes, with its header, is always read. Larger ones share sharedTailBytes.
	ownTailBytes, sharedTailBytes = 2 << 20, stream.MaxHeaderSize
)

var errTailTooLarge = errors.New("its samples are larger than this gateway has room for, beside those of other tails")

func (g *gateway) TailSource(request *pb.TailSourceRequest, out pb.GatewayService_TailSourceServer) error {
	found, err := g.sourceToTail(out.Context(), request)
	if err != nil {
		return err
	}
	if !g.tails.TryAcquire(1) {
		return status.Errorf(codes.ResourceExhausted, "this gateway reads at most %d sources at once", maxTails)
	}
	defer g.tails.Release(1)

	var held int64
	defer func() { g.tailBytes.Release(held) }()
	admit := func(size int) error {
		if more := int64(size) - ownTailBytes - held; more > 0 {
			if !g.tailBytes.TryAcquire(more) {
				return errTailTooLarge
			}
			held += more
		}
		return nil
	}

	how := endpoint.Tailing{Allowed: g.streamRanges, Admit: admit}
	how.Authorization, err = g.secrets.authorizationFor(out.Context(), found.GetSource())
	if err != nil {
		return err
	}
	for {
		how.Observe = found.GetConsumed()
		if err := g.tail(request, found, how, out); !errors.Is(err, errConsumersChanged) {
			return err
		}
		found.Consumed = !found.GetConsumed()
	}
}

var errConsumersChanged = errors.New("the source has gained its first step, or lost its last")

func (g *gateway) tail(request *pb.TailSourceRequest, found *pb.GetSourceResponse, how endpoint.Tailing, out pb.GatewayService_TailSourceServer) error {
	ctx, end := context.WithCancelCause(out.Context())
	defer end(nil)
	url := found.GetSource().GetUrl()
	go func() { end(g.whileTailable(ctx, request, url, how.Observe)) }()
	err := endpoint.Tail(ctx, url, how, func(sample *stream.Sample) error {
		return out.Send(&pb.TailSourceResponse{
			Time: timestamppb.New(sample.Time), Tags: maps.Collect(sample.Tags.All()), Metrics: sample.Header.Metrics(), Values: sample.Clone().Values,
		})
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, endpoint.ErrNotAllowed):
		return status.Errorf(codes.PermissionDenied, "source %q is not read: %v, which the gateway's -stream-ranges sets", request.GetSource(), endpoint.ErrNotAllowed)
	case errors.Is(err, errTailTooLarge):
		return status.Errorf(codes.ResourceExhausted, "source %q is not read: %v", request.GetSource(), err)
	case errors.Is(err, endpoint.ErrNoStream):
		return status.Errorf(codes.FailedPrecondition, "source %q cannot be read: %v", request.GetSource(), err)
	default:
		return status.Errorf(codes.Unavailable, "source %q: %v", request.GetSource(), err)
	}
}

// sourceToTail is all that a caller can have the gateway dial: the URL of a source that they may read.
func (g *gateway) sourceToTail(ctx context.Context, request *pb.TailSourceRequest) (*pb.GetSourceResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	namespace, err := g.enter(ctx, request.GetNamespace(), toRead)
	if err != nil {
		return nil, err
	}
	found, err := g.matcher.GetSource(ctx, &pb.GetSourceRequest{Source: &pb.Ref{Namespace: namespace, Name: request.GetSource()}})
	switch source := found.GetSource(); {
	case err != nil:
		return nil, relay("matcher", err)
	case source.GetValidationError() != "":
		return nil, status.Errorf(codes.FailedPrecondition, "source %q is invalid: %s", source.GetName(), source.GetValidationError())
	case !source.GetReady():
		// Another namespace's pod may have its address by now.
		return nil, status.Errorf(codes.Aborted, "source %q waits for the pod that produces it", source.GetName())
	default:
		return found, nil
	}
}

// whileTailable returns once the caller has lost the right, or the source is gone or elsewhere.
func (g *gateway) whileTailable(ctx context.Context, request *pb.TailSourceRequest, url string, consumed bool) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-g.service.Stopping():
			return status.Error(codes.Unavailable, "the gateway is stopping")
		case <-time.After(remembered / 2):
		}
		if now, err := g.sourceToTail(ctx, request); err != nil {
			return err
		} else if now.GetSource().GetUrl() != url {
			return status.Errorf(codes.Aborted, "source %q has moved", request.GetSource())
		} else if now.GetConsumed() != consumed {
			return errConsumersChanged
		}
	}
}
