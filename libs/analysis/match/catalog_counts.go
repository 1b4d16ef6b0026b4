package match

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/listing"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// CountSources answers the call of that name.
func (c *Catalog) CountSources(request *pb.CountSourcesRequest) *pb.CountSourcesResponse {
	if len(request.GetNamespaces()) == 0 {
		return &pb.CountSourcesResponse{Namespaces: c.Namespaces()}
	}
	totals := &pb.SourceTotals{}
	for _, namespace := range request.GetNamespaces() {
		_, s := c.open(namespace)
		totals.Invalid += int32(s.unwell[pb.Health_HEALTH_FAILING].Len())
		for _, each := range s.cohorts {
			c.visits++
			switch size := int32(each.names.Len()); {
			case !each.stored:
			case each.output:
				totals.Outputs += size
			case len(each.takers) == 0:
				totals.Declared, totals.Untaken = totals.GetDeclared()+size, totals.GetUntaken()+size
			default:
				totals.Declared += size
			}
		}
	}
	return &pb.CountSourcesResponse{Totals: totals, Invalid: c.describe(c.first(request.GetNamespaces(), pb.Health_HEALTH_FAILING, request.GetLimit()))}
}

// first returns the first stored sources that have that health.
func (c *Catalog) first(namespaces []string, health pb.Health, limit int32) []types.NamespacedName {
	keys, _ := listing.Page(&pb.Page{Namespaces: namespaces, Limit: limit}, func(namespace, _ string) iter.Seq[string] {
		_, s := c.open(namespace)
		if health == pb.Health_HEALTH_OK {
			return s.stored.All()
		}
		return s.unwell[health].All()
	}, func(namespace, name string) (types.NamespacedName, bool) {
		c.visits++
		n, _ := c.open(namespace)
		return n.key(name), n.sources[name].filing.cohort.health == health
	})
	return keys
}

// CountFlows answers the call of that name.
func (c *Catalog) CountFlows(request *pb.CountFlowsRequest) *pb.CountFlowsResponse {
	response := &pb.CountFlowsResponse{}
	var listed []types.NamespacedName
	for _, health := range []pb.Health{pb.Health_HEALTH_FAILING, pb.Health_HEALTH_WAITING, pb.Health_HEALTH_OK} {
		if room := request.GetLimit() - int32(len(listed)); room > 0 {
			listed = append(listed, c.first(request.GetNamespaces(), health, room)...)
		}
	}
	response.Listed = c.describe(listed)

	shown := c.mostUrgent(request.GetNamespaces(), int(request.GetMaxSteps()))
	strays, expanded, pods := byNamespace(request.GetStrays()), byNamespace(request.GetExpanded()), byNamespace(request.GetShown())
	for _, namespace := range request.GetNamespaces() {
		n, s := c.open(namespace)
		for _, name := range sets.List(shown[namespace]) {
			response.Steps = append(response.Steps, c.Step(n.key(name)))
		}
		response.HiddenSteps += int32(s.steps.Len() - len(shown[namespace]))
		response.Sources += int32(s.stored.Len())
		t := &flowTally{n: n, shown: shown[namespace], response: response, sets: map[traits]*sourceSet{}, flows: map[[2]string]*pb.StepFlow{}}
		t.strays = c.strayReaders(n, s, strays[namespace])
		c.tally(t, s)
		c.trace(t, expanded[namespace], pods[namespace], int(request.GetLimit()))
	}
	slices.SortFunc(response.GetSets(), listing.CompareSets)
	if most := int(request.GetMaxSteps()); most > 0 && len(response.GetSets()) > most {
		for _, set := range response.GetSets()[most:] {
			response.HiddenSources += set.GetSize()
		}
		response.Sets = response.GetSets()[:most]
	}
	return response
}

func byNamespace[T interface{ GetNamespace() string }](items []T) map[string][]T {
	grouped := map[string][]T{}
	for _, item := range items {
		grouped[item.GetNamespace()] = append(grouped[item.GetNamespace()], item)
	}
	return grouped
}

// mostUrgent picks so many steps, or all for 0, and returns them by namespace.
func (c *Catalog) mostUrgent(namespaces []string, most int) map[string]sets.Set[string] {
	picked, count := map[string]sets.Set[string]{}, 0
	for _, namespace := range namespaces {
		picked[namespace] = sets.New[string]()
	}
	for _, health := range listing.Urgency {
		for _, namespace := range namespaces {
			_, s := c.open(namespace)
			for name := range s.stepsByHealth[health].All() {
				if count++; most > 0 && count > most {
					return picked
				}
				picked[namespace].Insert(name)
			}
		}
	}
	return picked
}

