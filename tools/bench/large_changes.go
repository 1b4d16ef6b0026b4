package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// bookmarkPeriod is the longest time between two rounds of the API server's bookmarks, for one of which the end of a group waits.
const bookmarkPeriod = 1250 * time.Millisecond

// change is a source that makes one more pod, and the rows for that pod's coming and going.
type change struct {
	coming, going string
	goal          target // of the coming
	probes        int    // to a round
	// stagger spreads the deletions over so much time. Otherwise each site's would keep one phase to its API server's timer.
	stagger time.Duration
	source  func(*site) *apiv1.BitflowSource
}

// changes time a pod's coming and going, in both sites by turns.
func (both sites) changes() (suites []suite) {
	for _, c := range []change{
		{coming: "large-new-source", goal: atMost(1.3), going: "large-deletion", probes: 7, source: func(s *site) *apiv1.BitflowSource { return s.extra(virtual) }},
		{coming: "large-new-source-without-node", goal: atMost(1.3), probes: 7, source: func(s *site) *apiv1.BitflowSource {
			source := s.extra(virtual)
			delete(source.Labels, "bitflow-nodename")
			return source
		}},
		{coming: "large-new-group", going: "large-end-of-group", probes: 11, stagger: bookmarkPeriod, source: func(s *site) *apiv1.BitflowSource {
			source := s.extra(physical)
			source.Labels["rack"] = source.Name
			return source
		}},
	} {
		suites = append(suites, suite{c.coming, func(ctx context.Context, r *report) error { return both.timeChange(ctx, r, c) }})
	}
	return suites
}

func (both sites) timeChange(ctx context.Context, r *report, c change) error {
	var came [2][]float64
	contender := func(i int, s *site) contender {
		return func(ctx context.Context) (float64, error) {
			created, deleted, err := s.visit(ctx, c.source(s), rand.N(c.stagger+1))
			came[i] = append(came[i], created.Seconds()*1000)
			return deleted.Seconds() * 1000, err
		}
	}
	went, err := alternate(ctx, c.probes**rounds, contender(0, both.large), contender(1, both.small))
	if err != nil {
		return err
	}
	r.compare(c.coming, "ms", c.goal, inRounds(came[0], median), inRounds(came[1], median))
	typical := median
	if c.stagger > 0 {
		typical = mean // Of an even spread, it varies far less.
	}
	if c.going != "" {
		r.compare(c.going, "ms", atMost(1.3), inRounds(went[0], typical), inRounds(went[1], typical))
	}
	return nil
}

// visit creates a source that makes one more pod, starts that pod, and deletes the source again. It returns
// how long the pod took to come and to go.
func (s *site) visit(ctx context.Context, source *apiv1.BitflowSource, stay time.Duration) (created, deleted time.Duration, err error) {
	pods := s.podCount(ours)
	defer func() {
		if err != nil { // The next row counts on the same pods.
			err = errors.Join(err, client.IgnoreNotFound(s.client.Delete(ctx, source)))
		}
	}()
	time.Sleep(probePause)
	if created, err = s.timePods(ctx, ours, pods+1, func() error { return s.client.Create(ctx, source) }); err != nil {
		return 0, 0, err
	}
	s.mu.Lock()
	key := s.latest
	s.mu.Unlock()
	pod := &corev1.Pod{}
	if err := s.client.Get(ctx, key, pod); err != nil {
		return 0, 0, err
	}
	if err := s.startPod(ctx, pod); err != nil {
		return 0, 0, err
	}
	time.Sleep(probePause + stay)
	deleted, err = s.timePods(ctx, ours, pods, func() error { return s.client.Delete(ctx, source) })
	return created, deleted, err
}
