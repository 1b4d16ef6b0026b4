package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/worklist"
	"bitflow.com/bitflow/tests/rig"
)

// restartRounds is few, as each takes most of a minute.
const restartRounds = 3

// restart sets a cold start of all services against a list of what they watch, and sees that it changes no pod.
func (s *site) restart(ctx context.Context, r *report) error {
	before, err := s.podVersions(ctx)
	if err != nil {
		return err
	}
	scores, err := alternate(ctx, min(*rounds, restartRounds), s.startCold, s.listAll)
	if err != nil {
		return err
	}
	r.compare("large-cold-start", "s", atMost(2), scores[0], scores[1])
	after, err := s.podVersions(ctx)
	if err != nil {
		return err
	}
	for name, version := range before {
		if after[name] != version {
			return fmt.Errorf("a cold start has changed or deleted pod %s", name)
		}
	}
	r.note("The cold starts changed none of %d pods.", len(before))
	return rig.Equal("new pods, one for each cold start", len(scores[0]), len(after)-len(before))
}

// startCold scores the seconds until all services are ready, and a source that was waiting for them has its pod.
func (s *site) startCold(ctx context.Context) (float64, error) {
	for _, service := range rig.Services {
		s.Process(service).Stop()
	}
	pods := s.podCount(ours)
	created := s.client.Create(ctx, s.extra(virtual))
	took, err := s.timePods(ctx, ours, pods+1, func() error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return errors.Join(created, worklist.Parallel(rig.Services, func(service string) error {
			if err := s.Process(service).Start(); err != nil {
				return err
			}
			return s.Process(service).WaitReady(ctx)
		}))
	})
	return took.Seconds(), errors.Join(err, s.waitCalm(ctx))
}

// listAll scores the seconds that one client takes to fetch and decode each kind once, all at the same time.
func (s *site) listAll(ctx context.Context) (float64, error) {
	defer runtime.GC() // or it would collect the lists during a cold start
	began := time.Now()
	err := worklist.Parallel([]client.ObjectList{&apiv1.BitflowSourceList{}, &apiv1.BitflowStepList{}, &corev1.PodList{}, &corev1.NodeList{}},
		func(list client.ObjectList) error { return s.client.List(ctx, list) })
	return time.Since(began).Seconds(), err
}

func (s *site) podVersions(ctx context.Context) (map[string]string, error) {
	var pods metav1.PartialObjectMetadataList
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	err := s.client.List(ctx, &pods, client.InNamespace(ours))
	versions := map[string]string{}
	for _, pod := range pods.Items {
		versions[pod.Name] = pod.ResourceVersion
	}
	return versions, err
}
