package match

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/selector"
	"bitflow.com/bitflow/libs/operator/naming"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// census counts the sources that steps see, so that a survey need not look at each.
type census struct {
	size int
	// passed counts them by the steps that they have been through.
	passed map[string]int
	// unusual are those that are invalid, or do not exist yet.
	unusual sets.Set[*source]
}

func newCensus() census { return census{passed: map[string]int{}, unusual: sets.New[*source]()} }

// count adds a source, as it is seen, or takes it out.
func (c *census) count(src *source, seen *view, delta int) {
	c.size += delta
	for _, step := range seen.Steps {
		if c.passed[step] += delta; c.passed[step] == 0 {
			delete(c.passed, step)
		}
	}
	if delta > 0 && (seen.invalid || seen.stored == nil) {
		c.unusual.Insert(src)
	} else {
		c.unusual.Delete(src)
	}
}

// survey is how one step fares with all sources. Outputs that do not exist yet count, or the
// selector of a step behind a pod that waits would seem to be at fault.
type survey struct {
	step  string
	rules []rule
	// suspects have every near miss among them, and every output that does not exist yet.
	suspects []suspect
	// sources counts those too. So does passing, for each rule, unless all sources are suspects.
	sources int
	passing []int
}

func (n *namespace) survey(st *step) *survey {
	s := &survey{step: st.spec.Name, rules: rulesOf(st.spec), sources: n.census.size}
	near, narrowed := n.nearest(s.rules)
	if !narrowed || slices.ContainsFunc(s.rules, func(r rule) bool { return r.passing == nil }) {
		s.suspects = st.suspects(slices.Collect(maps.Values(n.sources)))
		return s
	}
	s.suspects = st.suspects(n.census.unusual.Clone().Insert(near...).UnsortedList())
	for _, r := range s.rules {
		s.passing = append(s.passing, r.passing(n, st))
	}
	return s
}

func (st *step) suspects(sources []*source) (suspects []suspect) {
	for _, src := range sources {
		if src.view != nil {
			suspects = append(suspects, st.suspect(src.view))
		}
	}
	return suspects
}

// nearest returns the sources that pass one of the rules or nearly do, for the rule that leaves the fewest.
func (n *namespace) nearest(rules []rule) (sources []*source, narrowed bool) {
	var best []*labelValue
	bestSize := n.census.size
	for _, r := range rules {
		if found, size, ok := n.byLabel.near(r); ok && size < bestSize {
			best, bestSize, narrowed = found, size, true
		}
	}
	for _, v := range best {
		sources = v.appendTo(sources)
	}
	return sources, narrowed
}

// near returns the labels with which a rule holds or nearly does, and on how many sources they are. It gives
// up where there are many to compare, as the index is locked meanwhile.
func (index sourcesByLabel) near(r rule) (found []*labelValue, size int, ok bool) {
	if r.concerns == nil || len(index) > maxExamined {
		return nil, 0, false
	}
	examined := 0
	for key, k := range index {
		if !r.concerns(key) {
			continue
		}
		if examined += len(k.values); examined > maxExamined {
			return nil, 0, false
		}
		alone := suspect{view: &view{}}
		alone.Labels = map[string]string{}
		for value, v := range k.values {
			if alone.Labels[key] = value; r.holds(alone) || r.slip(alone) != "" {
				found, size = append(found, v), size+v.size()
			}
		}
	}
	return found, size, true
}

func (n *namespace) countHolding(term selector.Term) int {
	found, size := n.byLabel.satisfying(term)
	if _, oneKey := term.Key.Literal(); !oneKey { // A source may have several of the labels.
		var sources []*source
		for _, v := range found {
			sources = v.appendTo(sources)
		}
		size = sets.New(sources...).Len()
	}
	if term.Absent {
		return n.census.size - size
	}
	return size
}

func (n *namespace) countValid(*step) int {
	valid := n.census.size
	for src := range n.census.unusual {
		if src.view.invalid {
			valid--
		}
	}
	return valid
}

func (n *namespace) countUnpassed(st *step) int {
	unpassed := n.census.size
	for name := range sets.New(st.spec.Name, naming.LabelValue(st.spec.Name)) {
		unpassed -= n.census.passed[name]
	}
	if st.merges() {
		for src := range n.downstream {
			if st.suspect(src.view).ring != "" {
				unpassed--
			}
		}
	}
	return unpassed
}

// answer applies each rule by itself. It does not touch the index.
func (s *survey) answer() *pb.ExplainMatchResponse {
	slices.SortFunc(s.suspects, func(a, b suspect) int { return cmp.Compare(a.name, b.name) })
	answer := &pb.ExplainMatchResponse{Sources: int32(s.sources)}
	stored, planned := make([]int, len(s.rules)), make([]int, len(s.rules))
	for _, each := range s.suspects {
		passing := stored
		if each.stored == nil {
			passing = planned
			answer.Sources--
		}
		var failed []rule
		for i, r := range s.rules {
			if r.holds(each) {
				passing[i]++
			} else {
				failed = append(failed, r)
			}
		}
		noteIfNear(answer, s.step, each, failed)
	}
	for i, r := range s.rules {
		if s.passing != nil {
			stored[i] = s.passing[i] - planned[i]
		}
		evidence := fmt.Sprintf("%d of %d sources pass", stored[i], answer.GetSources())
		if planned[i] > 0 {
			evidence += fmt.Sprintf(", and %d more once their pods run", planned[i])
		}
		answer.Checks = append(answer.Checks, &pb.Check{Field: r.field, Rule: r.text, Holds: stored[i]+planned[i] > 0, Evidence: evidence})
	}
	return answer
}
