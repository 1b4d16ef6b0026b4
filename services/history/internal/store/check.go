package store

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	maxNamespaceBytes = 253
	maxIncidentBytes  = 32 << 20
)

// allTime is the years 1 to 9999, which a Timestamp can hold.
var allTime = span{-62135596800e6, 253402300800e6 - 1}

func checkRequest(request *pb.StoreRequest) error {
	if size := len(request.GetNamespace()); size == 0 || size > maxNamespaceBytes {
		return fmt.Errorf("namespace: it needs 1 to %d bytes", maxNamespaceBytes)
	}
	for i, batch := range request.GetRecords().GetBatches() {
		if err := checkBatch(batch); err != nil {
			return fmt.Errorf("batches[%d]: %w", i, err)
		}
	}
	for i, incident := range request.GetRecords().GetIncidents() {
		if err := checkIncident(incident); err != nil {
			return fmt.Errorf("incidents[%d]: %w", i, err)
		}
	}
	return nil
}

func checkBatch(b *pb.SampleBatch) error {
	names, tags := 0, 0
	for _, name := range b.GetMetrics() {
		names += len(name) + 1
	}
	for key, value := range b.GetTags() {
		tags += len(key) + len(value)
	}
	switch {
	case b.GetSource() == "":
		return errors.New("it has no source")
	case len(b.GetValues()) != len(b.GetTimes())*len(b.GetMetrics()):
		return fmt.Errorf("it has %d values for %d times and %d metrics", len(b.GetValues()), len(b.GetTimes()), len(b.GetMetrics()))
	case len(b.GetMetrics()) > stream.MaxMetrics || names > stream.MaxHeaderSize:
		return fmt.Errorf("it has more than %d metrics, or %d bytes in their names", stream.MaxMetrics, stream.MaxHeaderSize)
	case tags > stream.MaxTagsSize:
		return fmt.Errorf("its tags have more than %d bytes", stream.MaxTagsSize)
	case slices.ContainsFunc(b.GetTimes(), func(t int64) bool { return !allTime.overlaps(span{t, t}) }):
		return errors.New("it has a time outside the years 1 to 9999")
	}
	return nil
}

func checkIncident(i *pb.Incident) error {
	switch {
	case i.GetId() == "":
		return errors.New("it has no id")
	case !i.GetStart().IsValid():
		return errors.New("it has no start in the years 1 to 9999")
	case i.GetEnd() != nil && !i.GetEnd().IsValid():
		return errors.New("its end is outside the years 1 to 9999")
	case proto.Size(i) > maxIncidentBytes:
		return fmt.Errorf("it has more than %d bytes", maxIncidentBytes)
	}
	return nil
}

// spanOf takes a request's range, of which either end may be unset.
func spanOf(since, until *timestamppb.Timestamp) (span, error) {
	within := allTime
	if since != nil && !since.IsValid() || until != nil && !until.IsValid() {
		return within, status.Error(codes.InvalidArgument, "since and until have to be in the years 1 to 9999")
	}
	if since != nil {
		within.First = since.AsTime().UnixMicro()
	}
	if until != nil {
		within.Last = until.AsTime().UnixMicro()
	}
	if within.First > within.Last {
		return within, status.Error(codes.InvalidArgument, "since is after until")
	}
	return within, nil
}

func hasTags(tags, wanted map[string]string) bool {
	for key, value := range wanted {
		if got, set := tags[key]; !set || got != value {
			return false
		}
	}
	return true
}
