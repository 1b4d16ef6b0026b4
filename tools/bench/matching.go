package main

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

const (
	// A team has six steps, like those of a cluster that was recorded in 2020, and watches 18 machines.
	matchSteps, stepsPerTeam, machinesPerTeam = 1000, 6, 18
	teams                                     = (matchSteps + stepsPerTeam - 1) / stepsPerTeam
	// Brute force costs the same for every source, so it is timed on a sample.
	bruteSample = 20
)

func matching(ctx context.Context, r *report) error {
	for _, scenario := range []struct {
		name      string
		sources   int
		selectors func(step int) []apiv1.Selector
		goal      target
		// The short ones get more rounds, as a load that comes and goes bears more on each.
		rounds int
	}{
		{"match-vs-brute-force", 100000, mixed, atLeast(20), 1},
		{"match-catch-all", 10000, catchAll, atLeast(2), 3},
		{"match-all-regex", 2000, ignoringCase, atLeast(5), 3},
		{"match-opaque-shared", 2000, opaque("node", `^\D{%d}\d{%d}$`), target{}, 1},
		{"match-opaque-distinct", 2000, opaque("component", `\d\D{%d}\d.{%d}$`), target{}, 1},
	} {
		sources, steps := matchSources(scenario.sources), readSteps(scenario.selectors)
		if want, got := bruteForce(sources, steps), indexed(sources, steps); got != want || want == 0 {
			return fmt.Errorf("%s: the index finds %d matches, and brute force %d", scenario.name, got, want)
		}
		var sample []*spec.Source
		for i := 0; i < len(sources); i += bruteSample + 1 { // a stride that meets every kind of source
			sample = append(sample, sources[i])
		}
		scores, err := alternate(ctx, scenario.rounds**rounds, sourcesPerSecond(indexed, sources, steps), sourcesPerSecond(bruteForce, sample, steps))
		if err != nil {
			return err
		}
		r.compare(scenario.name, "sources/s", scenario.goal, scores[0], scores[1])
	}
	return nil
}

func sourcesPerSecond(matcher func([]*spec.Source, []*spec.Step) int, sources []*spec.Source, steps []*spec.Step) contender {
	return func(context.Context) (float64, error) {
		runtime.GC()
		began := time.Now()
		matcher(sources, steps)
		return float64(len(sources)) / time.Since(began).Seconds(), nil
	}
}

// indexed builds the matcher's index from nothing, assignments and all, and counts the matches.
func indexed(sources []*spec.Source, steps []*spec.Step) (matches int) {
	index := match.NewIndex("")
	for _, step := range steps {
		index.SetStep(step)
	}
	for _, source := range sources {
		index.SetSource(source)
	}
	index.Settle()
	for _, step := range steps {
		_, taken := index.Step(types.NamespacedName{Namespace: step.Namespace, Name: step.Name})
		matches += taken
	}
	return matches
}

// bruteForce only counts.
func bruteForce(sources []*spec.Source, steps []*spec.Step) (matches int) {
	for _, source := range sources {
		for _, step := range steps {
			if step.Selector.Holds(source.Labels) {
				matches++
			}
		}
	}
	return matches
}

func machine(n int) string { return fmt.Sprintf("host%04d-instance-%08x", n/20, n) }

// collectorLabels are those of a virtual machine's collector, on a node.
func collectorLabels(n int, node string) []string {
	return []string{"collector", "bitflow", "layer", "virtual", "component", machine(n), "vm", fmt.Sprintf("instance-%08x", n), "node", node}
}

// matchSources returns four collectors for every source that comes from a step.
func matchSources(count int) []*spec.Source {
	sources := make([]*spec.Source, count)
	for n := range sources {
		labels := collectorLabels(n, fmt.Sprintf("host%04d", n/20))
		if n%5 == 0 {
			labels = append(labels, "type", kind("pre-processing", n/5%teams), apiv1.LabelDepth, "1")
		}
		sources[n] = fixture.Source(fmt.Sprint("source-", n), labels...).Read()
	}
	return sources
}

func kind(name string, team int) string { return fmt.Sprintf("team%03d-%s", team, name) }

func readSteps(selectors func(int) []apiv1.Selector) []*spec.Step {
	steps := make([]*spec.Step, matchSteps)
	for n := range steps {
		builder := fixture.Step(fmt.Sprint("step-", n)).Edit(func(s *apiv1.StepSpec) { s.Ingest = selectors(n) })
		if n%stepsPerTeam >= 3 {
			builder.Type(apiv1.AllToOne)
		}
		steps[n] = builder.Read()
	}
	return steps
}

// mixed has the selectors of the recorded cluster, each narrowed to a team. That cluster's step
// that takes every source is there once.
func mixed(step int) []apiv1.Selector {
	team := step / stepsPerTeam
	downstream := func(name string, more ...apiv1.Selector) []apiv1.Selector {
		return append([]apiv1.Selector{{Key: "type", Value: kind(name, team)}, {Key: apiv1.LabelDepth, Check: apiv1.CheckPresent}}, more...)
	}
	switch step % stepsPerTeam {
	case 0:
		var machines []string
		for i := range machinesPerTeam {
			machines = append(machines, machine(team+i*5501))
		}
		return []apiv1.Selector{
			{Key: "collector", Value: "bitflow*"}, {Key: apiv1.LabelDepth, Check: apiv1.CheckAbsent},
			{Key: "component", Value: strings.Join(machines, "|"), Check: apiv1.CheckRegex},
		}
	case 1:
		return downstream("pre-processing", apiv1.Selector{Key: "component", Value: machine(team * 5)})
	case 2, 3:
		return downstream("pre-processing")
	case 4:
		return downstream("aapy")
	}
	if team == 0 {
		return catchAll(step)
	}
	return []apiv1.Selector{{Key: "*", Value: kind("*", team)}}
}

// catchAll is mixed, with a step in every team that takes every source.
func catchAll(step int) []apiv1.Selector {
	if step%stepsPerTeam == stepsPerTeam-1 {
		return []apiv1.Selector{{Key: "*", Value: "*"}}
	}
	return mixed(step)
}

// ignoringCase has regexes for both key and value, over a label that no two sources share.
func ignoringCase(step int) []apiv1.Selector {
	return []apiv1.Selector{{Key: "(?i)component", Value: fmt.Sprintf("(?i)%08x$", step), Check: apiv1.CheckRegex}}
}

// opaque gives each step a regex of its own, with no text that an index could look up.
func opaque(key, format string) func(step int) []apiv1.Selector {
	return func(step int) []apiv1.Selector {
		return []apiv1.Selector{{Key: key, Value: fmt.Sprintf(format, 1+step%40, 1+step/40), Check: apiv1.CheckRegex}}
	}
}
