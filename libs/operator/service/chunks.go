package service

import (
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// chunkBytes keeps a chunk far below the 4 MiB that gRPC accepts by default.
const chunkBytes = 256 << 10

// SendSplit sends a message of any size as chunks of the same type. Its lists of messages are
// spread over the chunks, and its other fields go with the last.
func SendSplit[M proto.Message](whole M, send func(M) error) error {
	source := whole.ProtoReflect()
	chunk, last, size, split := source.New(), source.New(), 0, false
	for field, value := range source.Range {
		if !field.IsList() || field.Message() == nil {
			last.Set(field, value)
			continue
		}
		for i := range value.List().Len() {
			item := value.List().Get(i)
			chunk.Mutable(field).List().Append(item)
			size += proto.Size(item.Message().Interface())
			if size >= chunkBytes {
				if err := send(chunk.Interface().(M)); err != nil {
					return err
				}
				chunk, size, split = source.New(), 0, true
			}
		}
	}
	if !split {
		return send(whole)
	}
	proto.Merge(chunk.Interface(), last.Interface())
	return send(chunk.Interface().(M))
}

// Collect reads a stream to its end, and joins its chunks. It takes what opening the stream returns.
func Collect[R any, P interface {
	*R
	proto.Message
}](stream grpc.ServerStreamingClient[R], err error) (*R, error) {
	whole := new(R)
	for err == nil {
		var chunk *R
		if chunk, err = stream.Recv(); err == nil {
			proto.Merge(P(whole), P(chunk))
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return whole, nil
}