// tally counts whole cohorts, but one by one the sources that strays read: the pods that the index knows nothing of.
func (c *Catalog) tally(t *flowTally, s *shelf) {
	apart := map[*cohort]int{}
	for src := range t.strays {
		apart[src.filing.cohort]++
		of, readers := src.filing.cohort.traits, t.readersOf(src)
		if inSet := t.add(of, readers, 1); inSet {
			t.addToSet(of.health, readers, 1, slices.Values([]string{src.name}))
		}
	}
	for _, each := range s.cohorts {
		c.visits++
		size := each.names.Len() - apart[each]
		if size == 0 {
			continue
		}
		if inSet := t.add(each.traits, each.takers, size); inSet {
			t.addToSet(each.health, each.takers, size, func(yield func(string) bool) {
				for name := range each.names.All() {
					if t.strays[t.n.sources[name]] == nil && !yield(name) {
						return
					}
				}
			})
		}
	}
	t.response.Flows = slices.AppendSeq(t.response.GetFlows(), maps.Values(t.flows))
}

// strayReaders returns, for each source, the strays that read it.
func (c *Catalog) strayReaders(n *namespace, s *shelf, strays []*pb.Reader) map[*source][]reader {
	extra, sourceOf := map[*source][]reader{}, map[string]string{}
	add := func(name, step, pod string) {
		c.visits++
		// The pod manager may be behind, and take for a stray a pod that is counted already.
		src, st := n.listed(name), n.steps[step]
		if src != nil && (!slices.Contains(src.steps, st) || !st.reads(src.view) || n.podFor(st, src.view) != pod) {
			extra[src] = append(extra[src], reader{step, pod})
		}
	}
	for _, pod := range strays {
		sourceOf[pod.GetPod()] = pod.GetSource()
		add(pod.GetSource(), pod.GetStep(), pod.GetPod())
	}
	for step := range s.held {
		for name, pod := range n.steps[step].kept {
			if own, exists := sourceOf[pod]; exists && own != name {
				add(name, step, pod)
			}
		}
	}
	return extra
}

// flowTally adds one namespace to a response.
type flowTally struct {
	n        *namespace
	shown    sets.Set[string]
	response *pb.CountFlowsResponse
	strays   map[*source][]reader
	sets     map[traits]*sourceSet
	flows    map[[2]string]*pb.StepFlow
}

type reader struct{ step, pod string }

// sourceSet is a set in the making. Each of its parts yields some of its members, sorted.
type sourceSet struct {
	*pb.SourceSet
	parts []iter.Seq[string]
}

// readersOf has a step for each pod that reads a source, sorted.
func (t *flowTally) readersOf(src *source) []string {
	if t.strays[src] == nil {
		return src.filing.cohort.takers
	}
	steps := slices.Clone(src.filing.cohort.takers)
	for _, stray := range t.strays[src] {
		steps = append(steps, stray.step)
	}
	slices.Sort(steps)
	return steps
}

// setOf tells in which set sources belong, and the steps of that.
func setOf(health pb.Health, readers []string) (key traits, steps []string) {
	if len(readers) == 0 {
		health = max(health, pb.Health_HEALTH_IDLE)
	}
	steps = slices.Compact(slices.Clone(readers))
	return traits{health: health, steps: strings.Join(steps, " ")}, steps
}

// add counts some sources that are alike, unless they belong in a set that may be drawn. It reports whether they do.
func (t *flowTally) add(of traits, readers []string, size int) (inSet bool) {
	switch {
	case t.shown.Has(of.producer):
		t.addFlows(of.producer, readers, size)
	case of.output && t.n.steps[of.producer] != nil:
	case slices.ContainsFunc(readers, t.shown.Has) || !slices.ContainsFunc(readers, func(step string) bool { return t.n.steps[step] != nil }):
		return true
	default:
		t.response.HiddenSources += int32(size)
	}
	return false
}

func (t *flowTally) addFlows(from string, readers []string, size int) {
	for _, to := range readers {
		if ends := [2]string{from, to}; t.shown.Has(to) {
			t.flows[ends] = cmp.Or(t.flows[ends], &pb.StepFlow{Namespace: t.n.name, From: from, To: to})
			t.flows[ends].Streams += int32(size)
		}
	}
}

// addToSet takes the sources' names, sorted.
func (t *flowTally) addToSet(health pb.Health, readers []string, size int, names iter.Seq[string]) {
	key, steps := setOf(health, readers)
	set := t.sets[key]
	if set == nil {
		set = &sourceSet{SourceSet: &pb.SourceSet{Namespace: t.n.name, Health: key.health, Steps: steps, Streams: make([]int32, len(steps))}}
		t.sets[key], t.response.Sets = set, append(t.response.GetSets(), set.SourceSet)
	}
	set.parts = append(set.parts, names)
	if first := take(names, 1)[0]; set.GetSize() == 0 || first < set.GetFirst() {
		set.First, set.ValidationError = first, t.n.sources[first].described(t.n).GetValidationError()
	}
	set.Size += int32(size)
	for _, step := range readers {
		at, _ := slices.BinarySearch(steps, step)
		set.Streams[at] += int32(size)
	}
}

func take(names iter.Seq[string], most int) (first []string) {
	for name := range names {
		if first = append(first, name); len(first) >= most {
			break
		}
	}
	return first
}
