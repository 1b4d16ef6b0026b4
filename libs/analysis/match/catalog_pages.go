package match

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/listing"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// PageSources fails if the selector cannot be parsed.
func (c *Catalog) PageSources(request *pb.PageSourcesRequest) (*pb.PageSourcesResponse, error) {
	wanted, err := labels.Parse(request.GetSelector())
	if err != nil {
		return nil, err
	}
	keys, more := listing.Page(request.GetPage(), func(namespace, from string) iter.Seq[string] {
		return c.candidates(namespace, from, request, wanted)
	}, func(namespace, name string) (types.NamespacedName, bool) {
		c.visits++
		n, _ := c.open(namespace)
		src := n.sources[name]
		if src.stored == nil || !wanted.Matches(labels.Set(src.stored.Labels)) {
			return types.NamespacedName{}, false
		}
		_, taken := slices.BinarySearch(src.filing.cohort.takers, request.GetStep())
		return n.key(name), taken || request.GetStep() == ""
	})
	return &pb.PageSourcesResponse{Found: c.describe(keys), More: more}, nil
}

// candidates yields sorted names, among which are all that the request is after. Few are fetched from the
// step or the labels, and sorted. Where there are many, a walk over all names fills a page sooner.
func (c *Catalog) candidates(namespace, from string, request *pb.PageSourcesRequest, wanted labels.Selector) iter.Seq[string] {
	n, s := c.open(namespace)
	size, fetch := s.stored.Len(), (func() []*source)(nil)
	if name := request.GetStep(); name != "" {
		size, fetch = 0, func() []*source { return nil }
		if st := n.steps[name]; st != nil {
			size, fetch = st.matched, st.sources
		}
	}
	requirements, _ := wanted.Requirements()
	for _, requirement := range requirements {
		if found, count, ok := n.labelled(requirement); ok && count+len(s.offIndex) < size {
			size, fetch = count+len(s.offIndex), func() (sources []*source) {
				for name := range s.offIndex {
					sources = append(sources, n.sources[name])
				}
				for _, v := range found {
					sources = v.appendTo(sources)
				}
				return sources
			}
		}
	}
	if fetch == nil || request.GetPage().GetName() != "" || size*size > int(request.GetPage().GetLimit())*s.stored.Len() {
		return s.stored.From(from)
	}
	var names []string
	for _, src := range fetch() {
		if c.visits++; src.name >= from {
			names = append(names, src.name)
		}
	}
	slices.Sort(names)
	return slices.Values(slices.Compact(names))
}

// labelled returns the labels of which a source needs one, and on how many sources they are, unless the requirement names none.
func (n *namespace) labelled(requirement labels.Requirement) (found []*labelValue, size int, ok bool) {
	if operator := requirement.Operator(); operator != selection.Equals && operator != selection.DoubleEquals && operator != selection.In {
		return nil, 0, false
	}
	if k := n.byLabel[requirement.Key()]; k != nil {
		for _, value := range requirement.ValuesUnsorted() {
			if v := k.values[value]; v != nil {
				found, size = append(found, v), size+v.size()
			}
		}
	}
	return found, size, true
}

// describe gives the matches of stored sources, and those that were kept of them.
func (c *Catalog) describe(sources []types.NamespacedName) *pb.ListMatchesResponse {
	described := &pb.ListMatchesResponse{}
	for _, key := range sources {
		n, s := c.open(key.Namespace)
		src := n.sources[key.Name]
		described.Matches = append(described.Matches, n.match(src, src.asStored(), pb.Hold_HOLD_UNSPECIFIED))
		described.Kept = append(described.Kept, s.kept(n, src)...)
	}
	return described
}

func (s *shelf) kept(n *namespace, src *source) (kept []*pb.Match) {
	for name := range s.held {
		if pod := n.steps[name].kept[src.name]; pod != "" {
			kept = append(kept, &pb.Match{Source: &pb.Source{Namespace: n.name, Name: src.name}, Steps: []string{name}, Pods: []string{pod}})
		}
	}
	return kept
}

// PageSteps answers the call of that name.
func (c *Catalog) PageSteps(request *pb.PageStepsRequest) *pb.PageStepsResponse {
	keys, more := listing.Page(request.GetPage(), func(namespace, from string) iter.Seq[string] {
		_, s := c.open(namespace)
		return s.steps.From(from)
	}, func(namespace, name string) (types.NamespacedName, bool) {
		return types.NamespacedName{Namespace: namespace, Name: name}, true
	})
	response := &pb.PageStepsResponse{More: more}
	for _, key := range keys {
		response.Steps = append(response.Steps, c.Step(key))
		if request.GetNames() {
			st := c.index.namespaces[key.Namespace].steps[key.Name]
			taken := slices.DeleteFunc(st.sources(), func(src *source) bool { return st.holdOf(src.view) != pb.Hold_HOLD_UNSPECIFIED })
			response.Sources = append(response.Sources, &pb.Names{Names: c.sortedNames(taken)})
		}
	}
	return response
}

