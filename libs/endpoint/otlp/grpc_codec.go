package otlp

import (
	"bytes"

	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

const service, method = "opentelemetry.proto.collector.metrics.v1.MetricsService", "Export"

// codec passes a request as its bytes, and leaves responses to gRPC's own.
type codec struct{}

func (codec) Name() string { return grpcproto.Name }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	if request, ok := v.([]byte); ok {
		return mem.BufferSlice{mem.SliceBuffer(request)}, nil
	}
	return encoding.GetCodecV2(grpcproto.Name).Marshal(v)
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	request, ok := v.(*bytes.Buffer)
	if !ok {
		return encoding.GetCodecV2(grpcproto.Name).Unmarshal(data, v)
	}
	request.Grow(data.Len())
	for _, part := range data {
		request.Write(part.ReadOnlyData())
	}
	return nil
}
