// Package discovery keeps a source for every Pod and Service that is annotated with one.
package discovery

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"bitflow.com/bitflow/libs/analysis"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
)

type discovery struct {
	service    *analysis.Service
	settings   *analysis.Settings
	controller *controller.Controller

	sources *service.Cache[*apiv1.BitflowSource]
	// These lead from the name of a source to the target that offers it.
	pods, services service.Index[*target]
	// warned holds, by source, the last warning, so that it is raised once.
	warned sync.Map
}

// Setup makes a service the discovery.
func Setup(s *analysis.Service) error {
	reduced := cache.Options{DefaultTransform: service.Reduce(readTarget)}
	discovered := cache.Options{DefaultLabelSelector: service.WithLabel(labels.Everything(), apiv1.LabelDiscovered)}
	pods, services := service.NewCache[*target](s.Service, &corev1.Pod{}, reduced), service.NewCache[*target](s.Service, &corev1.Service{}, reduced)
	d := &discovery{
		service: s, sources: service.NewCache[*apiv1.BitflowSource](s.Service, &apiv1.BitflowSource{}, discovered),
		pods: pods.Index(offered), services: services.Index(offered),
	}
	d.controller = controller.New(s.Service, "discovery", d.reconcile,
		controller.Follows(d.sources, controller.Name), controller.Follows(pods, offered), controller.Follows(services, offered))
	d.settings = s.WatchSettings(d.controller.Recheck)
	return nil
}

func offered(t *target) []string {
	if t.offer == nil {
		return nil
	}
	return []string{t.sourceName()}
}
