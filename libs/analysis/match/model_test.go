package match_test

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// outcome is all that is decided about one pod.
type outcome struct {
	Step, Source, URL string
	Hold              pb.Hold
	Shard, Shards     int
	Peers             []string
	Lineage           []string
	Outputs           map[string]map[string]string
	Inputs            []string
}

// model is a matcher for one namespace that tests every step against every source, from scratch.
// It shares nothing with the index but the names and ShardOf.
type model struct {
	namespace string
	steps     []*spec.Step // sorted by name
	stored    map[string]*spec.Source
	// holds is the pods that are taken to be assigned. Which outputs linger depends on that, and the
	// assignments on those, so the model checks a proposed answer rather than searching for one.
	holds map[string]pb.Hold
	// released is the outputs that may not linger, because that would have no stable result.
	released []string

	edges   map[edge]bool // those admitted between all-to-one steps with outputs
	offered map[edge]bool
	pods    map[string]outcome
	flows   map[string]flow
}

type edge struct{ from, into string }

// flow is a source as steps see it.
type flow struct {
	name    string
	labels  map[string]string
	lineage []string
	depth   int
	stored  *spec.Source
	// merge is the nearest all-to-one step upstream.
	merge string
	reach int
}

const modelLookahead = 64

func (m *model) solve() map[string]outcome {
	m.edges = map[edge]bool{}
	for m.evaluate(); m.admit(); {
		m.evaluate()
	}
	return m.pods
}

func (m *model) admit() bool {
	for _, into := range m.steps {
		before := len(m.edges)
		for _, from := range m.steps {
			if e := (edge{from.Name, into.Name}); m.offered[e] && !m.reaches(into.Name, from.Name) {
				m.edges[e] = true
			}
		}
		if len(m.edges) > before {
			return true
		}
	}
	return false
}

func (m *model) reaches(from, to string) bool {
	for e := range m.edges {
		if e.from == from && m.reaches(e.into, to) {
			return true
		}
	}
	return from == to
}

func (m *model) evaluate() {
	m.pods, m.flows, m.offered = map[string]outcome{}, map[string]flow{}, map[edge]bool{}
	for _, source := range m.stored {
		if source.Producer == nil || m.lingers(source) && !slices.Contains(m.released, source.Name) {
			m.flow(flow{source.Name, source.Labels, source.Steps, source.Depth, source, "", modelLookahead})
		}
	}
	for _, step := range m.active(apiv1.Singleton) {
		m.assign(step, "", 0, nil, "", modelLookahead)
	}
	done := map[string]bool{}
	var merge func(*spec.Step)
	merge = func(step *spec.Step) {
		if done[step.Name] {
			return
		}
		done[step.Name] = true
		for _, other := range m.active(apiv1.AllToOne) {
			if m.edges[edge{other.Name, step.Name}] || len(step.Spec.Outputs) == 0 && len(other.Spec.Outputs) > 0 {
				merge(other)
			}
		}
		groups := map[string][]flow{}
		for _, f := range m.flows {
			if takes(step, f) && (f.merge == "" || len(step.Spec.Outputs) == 0 || m.edges[edge{f.merge, step.Name}]) {
				var pairs []string
				for _, key := range slices.Sorted(slices.Values(step.Spec.GroupBy)) {
					pairs = append(pairs, key+"="+f.labels[key])
				}
				groups[strings.Join(pairs, ",")] = append(groups[strings.Join(pairs, ",")], f)
			}
		}
		for group, inputs := range groups {
			for shard := range step.KeptShards {
				m.assign(step, group, shard, inputs, step.Name, modelLookahead)
			}
		}
	}
	for _, step := range m.active(apiv1.AllToOne) {
		merge(step)
	}
}

func (m *model) active(stepType apiv1.StepType) []*spec.Step {
	return slices.DeleteFunc(slices.Clone(m.steps), func(step *spec.Step) bool { return step.Held() || step.Spec.Type != stepType })
}

func (m *model) lingers(output *spec.Source) bool {
	for _, step := range m.steps {
		if step.Name == output.Producer.GetStep() {
			if hold, assigned := m.holds[output.Producer.GetPod()]; assigned {
				return hold >= pb.Hold_HOLD_SOURCE_INVALID
			}
			return step.Held() || step.Linger > 0
		}
	}
	return false
}

func (m *model) flow(f flow) {
	m.flows[f.name] = f
	for _, step := range m.active(apiv1.AllToOne) {
		if f.merge != "" && len(step.Spec.Outputs) > 0 && takes(step, f) {
			m.offered[edge{f.merge, step.Name}] = true
		}
	}
	takers := slices.DeleteFunc(m.active(apiv1.OneToOne), func(step *spec.Step) bool { return !takes(step, f) })
	outputs := 0
	for _, step := range takers {
		outputs += len(step.Spec.Outputs)
	}
	for _, step := range takers {
		m.assign(step, f.name, 0, []flow{f}, f.merge, f.reach/max(outputs, 1))
	}
}

