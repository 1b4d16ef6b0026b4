package roster

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/listing"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// few is up to how many pods in trouble, or pods at all, the samples leave out none. The gateway shows them by
// subject, which only it can tell for certain; beyond that, the head of a pod's chain stands in.
const few = 250

var noShelf = &shelf{}

func (r *Roster) open(namespace string) *shelf { return cmp.Or(r.shelves[namespace], noShelf) }

// Visits returns how many pods all reads have looked at.
func (r *Roster) Visits() int { return r.visits }

// ListPods answers the call of that name.
func (r *Roster) ListPods(namespace string) *pb.ListPodsResponse {
	all := &pb.ListPodsResponse{}
	for name, s := range r.shelves {
		if namespace != "" && name != namespace {
			continue
		}
		r.visits += len(s.entries)
		for _, e := range s.entries {
			if e.GetDue() {
				all.Due = append(all.Due, e.Pod)
			} else {
				all.Pods = append(all.Pods, e.Pod)
			}
		}
	}
	return all
}

// PagePods answers the call of that name.
func (r *Roster) PagePods(request *pb.PagePodsRequest) *pb.PagePodsResponse {
	pods, more := listing.Page(request.GetPage(), func(namespace, from string) iter.Seq[string] {
		return r.open(namespace).lists[list{request.GetStep(), request.GetDue()}].From(from)
	}, r.pod)
	return &pb.PagePodsResponse{Pods: pods, More: more}
}

func (r *Roster) pod(namespace, name string) (*pb.Pod, bool) {
	r.visits++
	e, known := r.open(namespace).entries[name]
	return e.Pod, known
}

// FindPods answers the call of that name.
func (r *Roster) FindPods(request *pb.FindPodsRequest) *pb.FindPodsResponse {
	found := sets.New[*pb.Pod]()
	add := func(namespace, name string) {
		if pod, known := r.pod(namespace, name); known {
			found.Insert(pod)
		}
	}
	for _, pod := range request.GetPods() {
		add(pod.GetNamespace(), pod.GetName())
	}
	for _, source := range request.GetSources() {
		for name := range r.open(source.GetNamespace()).strays[source.GetName()].All() {
			add(source.GetNamespace(), name)
		}
	}
	search := request.GetSearch()
	for _, namespace := range search.GetNamespaces() {
		for name, e := range r.open(namespace).entries {
			if len(found) <= int(search.GetLimit()) && (listing.HasAll(search.GetNeedles(), name) || listing.HasAll(search.GetNeedles(), e.GetStep())) {
				add(namespace, name)
			}
		}
	}
	response := &pb.FindPodsResponse{Pods: found.UnsortedList()}
	for _, step := range request.GetSteps() {
		names := slices.Collect(r.open(step.GetNamespace()).lists[list{step: step.GetName()}].All())
		r.visits += len(names)
		response.Names = append(response.Names, &pb.Names{Names: names})
	}
	return response
}

// CountPods answers the call of that name.
func (r *Roster) CountPods(request *pb.CountPodsRequest) *pb.CountPodsResponse {
	if len(request.GetNamespaces()) == 0 {
		return &pb.CountPodsResponse{Namespaces: slices.Sorted(maps.Keys(r.shelves))}
	}
	totals, healths := &pb.PodTotals{}, &pb.PodCounts{}
	response := &pb.CountPodsResponse{Totals: totals, Healths: healths}
	for _, namespace := range request.GetNamespaces() {
		s := r.open(namespace)
		totals.Existing += int32(s.lists[list{}].Len())
		totals.Due += int32(s.lists[list{due: true}].Len())
		totals.Ready += s.ready
		totals.Disconnected += int32(s.disconnected.Len())
		healths.Ok += s.healths[pb.Health_HEALTH_OK]
		healths.Waiting += s.healths[pb.Health_HEALTH_WAITING]
		healths.Failing += s.healths[pb.Health_HEALTH_FAILING]
		if request.GetStrays() {
			response.Strays = append(response.Strays, r.strays(namespace)...)
		}
	}
	response.Disconnected, _ = listing.Page(&pb.Page{Namespaces: request.GetNamespaces(), Limit: request.GetLimit()},
		func(namespace, _ string) iter.Seq[string] { return r.open(namespace).disconnected.All() }, r.pod)
	return response
}

func (r *Roster) strays(namespace string) (strays []*pb.Reader) {
	for source, names := range r.open(namespace).strays {
		for name := range names.All() {
			pod, _ := r.pod(namespace, name)
			strays = append(strays, &pb.Reader{Namespace: namespace, Step: pod.GetStep(), Pod: name, Source: source, Due: pod.GetDue()})
		}
	}
	return strays
}

// SampleTroubles answers the call of that name.
func (r *Roster) SampleTroubles(request *pb.SampleTroublesRequest) *pb.SampleTroublesResponse {
	steps, all, unwell := request.GetSteps(), 0, 0
	for _, namespace := range request.GetNamespaces() {
		s := r.open(namespace)
		all, unwell = all+len(s.entries), unwell+len(s.entries)-int(s.healths[pb.Health_HEALTH_OK])
		if len(request.GetSteps()) == 0 {
			for step := range s.troubles {
				steps = append(steps, &pb.Ref{Namespace: namespace, Name: step})
			}
		}
	}
	response := &pb.SampleTroublesResponse{}
	add := func(namespace string, ranks listing.Names, among int) {
		sample := &pb.TroubleSample{}
		for rank := range ranks.All() {
			if among > few && len(sample.GetPods()) == int(request.GetLimit()) {
				break
			}
			pod, _ := r.pod(namespace, rank[strings.LastIndexByte(rank, 0)+1:])
			sample.Pods = append(sample.Pods, pod)
		}
		if sample.LeftOut = int32(ranks.Len() - len(sample.GetPods())); len(sample.GetPods()) > 0 {
			response.Samples = append(response.Samples, sample)
		}
	}
	for _, step := range steps {
		for kind, ranks := range r.open(step.GetNamespace()).troubles[step.GetName()] {
			if kind != well {
				add(step.GetNamespace(), ranks, unwell)
			}
		}
	}
	for _, step := range request.GetExpanded() {
		add(step.GetNamespace(), r.open(step.GetNamespace()).troubles[step.GetName()][well], all)
	}
	return response
}
