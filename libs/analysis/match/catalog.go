package match

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/listing"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Catalog keeps an index's sources and steps sorted and counted, so that a user's read costs about what
// it returns. An edit only notes which sources it concerns: filing them is left to CatchUp, off the
// path from a new source to its pod. It may be read once the index is settled and it has caught up.
type Catalog struct {
	index   *Index
	shelves map[string]*shelf // by namespace
	// unfiled is in the order of the edits, so a source that is gone leaves before another of its name comes.
	unfiled []unfiled
	// visits counts the sources and cohorts that reads have looked at.
	visits int
}

type unfiled struct {
	namespace string
	source    *source
}

// filing is where a source stands in the catalog.
type filing struct {
	cohort *cohort
	stale  bool
}

// shelf is the catalog of one namespace.
type shelf struct {
	stored listing.Names
	// unwell has the stored sources that fail or wait.
	unwell listing.Index[pb.Health]
	// offIndex has the stored sources whose own labels are not those in namespace.byLabel.
	offIndex sets.Set[string]
	cohorts  map[traits]*cohort

	steps         listing.Names
	stepsByHealth listing.Index[pb.Health]
	progress      map[string]*pb.Progress
	held          sets.Set[string]
}

// cohort is the sources that count alike. There are about as many as there are steps.
type cohort struct {
	traits
	takers []string
	names  listing.Names
}

type traits struct {
	stored, output bool
	producer       string
	health         pb.Health
	// steps is the takers, joined.
	steps string
}

// NewCatalog attaches a catalog to an index, which has to be empty.
func NewCatalog(x *Index) *Catalog {
	x.catalog = &Catalog{index: x, shelves: map[string]*shelf{}}
	return x.catalog
}

// refile notes that a source, or who takes it, may have changed.
func (n *namespace) refile(src *source) {
	if c := n.index.catalog; c != nil && !src.filing.stale {
		src.filing.stale = true
		c.unfiled = append(c.unfiled, unfiled{n.name, src})
	}
}

// CatchUp files at most so many sources, and reports whether that was all.
func (c *Catalog) CatchUp(most int) (done bool) {
	batch := c.unfiled[:min(most, len(c.unfiled))]
	for _, each := range batch {
		c.edit(each.namespace, func(s *shelf) { s.file(each.source) })
	}
	if c.unfiled = c.unfiled[len(batch):]; len(c.unfiled) == 0 {
		c.unfiled = nil
	}
	return c.unfiled == nil
}

func (c *Catalog) edit(namespace string, change func(*shelf)) {
	s := c.shelves[namespace]
	if s == nil {
		s = &shelf{
			unwell: listing.Index[pb.Health]{}, offIndex: sets.New[string](), cohorts: map[traits]*cohort{},
			stepsByHealth: listing.Index[pb.Health]{}, progress: map[string]*pb.Progress{}, held: sets.New[string](),
		}
		c.shelves[namespace] = s
	}
	change(s)
	if len(s.cohorts) == 0 && s.steps.Len() == 0 {
		delete(c.shelves, namespace)
	}
}

func (s *shelf) file(src *source) {
	old, next := src.filing.cohort, s.cohortOf(src)
	src.filing = filing{cohort: next}
	if old != next {
		s.enrol(old, src.name, false)
		s.enrol(next, src.name, true)
	}
	if src.stored != nil && (src.view == nil || !maps.Equal(src.view.Labels, src.stored.Labels)) {
		s.offIndex.Insert(src.name)
	} else {
		s.offIndex.Delete(src.name)
	}
}

// cohortOf returns nil for a source that is neither stored nor planned.
func (s *shelf) cohortOf(src *source) *cohort {
	var t traits
	switch stored := src.stored; {
	case stored != nil:
		t = traits{stored: true, output: stored.Producer != nil, producer: stored.Producer.GetStep(), health: listing.SourceHealth(len(stored.Problems) > 0, stored.Ready)}
	case src.view != nil:
		t = traits{output: true, producer: src.view.step, health: listing.SourceHealth(false, false)}
	default:
		return nil
	}
	var takers []string
	for _, st := range src.steps {
		if st.reads(src.view) {
			takers = append(takers, st.spec.Name)
		}
	}
	slices.Sort(takers)
	t.steps = strings.Join(takers, " ")
	if s.cohorts[t] == nil {
		s.cohorts[t] = &cohort{traits: t, takers: takers}
	}
	return s.cohorts[t]
}

// reads reports whether a step that takes a source reads it, or will once that exists.
func (st *step) reads(seen *view) bool { return !Frozen(st.holdOf(seen)) }

func (s *shelf) enrol(in *cohort, name string, member bool) {
	if in == nil {
		return
	}
	if in.names.Set(name, member); in.names.Len() == 0 {
		delete(s.cohorts, in.traits)
	}
	if in.stored {
		s.stored.Set(name, member)
	}
	if in.stored && in.health != pb.Health_HEALTH_OK {
		s.unwell.Set(in.health, name, member)
	}
}

// FileStep follows each edit of a step in the index, and each change of its progress, which may be nil.
func (c *Catalog) FileStep(key types.NamespacedName, progress *pb.Progress) {
	step, _ := c.index.Step(key)
	c.edit(key.Namespace, func(s *shelf) {
		s.steps.Set(key.Name, step != nil)
		for _, health := range listing.Urgency {
			s.stepsByHealth.Set(health, key.Name, step != nil && health == listing.StepHealth(step.Invalid, progress))
		}
		s.held.Delete(key.Name)
		delete(s.progress, key.Name)
		if step == nil {
			return
		}
		s.progress[key.Name] = progress
		if step.Held() {
			s.held.Insert(key.Name)
		}
	})
}

// Step returns a step with its progress, or nil.
func (c *Catalog) Step(key types.NamespacedName) *pb.Step {
	step, matched := c.index.Step(key)
	if step == nil {
		return nil
	}
	described := step.Proto()
	described.MatchedSources, described.Progress = int32(matched), c.shelves[key.Namespace].progress[key.Name]
	return described
}

// Namespaces names those that have any source or step, sorted.
func (c *Catalog) Namespaces() []string { return slices.Sorted(maps.Keys(c.shelves)) }

// Visits returns how many sources and cohorts all reads have looked at.
func (c *Catalog) Visits() int { return c.visits }

// open returns what there is of a namespace, which may be nothing.
func (c *Catalog) open(name string) (*namespace, *shelf) {
	if s := c.shelves[name]; s != nil {
		return c.index.namespaces[name], s
	}
	return &namespace{index: c.index, name: name}, &shelf{}
}
