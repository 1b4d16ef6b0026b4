package workflow

import (
	"slices"
	"strings"
)

// checkLoops refuses a loop that no results could end. Every output runs, so a flow can finish
// only if all of them can; a condition can if either branch can. An output that leaves a loop is
// therefore no way out of it.
func (c *compiler) checkLoops(flows []*flow) {
	e := endings{flows: map[*flow]bool{}}
	for progress := true; progress; {
		progress = false
		e.conditions = map[*condition]*flow{}
		for _, f := range slices.Backward(flows) {
			if !e.flows[f] && e.obstacle(f) == nil {
				e.flows[f], progress = true, true
			}
		}
	}

	stuck := e.firstEndless(flows)
	if stuck == nil {
		return
	}
	// This flow may only lead into the loop. Following the obstacles finds the loop itself.
	var trail []string
	for ; !slices.Contains(trail, stuck.name); stuck = e.obstacle(stuck) {
		trail = append(trail, stuck.name)
	}
	path := stuck.path.Child("conditions")
	if e.firstEndless(stuck.outputs) != nil {
		path = stuck.path.Child("outputs")
	}
	loop := trail[slices.Index(trail, stuck.name):]
	c.refuse(path, "the loop %s -> %s has no way out: it needs a switch with a branch that does not lead back", strings.Join(loop, " -> "), stuck.name)
}

type endings struct {
	// flows holds those known to be able to finish.
	flows map[*flow]bool
	// conditions remembers obstacles for one round, since many paths can lead to one condition.
	conditions map[*condition]*flow
}

// obstacle returns a flow that keeps f from finishing, or nil.
func (e *endings) obstacle(f *flow) *flow {
	if endless := e.firstEndless(f.outputs); endless != nil || f.root == nil {
		return endless
	}
	return e.conditionObstacle(f.root)
}

func (e *endings) conditionObstacle(c *condition) *flow {
	obstacle, known := e.conditions[c]
	if !known {
		if e.branchObstacle(c.isFalse) != nil {
			obstacle = e.branchObstacle(c.isTrue)
		}
		e.conditions[c] = obstacle
	}
	return obstacle
}

func (e *endings) branchObstacle(b branch) *flow {
	for _, c := range b.conditions {
		if obstacle := e.conditionObstacle(c); obstacle != nil {
			return obstacle
		}
	}
	return e.firstEndless(b.flows)
}

func (e *endings) firstEndless(flows []*flow) *flow {
	for _, f := range flows {
		if !e.flows[f] {
			return f
		}
	}
	return nil
}
