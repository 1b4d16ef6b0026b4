package match

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/listing"
	"bitflow.com/bitflow/libs/analysis/selector"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// SearchSources answers the call of that name.
func (c *Catalog) SearchSources(request *pb.SearchSourcesRequest) *pb.SearchSourcesResponse {
	found, room := &pb.ListMatchesResponse{}, int(request.GetSearch().GetLimit())
	pods, strays := byNamespace(request.GetPods()), byNamespace(request.GetStrays())
	for _, namespace := range request.GetSearch().GetNamespaces() {
		n, s := c.open(namespace)
		e := &excerpt{n: n, shelf: s, strays: c.strayReaders(n, s, strays[namespace]), room: room, sources: sets.New[*source](), followed: sets.New[string]()}
		e.gather(request.GetSearch().GetNeedles(), pods[namespace])
		if room -= len(e.sources); room < 0 {
			return &pb.SearchSourcesResponse{TooMany: true}
		}
		c.visits += len(e.sources)
		for name := range s.steps.All() {
			found.Steps = append(found.Steps, c.Step(n.key(name)))
		}
		for src := range e.sources {
			if src.stored != nil {
				found.Matches = append(found.Matches, n.match(src, src.asStored(), pb.Hold_HOLD_UNSPECIFIED))
			} else {
				found.Planned = append(found.Planned, n.match(src, src.view.proto(n.name), pb.Hold_HOLD_SOURCE_MISSING))
			}
			found.Kept = append(found.Kept, s.kept(n, src)...)
		}
	}
	return &pb.SearchSourcesResponse{Found: found}
}

// excerpt is the sources of one namespace that a search may show.
type excerpt struct {
	n      *namespace
	shelf  *shelf
	strays map[*source][]reader
	// Once there are more sources than room, the work stops.
	room    int
	sources sets.Set[*source]
	// followed are the pods whose outputs are among the sources.
	followed sets.Set[string]
}

func (e *excerpt) gather(needles []string, pods []*pb.Reader) {
	for name, st := range e.n.steps {
		if listing.HasAll(needles, name) {
			e.add(st.sources()...)
		}
	}
	steps := sets.New[string]()
	for _, pod := range pods {
		steps.Insert(pod.GetStep())
		e.add(e.n.sources[pod.GetSource()])
		if a := e.n.assignment(pod.GetPod()); a != nil && a.group != nil {
			e.add(a.group.shard(a.shard).members...)
		}
		e.followPod(pod.GetPod())
	}
	for step := range e.shelf.held.Intersection(steps) {
		for name := range e.n.steps[step].kept {
			e.add(e.n.sources[name])
		}
	}
	for _, src := range e.n.mentioning(needles, e.shelf.offIndex) {
		e.followSource(src)
	}
}

func (e *excerpt) isFull() bool { return len(e.sources) > e.room }

func (e *excerpt) add(sources ...*source) {
	for _, src := range sources {
		if src != nil && src.filing.cohort != nil && !e.isFull() {
			e.sources.Insert(src)
		}
	}
}

func (e *excerpt) followSource(src *source) {
	if e.add(src); e.isFull() {
		return
	}
	for _, st := range src.steps {
		e.followPod(e.n.podFor(st, src.view))
	}
	for _, stray := range e.strays[src] {
		e.followPod(stray.pod)
	}
}

func (e *excerpt) followPod(pod string) {
	if e.followed.Has(pod) {
		return
	}
	e.followed.Insert(pod)
	for src := range e.n.podsMade[pod] {
		e.followSource(src)
	}
	if a := e.n.assignment(pod); a != nil {
		for _, output := range a.outputs {
			e.followSource(e.n.sources[output.GetName()])
		}
	}
}

// mentioning returns the sources that have each needle in their name, their producer's, or a label. Those whose labels
// are not in the index count as having all. It reads each name and each distinct label once.
func (n *namespace) mentioning(needles []string, offIndex sets.Set[string]) []*source {
	hits := make([][]*source, len(needles))
	look := func(text string, note func([]*source) []*source) {
		text = selector.Fold(text)
		for i, needle := range needles {
			if strings.Contains(text, needle) {
				hits[i] = note(hits[i])
			}
		}
	}
	for name, src := range n.sources {
		if src.stored != nil && src.stored.Producer != nil {
			name += " " + src.stored.Producer.GetStep() + " " + src.stored.Producer.GetPod()
		} else if src.stored == nil && src.view != nil {
			name += " " + src.view.step + " " + src.view.pod
		}
		look(name, func(hits []*source) []*source { return append(hits, src) })
	}
	for key, k := range n.byLabel {
		look(key, func(hits []*source) []*source {
			for _, v := range k.values {
				hits = v.appendTo(hits)
			}
			return hits
		})
		for value, v := range k.values {
			look(value, v.appendTo)
		}
	}

	slices.SortFunc(hits, func(a, b []*source) int { return cmp.Compare(len(a), len(b)) })
	common := sets.New(hits[0]...)
	for _, others := range hits[1:] {
		common = sets.New(slices.DeleteFunc(others, func(src *source) bool { return !common.Has(src) })...)
	}
	for name := range offIndex {
		common.Insert(n.sources[name])
	}
	return common.UnsortedList()
}
