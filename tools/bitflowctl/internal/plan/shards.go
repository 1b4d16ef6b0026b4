package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/names"
)

// Shard is one pod of a step with more than one shard, and the sources that it reads.
type Shard struct {
	Namespace string   `json:"namespace"`
	Pod       string   `json:"pod"`
	Step      string   `json:"step"`
	Group     string   `json:"group,omitempty"`
	Shard     int      `json:"shard"`
	Sources   []string `json:"sources"`
}

// Move is an edit of a step's spec.shards.
type Move struct {
	Namespace string `json:"namespace"`
	Step      string `json:"step"`
	From      int    `json:"from"`
	To        int    `json:"to"`
	// Sources counts those that the step takes in the end, and Moved those of them that change their shard.
	Sources int `json:"sources"`
	Moved   int `json:"moved"`
}

func (s Shard) String() string { return fmt.Sprintf("shard %d, sources: %d", s.Shard, len(s.Sources)) }

func (m Move) String() string {
	return fmt.Sprintf("step %s goes from %d to %d shards: %d of %d sources move", m.Step, m.From, m.To, m.Moved, m.Sources)
}

// shardsOf returns the shards of the steps that are of interest, sorted by pod.
func (s *simulation) shardsOf(interesting func(types.NamespacedName) bool) (shards []Shard) {
	for _, at := range slices.SortedFunc(maps.Values(s.slots), byName) {
		if at.assignment == nil || !interesting(at.step) {
			continue
		}
		shard := Shard{
			Namespace: at.step.Namespace, Pod: at.name, Step: at.step.Name,
			Group: at.assignment.GetGroup(), Shard: int(at.assignment.GetShard()), Sources: []string{},
		}
		inputs, _ := s.index.Inputs(at.name)
		for _, input := range inputs {
			shard.Sources = append(shard.Sources, input.GetName())
		}
		slices.Sort(shard.Sources)
		shards = append(shards, shard)
	}
	return shards
}

func (s *simulation) isSharded(step types.NamespacedName) bool {
	return s.step(step).Spec.KeptShards > 1
}

// moves counts the sources that edits of spec.shards give to another shard.
func (s *simulation) moves() (moves []Move) {
	places := map[types.NamespacedName]int{}
	for _, shard := range s.shardsOf(func(step types.NamespacedName) bool { return s.resharded[step] > 0 }) {
		key := types.NamespacedName{Namespace: shard.Namespace, Name: shard.Step}
		if _, ok := places[key]; !ok {
			places[key] = len(moves)
			moves = append(moves, Move{Namespace: key.Namespace, Step: key.Name, From: s.resharded[key], To: s.step(key).Spec.Shards})
		}
		move := &moves[places[key]]
		move.Sources += len(shard.Sources)
		for _, source := range shard.Sources {
			if match.ShardOf(source, move.From) != shard.Shard {
				move.Moved++
			}
		}
	}
	return moves
}

// surplusShard returns which shard a pod was, if an edit of spec.shards has no more use for it, and otherwise 0.
func (s *simulation) surplusShard(at *slot) int {
	for shard := s.resharded[at.step] - 1; shard > 0 && shard >= s.step(at.step).Spec.Shards; shard-- {
		if at.name == names.Shard(s.podPrefix, at.step.Namespace, at.step.Name, at.before.Group, shard) {
			return shard
		}
	}
	return 0
}
