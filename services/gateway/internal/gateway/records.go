package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	maxRecordsBytes = 4 << 20
	// recordsInProgress bounds the memory that pods can fill while the store is slow.
	recordsInProgress = 8 * maxRecordsBytes
)

var errRecordsTooLarge = &runtime.HTTPStatusError{
	HTTPStatus: http.StatusRequestEntityTooLarge, Err: status.Errorf(codes.InvalidArgument, "records may have at most %d bytes", maxRecordsBytes),
}

// record passes a pod's incidents and samples to the history, as those of the pod's namespace.
func (g *gateway) record(w http.ResponseWriter, request *http.Request) error {
	if g.history == nil {
		return status.Error(codes.Unimplemented, historyOff)
	}
	ctx, cancel := context.WithTimeout(request.Context(), statusTimeout)
	defer cancel()
	pod, err := g.podTokens.require(metadata.NewIncomingContext(ctx, metadata.Pairs("authorization", request.Header.Get("Authorization"))), request.PathValue("pod"))
	if err != nil {
		return err
	}
	// Any pod can have a token with our audience.
	if served := g.service.WatchNamespace; served != "" && served != pod.namespace {
		return status.Errorf(codes.PermissionDenied, "this installation serves namespace %q, not %q", served, pod.namespace)
	}

	size := request.ContentLength
	if size > maxRecordsBytes {
		return errRecordsTooLarge
	} else if size < 0 {
		size = maxRecordsBytes
	}
	if err := g.recordBytes.Acquire(ctx, size); err != nil {
		return status.Error(codes.ResourceExhausted, "the history is busy with other records")
	}
	defer g.recordBytes.Release(size)

	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxRecordsBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errRecordsTooLarge
	} else if err != nil {
		return status.Errorf(codes.Aborted, "the records did not arrive whole: %v", err)
	}
	records := &pb.Records{}
	if err := proto.Unmarshal(body, records); err != nil {
		return status.Error(codes.InvalidArgument, "the body is no bitflow.v1.Records in Protobuf's binary form")
	}
	_, err = g.history.Store(ctx, &pb.StoreRequest{Namespace: pod.namespace, Records: records})
	if err != nil {
		return relay("history", err)
	}
	return nil
}
