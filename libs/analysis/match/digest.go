package match

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

// digest stands for a source's entry in a source list. That of a list is the sum of its entries', so
// it takes one addition to keep up with a change, and is the same on every replica.
func (seen *view) digest() uint64 {
	if seen.stored == nil {
		return 0
	}
	return digestOf("%s %t %s", seen.name, seen.stored.Ready, seen.stored.URL)
}

func digestOf(format string, values ...any) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, format, values...))
	return binary.BigEndian.Uint64(sum[:])
}

func (a *assignment) inputsDigest() uint64 {
	switch {
	case !a.spec.Spec.Agent:
		return 0
	case a.seen != nil:
		return a.seen.digest()
	case a.spec.KeptShards > 1:
		return a.group.shard(a.shard).digest + digestOf("%d of %d shards", a.spec.Shards, a.spec.KeptShards)
	default:
		return a.group.shard(0).digest
	}
}
