package service

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestALargeMessageIsSentInChunksOfWhichOnlyTheLastIsComplete(t *testing.T) {
	whole := &pb.WatchAssignmentsResponse{Complete: true, Steps: []*pb.Step{{Name: "s"}}}
	for i := range 5000 {
		whole.Assignments = append(whole.Assignments, &pb.Assignment{Pod: fmt.Sprint(i, strings.Repeat("x", 1000))})
	}
	joined := &pb.WatchAssignmentsResponse{}
	err := SendSplit(whole, func(chunk *pb.WatchAssignmentsResponse) error {
		if size := proto.Size(chunk); size > 2*chunkBytes || joined.GetComplete() {
			return fmt.Errorf("a chunk of %d bytes, after the complete one: %v", size, joined.GetComplete())
		}
		proto.Merge(joined, chunk)
		return nil
	})
	if err != nil || !proto.Equal(whole, joined) {
		t.Errorf("the chunks do not add up to the message: %v", err)
	}
}
