package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
	"bitflow.com/bitflow/tests/rig"
)

// What one team has. A site is any number of teams, so that two sites differ in nothing but size.
const (
	teamNodes, teamSteps                  = 5, 5
	teamVMs, teamHosts, teamRacks         = 150, 195, 5
	teamRouters                           = 3 // of the hosts
	teamOutputs                           = teamVMs + teamRacks
	teamSources                           = teamVMs + teamHosts + teamOutputs
	teamPods                              = teamVMs + teamRouters + teamRacks + 2
	virtual, physical, scored, summarised = "virtual", "physical", "scored", "summarised"
)

// site is a cluster that some teams use, all in one namespace.
type site struct {
	*cluster
	teams int
	// extras counts the sources that were added after the filling.
	extras int
}

func teamName(team int) string { return fmt.Sprintf("team%03d", team) }

// source returns the team's nth source. Its URL is never dialled.
func (s *site) source(team, n int, layer string) *apiv1.BitflowSource {
	id, node := n*s.teams+team, nodeName(team*teamNodes+n%teamNodes)
	role := "worker"
	if layer == physical && n < teamVMs+teamRouters {
		role = "router"
	}
	labels := append(collectorLabels(id, node),
		"bitflow-nodename", node, "team", teamName(team), "layer", layer, "rack", fmt.Sprint(n%teamRacks), "role", fmt.Sprint(role, "-", n))
	return &fixture.Source("collector-"+machine(id), labels...).In(ours).BitflowSource
}

// extra returns a source that the site does not have yet. All are one team's: the first pod of a step in a minute
// takes a dry run, and a site with more teams would meet more of those.
func (s *site) extra(layer string) *apiv1.BitflowSource {
	s.extras++
	return s.source(0, teamVMs+teamHosts+s.extras, layer)
}

func teamStep(team int, name, layer string) *fixture.StepBuilder {
	return fixture.Step(kind(name, team)).In(ours).Takes("team", teamName(team)).Takes("layer", layer).Container(func(c *corev1.Container) {
		c.Args = []string{name, "--in", "{BITFLOW_DATA_SOURCE}", "--out", "listen://:9000"}
	})
}

// firstSteps take a team's declared sources.
func firstSteps(team int) []*fixture.StepBuilder {
	return []*fixture.StepBuilder{
		teamStep(team, "detect", virtual).Output("scores", "layer", scored, "team", teamName(team)),
		teamStep(team, "aggregate", physical).Type(apiv1.AllToOne).Output("sums", "layer", summarised, "team", teamName(team)).
			Edit(func(spec *apiv1.StepSpec) { spec.GroupBy = []string{"rack"} }),
		teamStep(team, "inspect", physical).Edit(func(spec *apiv1.StepSpec) {
			spec.Ingest = append(spec.Ingest, apiv1.Selector{Key: "^role$", Value: `^router-\d+$`, Check: apiv1.CheckRegex})
		}),
	}
}

// secondSteps take the outputs of the first.
func secondSteps(team int) []*fixture.StepBuilder {
	return []*fixture.StepBuilder{teamStep(team, "alert", scored).Type(apiv1.AllToOne), teamStep(team, "report", summarised).Type(apiv1.AllToOne)}
}

// fill declares all sources and steps, and has Bitflow make the pods and the outputs.
func (s *site) fill(ctx context.Context) error {
	// It has made the namespace's ServiceAccount. From here on it would only hold a copy of every pod.
	s.Process("kube-controller-manager").Stop()
	const declared = teamVMs + teamHosts
	for _, stage := range []struct {
		name string
		run  func() error
	}{
		{fmt.Sprint(s.teams*teamNodes, " nodes"), func() error {
			return errors.Join(s.addNodes(ctx, s.teams*teamNodes), s.configure(ctx, ours, siteSettings))
		}},
		{fmt.Sprint(s.teams*declared, " declared sources"), func() error {
			return inParallel(0, s.teams*declared, func(i int) error {
				if i%declared < teamVMs {
					return s.client.Create(ctx, s.source(i/declared, i%declared, virtual))
				}
				return s.client.Create(ctx, s.source(i/declared, i%declared, physical))
			})
		}},
		{fmt.Sprint(s.teams*teamSteps, " steps and ", s.teams*teamPods, " pods"), func() error { return s.addSteps(ctx) }},
		{fmt.Sprint(s.teams*teamOutputs, " outputs"), func() error { return s.awaitOutputs(ctx) }},
	} {
		before, beforeErr := s.cpuSeconds(ctx)
		began := time.Now()
		err := stage.run()
		after, afterErr := s.cpuSeconds(ctx)
		if err := errors.Join(beforeErr, err, afterErr); err != nil {
			return fmt.Errorf("make %s: %w", stage.name, err)
		}
		cpu := 0.0
		for process := range after {
			cpu += after[process] - before[process]
		}
		log.Printf("%s took %.0f s, and %.1f s of CPU", stage.name, time.Since(began).Seconds(), cpu)
	}
	return nil
}

// siteSettings have the chart's strategies, and so many slots that no pod has to be resized.
var siteSettings = map[string]string{"scheduler": "sourceAffinity,leastContainers", "resource.limit.slots": "64"}

// addSteps adds the steps that read outputs last, so that it is known how many pods there are to start each time.
func (s *site) addSteps(ctx context.Context) error {
	add := func(pods int, stepsOf func(team int) []*fixture.StepBuilder) error {
		_, err := s.timePods(ctx, ours, s.teams*pods, func() error {
			return inParallel(0, s.teams, func(team int) (err error) {
				for _, step := range stepsOf(team) {
					step.UID = ""
					err = errors.Join(err, s.client.Create(ctx, &step.BitflowStep))
				}
				return err
			})
		})
		if err != nil {
			return err
		}
		return s.startPods(ctx)
	}
	if err := add(teamVMs+teamRouters+teamRacks, firstSteps); err != nil {
		return err
	}
	return add(teamPods, secondSteps)
}

func (s *site) awaitOutputs(ctx context.Context) error {
	return eventually(ctx, func() error {
		if err := s.waitCalm(ctx); err != nil {
			return err
		}
		var page apiv1.BitflowSourceList
		if err := s.client.List(ctx, &page, client.InNamespace(ours), client.Limit(1)); err != nil {
			return err
		}
		if page.RemainingItemCount == nil {
			return errors.New("the API server does not say how many sources there are")
		}
		return rig.Equal("sources", int64(s.teams*teamSources), 1+*page.RemainingItemCount)
	})
}

// waitCalm waits until the services have nothing left to do. They can be busy for long without a write.
func (s *site) waitCalm(ctx context.Context) error {
	const window, share = time.Second, 0.1
	return eventually(ctx, func() error {
		before, beforeErr := s.cpuSeconds(ctx)
		time.Sleep(window)
		after, afterErr := s.cpuSeconds(ctx)
		for _, service := range rig.Services {
			if after[service]-before[service] > share*window.Seconds() {
				return fmt.Errorf("%s does not come to rest", service)
			}
		}
		return errors.Join(beforeErr, afterErr, s.waitIdle(ctx))
	})
}
