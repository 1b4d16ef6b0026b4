package spec

import (
	"k8s.io/utils/ptr"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// MaxShards bounds spec.shards.
const MaxShards = 256

func (s *Step) compileShards(problems *Problems) {
	s.Shards = int(ptr.Deref(s.Spec.Shards, 1))
	switch {
	case s.Shards < 1 || s.Shards > MaxShards:
		problems.add("spec.shards", "%d is not a number from 1 to %d; to run no pod, set spec.suspend", s.Shards, MaxShards)
	case s.Shards > 1 && s.Spec.Type != apiv1.AllToOne:
		problems.add("spec.shards", "only an all-to-one step can have more than one shard")
	case s.Shards == 1:
		// The API server fills this in. During an upgrade, a service that does not know the field would refuse every step.
		s.Spec.Shards = nil
	}
	s.KeptShards = s.Shards
}

// keepShards takes note of status.shards, which may be left from when the step had another type.
func (s *Step) keepShards(reported int) {
	if s.Invalid == "" && s.Spec.Type == apiv1.AllToOne {
		s.KeptShards = max(s.Shards, min(reported, MaxShards))
	}
}
