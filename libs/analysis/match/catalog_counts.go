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
	strays := map[string][]*pb.Reader{}
	for _, pod := range request.GetStrays() {
		strays[pod.GetNamespace()] = append(strays[pod.GetNamespace()], pod)
	}
	for _, namespace := range request.GetNamespaces() {
		n, s := c.open(namespace)
		for _, name := range sets.List(shown[namespace]) {
			response.Steps = append(response.Steps, c.Step(n.key(name)))
		}
		response.HiddenSteps += int32(s.steps.Len() - len(shown[namespace]))
		response.Sources += int32(s.stored.Len())
		t := &flowTally{n: n, shown: shown[namespace], response: response, sets: map[traits]*pb.SourceSet{}, flows: map[[2]string]*pb.StepFlow{}}
		c.tally(t, s, strays[namespace])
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
func (c *Catalog) tally(t *flowTally, s *shelf, strays []*pb.Reader) {
	extra, apart := c.strayReaders(t.n, s, strays), map[*cohort]int{}
	for src, steps := range extra {
		from := src.filing.cohort
		apart[from]++
		t.add(from.traits, slices.Sorted(slices.Values(slices.Concat(from.takers, steps))), 1, func() string { return src.name })
	}
	for _, each := range s.cohorts {
		c.visits++
		if size := each.names.Len() - apart[each]; size > 0 {
			t.add(each.traits, each.takers, size, func() string {
				for name := range each.names.All() {
					if extra[t.n.sources[name]] == nil {
						return name
					}
				}
				return ""
			})
		}
	}
	t.response.Flows = slices.AppendSeq(t.response.GetFlows(), maps.Values(t.flows))
}

// strayReaders returns, for each source, the step of each stray that reads it.
func (c *Catalog) strayReaders(n *namespace, s *shelf, strays []*pb.Reader) map[*source][]string {
	extra, sourceOf := map[*source][]string{}, map[string]string{}
	add := func(name, step, pod string) {
		c.visits++
		// The pod manager may be behind, and take for a stray a pod that is counted already.
		src, st := n.listed(name), n.steps[step]
		if src != nil && (!slices.Contains(src.steps, st) || !st.reads(src.view) || n.podFor(st, src.view) != pod) {
			extra[src] = append(extra[src], step)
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
	sets     map[traits]*pb.SourceSet
	flows    map[[2]string]*pb.StepFlow
}

// add counts some sources that are alike. readers has a step for each pod that reads one of them, sorted.
func (t *flowTally) add(of traits, readers []string, size int, first func() string) {
	switch {
	case t.shown.Has(of.producer):
		t.addFlows(of.producer, readers, size)
	case of.output && t.n.steps[of.producer] != nil:
	case slices.ContainsFunc(readers, t.shown.Has) || !slices.ContainsFunc(readers, func(step string) bool { return t.n.steps[step] != nil }):
		t.addToSet(of.health, readers, size, first())
	default:
		t.response.HiddenSources += int32(size)
	}
}

func (t *flowTally) addFlows(from string, readers []string, size int) {
	for _, to := range readers {
		if ends := [2]string{from, to}; t.shown.Has(to) {
			t.flows[ends] = cmp.Or(t.flows[ends], &pb.StepFlow{Namespace: t.n.name, From: from, To: to})
			t.flows[ends].Streams += int32(size)
		}
	}
}

func (t *flowTally) addToSet(health pb.Health, readers []string, size int, first string) {
	if len(readers) == 0 {
		health = max(health, pb.Health_HEALTH_IDLE)
	}
	steps := slices.Compact(slices.Clone(readers))
	key := traits{health: health, steps: strings.Join(steps, " ")}
	set := t.sets[key]
	if set == nil {
		set = &pb.SourceSet{Namespace: t.n.name, Health: health, Steps: steps, Streams: make([]int32, len(steps))}
		t.sets[key], t.response.Sets = set, append(t.response.GetSets(), set)
	}
	if set.GetSize() == 0 || first < set.GetFirst() {
		set.First, set.ValidationError = first, ""
		if stored := t.n.sources[first].stored; stored != nil {
			set.ValidationError = stored.Problems.String()
		}
	}
	set.Size += int32(size)
	for _, step := range readers {
		at, _ := slices.BinarySearch(steps, step)
		set.Streams[at] += int32(size)
	}
}