func (c *Catalog) sortedNames(sources []*source) (names []string) {
	c.visits += len(sources)
	for _, src := range slices.SortedFunc(slices.Values(sources), storedFirst) {
		names = append(names, src.name)
	}
	return names
}

func storedFirst(a, b *source) int {
	switch {
	case (a.stored == nil) == (b.stored == nil):
		return cmp.Compare(a.name, b.name)
	case a.stored == nil:
		return 1
	default:
		return -1
	}
}

// FindSources answers the call of that name.
func (c *Catalog) FindSources(request *pb.FindSourcesRequest) *pb.FindSourcesResponse {
	response := &pb.FindSourcesResponse{}
	for _, ref := range request.GetSources() {
		c.visits++
		if n, _ := c.open(ref.GetNamespace()); n.listed(ref.GetName()) != nil {
			response.Sources = append(response.Sources, n.inBrief(n.listed(ref.GetName())))
		}
	}
	for _, ref := range request.GetSteps() {
		if step := c.Step(types.NamespacedName{Namespace: ref.GetNamespace(), Name: ref.GetName()}); step != nil {
			step.SpecJson = nil
			response.Steps = append(response.Steps, step)
		}
	}
	kept := c.keptBy(request.GetInputsOf())
	for _, pod := range request.GetInputsOf() {
		n, _ := c.open(pod.GetNamespace())
		read := kept[pod.GetPod()]
		if read == nil {
			read = c.inputs(n, pod)
		}
		inputs := &pb.Inputs{Count: int32(len(read))}
		if len(read) > 0 && (request.GetFirst() || len(read) == 1 || n.waitsForAll(pod.GetPod())) {
			c.visits += len(read)
			inputs.First = n.inBrief(slices.MinFunc(read, storedFirst))
		}
		if request.GetNames() {
			inputs.Names = c.sortedNames(read)
		}
		response.Inputs = append(response.Inputs, inputs)
	}
	return response
}

// listed returns a source that is stored or planned, or nil.
func (n *namespace) listed(name string) *source {
	if src := n.sources[name]; src != nil && src.filing.cohort != nil {
		return src
	}
	return nil
}

func (n *namespace) inBrief(src *source) *pb.Source {
	if src.stored != nil {
		return &pb.Source{Namespace: n.name, Name: src.name, Producer: src.stored.Producer}
	}
	return &pb.Source{Namespace: n.name, Name: src.name, Producer: &pb.Producer{Step: src.view.step, Pod: src.view.pod}}
}

func (n *namespace) waitsForAll(pod string) bool {
	a := n.assignment(pod)
	return a != nil && a.hold == pb.Hold_HOLD_SOURCE_MISSING
}

// inputs returns what a pod's assignment has it read. The caller must not change that.
func (c *Catalog) inputs(n *namespace, pod *pb.Reader) []*source {
	a := n.assignment(pod.GetPod())
	if a == nil {
		return nil
	}
	var all []*source
	if a.seen != nil {
		all = []*source{n.sources[a.seen.name]}
	} else if all = a.group.shard(a.shard).members; a.group.holds[pb.Hold_HOLD_UNSPECIFIED] == a.group.size {
		return all
	}
	c.visits += len(all)
	st := n.steps[a.spec.Name]
	return slices.DeleteFunc(slices.Clone(all), func(src *source) bool { return !st.reads(src.view) || src.stored == nil && !pod.GetDue() })
}

// keptBy returns, by pod, the stored sources that the pods' steps were taking until they were held.
func (c *Catalog) keptBy(pods []*pb.Reader) map[string][]*source {
	kept, done := map[string][]*source{}, sets.New[*step]()
	for _, pod := range pods {
		n, _ := c.open(pod.GetNamespace())
		st := n.steps[pod.GetStep()]
		if st == nil || done.Has(st) {
			continue
		}
		done.Insert(st)
		for name, reader := range st.kept {
			c.visits++
			if src := n.listed(name); src != nil && src.stored != nil {
				kept[reader] = append(kept[reader], src)
			}
		}
	}
	return kept
}
