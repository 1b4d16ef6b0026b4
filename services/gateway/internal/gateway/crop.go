package gateway

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/listing"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// crop leaves a drawing so many steps, and as many sets of sources, and the flows between those.
// It picks them as the matcher does for a graph that is drawn from counts.
func (d *drawing) crop(graph *pb.GetGraphResponse, flows map[[2]place]int32, most int) {
	steps := slices.DeleteFunc(slices.Clone(d.GetSteps()), func(step *pb.StepStatus) bool { return d.groups[stepID(keyOf(step))] == nil })
	slices.SortStableFunc(steps, func(a, b *pb.StepStatus) int {
		return cmp.Compare(slices.Index(listing.Urgency, a.GetHealth()), slices.Index(listing.Urgency, b.GetHealth()))
	})
	for _, step := range steps[min(len(steps), most):] {
		delete(d.groups, stepID(keyOf(step)))
		graph.HiddenSteps++
	}
	if graph.GetHiddenSteps() > 0 {
		graph.Troubles = slices.DeleteFunc(graph.GetTroubles(), func(trouble *pb.PodTrouble) bool {
			return d.groups[stepID(key{trouble.GetNamespace(), trouble.GetStep()})] == nil
		})
	}

	read, readInSight := sets.New[*group](), sets.New[*group]()
	for ends := range flows {
		read.Insert(ends[0].group)
		if d.shows(ends[1]) {
			readInSight.Insert(ends[0].group)
		}
	}
	hide := func(g *group) {
		delete(d.groups, g.GetId())
		graph.HiddenSources += int32(len(g.members))
	}
	candidates := map[*pb.SourceSet]*group{}
	for _, g := range d.groups {
		switch {
		case g.GetKind() != pb.VertexKind_VERTEX_KIND_SOURCES:
		case read.Has(g) && !readInSight.Has(g):
			hide(g)
		default:
			first := slices.Min(slices.Collect(maps.Keys(g.members)))
			candidates[&pb.SourceSet{Namespace: g.GetNamespace(), Health: g.GetHealth(), Size: int32(len(g.members)), First: first}] = g
		}
	}
	for _, set := range slices.SortedFunc(maps.Keys(candidates), listing.CompareSets)[min(len(candidates), most):] {
		hide(candidates[set])
	}
	maps.DeleteFunc(flows, func(ends [2]place, _ int32) bool { return !d.shows(ends[0]) || !d.shows(ends[1]) })
}

func (d *drawing) shows(p place) bool { return d.groups[p.group.GetId()] != nil }
