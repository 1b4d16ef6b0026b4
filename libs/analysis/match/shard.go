package match

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// ShardOf returns which of so many shards reads a source, counted from 0. With one shard more, a source
// either stays where it is or moves to the new one. Models are stored by it, so it can never change.
//
// This is the jump consistent hash of Lamping and Veach (arXiv:1406.2294).
func ShardOf(source string, shards int) int {
	if shards <= 1 {
		return 0
	}
	sum := sha256.Sum256([]byte(source))
	random, shard := binary.BigEndian.Uint64(sum[:]), uint64(0)
	for {
		// Draw the next shard that the source would move to, were shards added one by one.
		random = random*2862933555777941757 + 1
		next := (shard + 1) << 31 / (random>>33 + 1)
		if next >= uint64(shards) {
			return int(shard)
		}
		shard = next
	}
}

func shardCheck(step *spec.Step, source string) *pb.Check {
	return &pb.Check{
		Field: "spec.shards", Rule: fmt.Sprintf("one of %d shards reads it", step.Shards),
		Holds: true, Evidence: fmt.Sprint("its name gives shard ", ShardOf(source, step.Shards)),
	}
}

func (n *namespace) shardName(st *step, group string, shard int) string {
	return names.Shard(n.index.podPrefix, n.name, st.spec.Name, group, shard)
}

// Shards returns which shard a pod is, how many divide the sources, and the pods of all, surplus ones
// included. They are zero unless the pod is that of an all-to-one step.
func (x *Index) Shards(pod string) (shard, shards int32, peers []string) {
	a := x.assignments[pod]
	if a == nil || a.spec.Spec.Type != apiv1.AllToOne {
		return 0, 0, nil
	}
	return int32(a.shard), int32(a.spec.Shards), append(peers, a.group.pods...)
}
