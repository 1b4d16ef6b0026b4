package main

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// changes time a pod's coming and going, in both sites by turns.
func (both sites) changes() []suite {
	change := func(coming string, goal target, going string, probes int, source func(*site) *apiv1.BitflowSource) suite {
		return suite{coming, func(ctx context.Context, r *report) error {
			var came [2][]float64
			contender := func(i int, s *site) contender {
				return func(ctx context.Context) (float64, error) {
					created, deleted, err := s.visit(ctx, source(s))
					came[i] = append(came[i], created.Seconds()*1000)
					return deleted.Seconds() * 1000, err
				}
			}
			went, err := alternate(ctx, probes**rounds, contender(0, both.large), contender(1, both.small))
			if err != nil {
				return err
			}
			r.compare(coming, "ms", goal, inRounds(came[0]), inRounds(came[1]))
			if going != "" {
				r.compare(going, "ms", atMost(1.3), inRounds(went[0]), inRounds(went[1]))
			}
			return nil
		}}
	}
	return []suite{
		change("large-new-source", atMost(1.3), "large-deletion", 7, func(s *site) *apiv1.BitflowSource { return s.extra(virtual) }),
		change("large-new-source-without-node", atMost(1.3), "", 3, func(s *site) *apiv1.BitflowSource {
			source := s.extra(virtual)
			delete(source.Labels, "bitflow-nodename")
			return source
		}),
		// Each of these takes a second or two, for the matcher to confirm the end.
		change("large-new-group", target{}, "large-end-of-group", 3, func(s *site) *apiv1.BitflowSource {
			source := s.extra(physical)
			source.Labels["rack"] = source.Name
			return source
		}),
	}
}

// visit creates a source that makes one more pod, starts that pod, and deletes the source again. It returns
// how long the pod took to come and to go.
func (s *site) visit(ctx context.Context, source *apiv1.BitflowSource) (created, deleted time.Duration, err error) {
	pods := s.teams * teamPods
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
	time.Sleep(probePause)
	deleted, err = s.timePods(ctx, ours, pods, func() error { return s.client.Delete(ctx, source) })
	return created, deleted, err
}
