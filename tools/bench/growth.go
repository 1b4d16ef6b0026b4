package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
)

const (
	// The large installation has twice as many sources as pods, and is filled in stages.
	largePods, stages = 10000, 4
	smallPods         = largePods / 10

	large, small = ours, "small"

	kib, mib = 1 << 10, 1 << 20
)

// growth compares two installations on one API server, of which one has ten times the other's load.
func growth(ctx context.Context, c *cluster, r *report) error {
	idle := c.memory("process_resident_memory_bytes")
	r.limit("resident-idle", "MiB", largest(idle)/mib, 50)
	r.note("Resident MiB when idle:\t%s", perService(idle, mib))

	if err := errors.Join(c.addNodes(ctx, largePods/podsPerNode), c.configure(ctx, large, growthSettings), c.client.Create(ctx, newStep(large)), c.fillLarge(ctx, r)); err != nil {
		return err
	}
	if err := errors.Join(c.addNamespace(ctx, small), c.configure(ctx, small, growthSettings), c.Install(ctx, small), c.client.Create(ctx, newStep(small))); err != nil {
		return err
	}
	const smallNodes = smallPods / podsPerNode
	if err := errors.Join(c.addSources(ctx, small, 0, smallPods, smallNodes, false), c.addWanted(ctx, small, 0, smallPods, smallNodes)); err != nil {
		return err
	}
	if err := c.coldStart(ctx, r); err != nil {
		return err
	}
	scores, err := c.reactions(ctx, c.oneMoreSource(large, largePods+1, largePods/podsPerNode), c.oneMoreSource(small, smallPods, smallNodes))
	if err == nil {
		r.compare("reaction-growth", "ms", atMost(1.3), scores[0], scores[1])
	}
	return err
}

// growthSettings start the slots high enough that no pod has to be resized as sources come one by one.
var growthSettings = map[string]string{"resource.limit.slots": "32"}

func (c *cluster) configure(ctx context.Context, namespace string, data map[string]string) error {
	settings := &corev1.ConfigMap{}
	settings.Namespace, settings.Name = namespace, localcluster.ConfigMap
	_, err := controllerutil.CreateOrUpdate(ctx, c.client, settings, func() error {
		settings.Data = data
		return nil
	})
	return err
}

// addWanted adds sources, and waits for their pods.
func (c *cluster) addWanted(ctx context.Context, namespace string, first, end, nodes int) error {
	_, err := c.timePods(ctx, namespace, end, func() error { return c.addSources(ctx, namespace, first, end, nodes, true) })
	return errors.Join(err, c.waitIdle(ctx))
}

// fillLarge adds sources without a pod and sources with one in turn, to tell their costs apart.
func (c *cluster) fillLarge(ctx context.Context, r *report) error {
	const nodes, stage = largePods / podsPerNode, largePods / stages
	perSource, perPod := map[string]float64{}, map[string]float64{}
	before := c.heap()
	r.note("Heap MiB with no sources:\t%s", perService(before, mib))
	for pods := 0; pods < largePods; pods += stage {
		if err := errors.Join(c.addSources(ctx, large, pods, pods+stage, nodes, false), c.waitIdle(ctx)); err != nil {
			return err
		}
		between := c.heap()
		if err := c.addWanted(ctx, large, pods, pods+stage, nodes); err != nil {
			return err
		}
		after := c.heap()
		for service := range after {
			sources := between[service] - before[service]
			perSource[service] += sources / largePods
			perPod[service] += (after[service] - between[service] - sources) / largePods
		}
		before = after
		log.Printf("%d sources, %d pods", 2*(pods+stage), pods+stage)
		r.note("Heap MiB with %d sources and %d pods:\t%s", 2*(pods+stage), pods+stage, perService(after, mib))
	}
	r.limit("heap-per-source", "KiB", largest(perSource)/kib, 3)
	r.limit("heap-per-pod", "KiB", largest(perPod)/kib, 6)
	r.note("Heap KiB per source:\t%s", perService(perSource, kib))
	r.note("Heap KiB per pod:\t%s", perService(perPod, kib))
	return nil
}

// coldStart starts all services anew, with one source waiting for them.
func (c *cluster) coldStart(ctx context.Context, r *report) error {
	for _, service := range rig.Services {
		c.Process(service).Stop()
	}
	began := time.Now()
	took, err := c.timePods(ctx, large, largePods+1, func() error {
		err := c.client.Create(ctx, newSource(large, largePods, largePods/podsPerNode, true))
		for _, service := range rig.Services {
			err = errors.Join(err, c.Process(service).Start())
		}
		return err
	})
	if err := errors.Join(err, c.waitIdle(ctx)); err != nil {
		return err
	}
	writes, _, err := c.writesSince(began)
	if err == nil && writes["pods"] != 1 {
		err = fmt.Errorf("a cold start should write only the one new pod, but wrote %v", writes)
	}
	r.note("A cold start against %d pods changed none, and created a waiting one after %.1f s.", largePods, took.Seconds())
	r.note("Resident MiB after it:\t%s", perService(c.memory("process_resident_memory_bytes"), mib))
	return err
}

func (c *cluster) memory(metric string, services ...string) map[string]float64 {
	if services == nil {
		services = rig.Services
	}
	bytes := map[string]float64{}
	for _, service := range services {
		bytes[service] = rig.Metric(c.MetricsAddress(service), metric)
	}
	return bytes
}

func (c *cluster) heap() map[string]float64 {
	bytes := map[string]float64{}
	for _, service := range rig.Services {
		bytes[service] = rig.LiveHeap(c.MetricsAddress(service))
	}
	return bytes
}

func largest(byService map[string]float64) float64 {
	return slices.Max(slices.Collect(maps.Values(byService)))
}

func perService(byService map[string]float64, unit float64) (text string) {
	for _, service := range slices.Sorted(maps.Keys(byService)) {
		text += fmt.Sprintf("%s %.1f\t", service[len("bitflow-"):], byService[service]/unit)
	}
	return text
}
