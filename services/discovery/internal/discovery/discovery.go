// Package discovery keeps a source for every Pod and Service that is annotated with one.
package discovery

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
)

type discovery struct {
	service  *analysis.Service
	settings *analysis.Settings
	rivals   *analysis.Rivals
	work     worklist.Relay

	mu sync.Mutex
	// These are by the name of the source. targets has only those with an offer.
	targets map[types.NamespacedName]*target
	sources map[types.NamespacedName]*apiv1.BitflowSource
}

// Setup makes a service the discovery.
func Setup(s *analysis.Service) (err error) {
	d := &discovery{
		service: s, targets: map[types.NamespacedName]*target{}, sources: map[types.NamespacedName]*apiv1.BitflowSource{},
	}
	if d.settings, err = s.WatchSettings(d.recheck); err != nil {
		return err
	}
	for _, kind := range []client.Object{&corev1.Pod{}, &corev1.Service{}} {
		if err := service.Watch(s.Service, kind, cache.Options{DefaultTransform: service.Reduce(readTarget)}, d.onTarget); err != nil {
			return err
		}
	}
	discovered := cache.Options{DefaultLabelSelector: service.WithLabel(labels.Everything(), apiv1.LabelDiscovered)}
	if err := service.Watch(s.Service, &apiv1.BitflowSource{}, discovered, d.onSource); err != nil {
		return err
	}
	s.Lead(d.lead)
	s.OnRecheck(d.recheck)
	d.rivals, err = s.WatchRivals(d.recheck)
	return err
}

func (d *discovery) onTarget(t *target, deleted bool) {
	key := types.NamespacedName{Namespace: t.Namespace, Name: t.sourceName()}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case t.offer != nil && !deleted:
		d.targets[key] = t
	case d.targets[key] != nil:
		delete(d.targets, key)
	default:
		return
	}
	d.work.Add(key)
}

func (d *discovery) onSource(source *apiv1.BitflowSource, deleted bool) {
	key := client.ObjectKeyFromObject(source)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sources[key] = source; deleted {
		delete(d.sources, key)
	}
	d.work.Add(key)
}

func (d *discovery) recheck() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key := range d.targets {
		d.work.Add(key)
	}
	for key := range d.sources {
		d.work.Add(key)
	}
}

func (d *discovery) lead(ctx context.Context) error {
	list := d.work.Open(d.service.Service, "discovery")
	d.recheck()
	return list.Run(ctx, (&term{discovery: d, list: list}).reconcile)
}
