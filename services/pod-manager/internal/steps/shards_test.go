package steps

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
)

func TestShardsToKeep(t *testing.T) {
	done, silent := &podstate.Pod{ConnectivityMessage: podstate.MessageHandedOver}, &podstate.Pod{}
	for name, c := range map[string]struct {
		edit func(*spec.Step)
		// last is the pod of shard 4, when the step goes from five shards to three.
		last  *podstate.Pod
		after time.Duration
		// takers is how the others are doing at first, and after that time.
		takers [2]takers
		want   int32
		// abandons is set if that pod goes without having handed over.
		abandons bool
	}{
		"a shard that has not handed over stays":  {last: silent, after: handoverTime - time.Second, want: 5},
		"so does one without a pod":               {want: 5},
		"until its time is up":                    {after: handoverTime, want: 3, abandons: true},
		"which waits for the shards that stay":    {takers: [2]takers{takersUp, takerDown}, after: time.Hour, want: 5},
		"and starts when those are back":          {takers: [2]takers{takerDown, takersUp}, after: time.Hour, want: 5},
		"a step without sources keeps its shards": {takers: [2]takers{takersUp, noTakers}, after: time.Hour, want: 5},
		"one that has handed over goes":           {last: done, want: 3},
		"without an agent it goes at once":        {edit: func(s *spec.Step) { s.Spec.Agent = false }, last: silent, want: 3},
		"more shards count at once":               {edit: func(s *spec.Step) { s.Shards = 8 }, want: 8},
		"another number starts the time again":    {edit: func(s *spec.Step) { s.Shards = 2 }, after: handoverTime, want: 5},
		"a suspended step keeps its shards":       {edit: func(s *spec.Step) { s.Spec.Suspend = true }, after: time.Hour, want: 5},
		"so does an invalid one":                  {edit: func(s *spec.Step) { *s = spec.Step{Invalid: "x"} }, after: time.Hour, want: 5},
		"a step of another type has none":         {edit: func(s *spec.Step) { s.Spec.Type = apiv1.Singleton }, want: 0},
	} {
		t.Run(name, func(t *testing.T) {
			step, now := &spec.Step{Shards: 3, Spec: apiv1.StepSpec{Type: apiv1.AllToOne, Agent: true}}, time.Unix(1_000_000, 0)
			s := surplus{holding: sets.New[*slot]()}
			for shard, pod := range []*podstate.Pod{silent, silent, silent, done, c.last} {
				one := &slot{observedPod: observedPod{assignment: &pb.Assignment{Shard: int32(shard)}, pod: pod}}
				keepIf(s.holding, one, one.holdsSurplus(step.Shards))
			}
			if kept, due := s.shardsToKeep(step, c.takers[0], 5, now); kept == 5 && !due.Equal(now.Add(handoverTime)) {
				t.Errorf("it is looked at again after %v", due.Sub(now))
			}
			if c.edit != nil {
				c.edit(step)
			}
			got, _ := s.shardsToKeep(step, c.takers[1], 5, now.Add(c.after))
			if got != c.want {
				t.Errorf("got %d, want %d", got, c.want)
			}
			if abandoned := s.abandoned(step, 5, got); len(abandoned) != count(c.abandons) {
				t.Errorf("it warns of %d pods, want %d", len(abandoned), count(c.abandons))
			}
		})
	}
}

func TestAShardThatWaitsForRoomDoesNotKeepTheSurplusOnesThatHaveIt(t *testing.T) {
	for name, c := range map[string]struct {
		taker   slot
		refusal string
		want    takers
	}{
		"its pod is not Ready":    {taker: slot{observedPod: observedPod{pod: &podstate.Pod{}}}, want: takerDown},
		"its pod is about to be":  {taker: slot{allowed: true, observedPod: observedPod{offer: capacity.Offer{Stage: capacity.Admitted}}}, want: takerDown},
		"maxPods holds it back":   {want: takersUp},
		"no node has room for it": {taker: slot{allowed: true, observedPod: observedPod{offer: capacity.Offer{Stage: capacity.Waiting}}}, want: takersUp},
		"a quota refuses it":      {refusal: "exceeded quota: pods", want: takersUp},
		"a webhook refuses it":    {refusal: "denied by a webhook", want: takerDown},
		"its name is taken":       {taker: slot{foreign: true}, want: takerDown},
	} {
		st := newStep(types.NamespacedName{})
		st.Spec, st.counts.Desired, st.refusal = &spec.Step{Shards: 1}, 2, c.refusal
		c.taker.assignment, st.slots["taker"] = &pb.Assignment{}, &c.taker
		st.surplus.holding.Insert(&slot{})
		if got := st.takers(); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