func (m *model) assign(step *spec.Step, source string, shard int, inputs []flow, merge string, reach int) {
	pod := names.Shard("", m.namespace, step.Name, source, shard)
	o := outcome{Step: step.Name, Shard: shard, Lineage: []string{step.Name}}
	if step.Spec.Type == apiv1.AllToOne {
		o.Shards = step.Shards
		for peer := range step.KeptShards {
			o.Peers = append(o.Peers, names.Shard("", m.namespace, step.Name, source, peer))
		}
	}
	if step.Spec.Type != apiv1.OneToOne {
		source = ""
	}
	o.Source = source
	if source != "" && inputs[0].stored != nil {
		o.URL = inputs[0].stored.URL
	}
	var shared map[string]string
	depth := 1
	for i, f := range inputs {
		hold := holdOf(step, f)
		if i == 0 || hold < o.Hold {
			o.Hold = hold
		}
		if hold == pb.Hold_HOLD_UNSPECIFIED && match.ShardOf(f.name, step.Shards) == shard {
			o.Inputs = append(o.Inputs, f.name)
		}
		if source != "" || hold < pb.Hold_HOLD_SOURCE_INVALID && len(step.Spec.Outputs) > 0 {
			if shared == nil {
				shared = maps.Clone(f.labels)
			}
			maps.DeleteFunc(shared, func(key, value string) bool { other, ok := f.labels[key]; return !ok || other != value })
			o.Lineage, depth = append(o.Lineage, f.lineage...), max(depth, f.depth+1)
		}
	}
	slices.Sort(o.Inputs)
	o.Lineage = slices.Compact(slices.Sorted(slices.Values(o.Lineage)))
	o.Outputs = map[string]map[string]string{}
	m.pods[pod] = o
	if o.Hold >= pb.Hold_HOLD_SOURCE_INVALID {
		return
	}

	for _, output := range step.Spec.Outputs {
		labels := map[string]string{}
		maps.Copy(labels, shared)
		maps.Copy(labels, output.Labels)
		maps.Copy(labels, map[string]string{
			"bitflow-analysis-step": step.Name, "bitflow-analysis-type": string(step.Spec.Type), "bitflow-pod": pod,
			"bitflow-pipeline-depth": strconv.Itoa(depth), "bitflow-pipeline-" + strconv.Itoa(depth): step.Name,
		})
		name := "output." + pod + "." + output.Name
		o.Outputs[name] = labels
		switch stored := m.stored[name]; {
		case stored != nil && stored.Producer != nil:
			m.flow(flow{name, labels, o.Lineage, depth, stored, merge, modelLookahead})
		case stored == nil && reach > 0:
			m.flow(flow{name, labels, o.Lineage, depth, nil, merge, reach})
		}
	}
}

func holdOf(step *spec.Step, f flow) pb.Hold {
	switch {
	case f.stored != nil && len(f.stored.Problems) > 0:
		return pb.Hold_HOLD_SOURCE_INVALID
	case f.depth >= 32 && len(step.Spec.Outputs) > 0:
		return pb.Hold_HOLD_TOO_DEEP
	case f.stored == nil:
		return pb.Hold_HOLD_SOURCE_MISSING
	}
	return pb.Hold_HOLD_UNSPECIFIED
}

func takes(step *spec.Step, f flow) bool {
	return !slices.Contains(f.lineage, step.Name) && expressions[step.Spec.Where](f) &&
		!slices.ContainsFunc(step.Spec.GroupBy, func(key string) bool { _, has := f.labels[key]; return !has }) &&
		!slices.ContainsFunc(step.Spec.Ingest, func(s apiv1.Selector) bool { return !selects(s, f.labels) })
}

// expressions has what each `where` means.
var expressions = map[string]func(flow) bool{
	"":                      func(flow) bool { return true },
	`labels.kind != "x"`:    func(f flow) bool { kind, has := f.labels["kind"]; return has && kind != "x" },
	`name.endsWith(".out")`: func(f flow) bool { return strings.HasSuffix(f.name, ".out") },
	`!url.contains("two")`:  func(f flow) bool { return f.stored == nil || !strings.Contains(f.stored.URL, "two") },
}

func selects(s apiv1.Selector, labels map[string]string) bool {
	value, present := labels[s.Key]
	switch s.Check {
	case apiv1.CheckPresent:
		return present
	case apiv1.CheckAbsent:
		return !present
	case apiv1.CheckIn:
		return present && slices.Contains(s.Values, value)
	case apiv1.CheckNotIn:
		return !present || !slices.Contains(s.Values, value)
	case apiv1.CheckExact:
		return present && value == s.Value
	}
	for key, value := range labels {
		if pattern(s.Check, s.Key).MatchString(key) && pattern(s.Check, s.Value).MatchString(value) {
			return true
		}
	}
	return false
}

var patterns = map[string]*regexp.Regexp{}

func pattern(check apiv1.Check, text string) *regexp.Regexp {
	key := string(check) + " " + text
	if patterns[key] == nil {
		if check != apiv1.CheckRegex {
			text = "^" + strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") + "$"
		}
		patterns[key] = regexp.MustCompile(text)
	}
	return patterns[key]
}
