package analysis

import (
	"context"
	"fmt"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/operator/service"
)

var settingsInfo = service.Metrics.NewGaugeVec(prometheus.GaugeOpts{
	Name: "bitflow_settings_info", Help: "The version of the ConfigMap that this replica has read.",
}, []string{"resource_version"})

// Settings follows the operator's ConfigMap.
type Settings struct {
	service *Service

	mu       sync.Mutex
	current  settings.Settings
	object   *corev1.ConfigMap
	problems []settings.Problem
}

// WatchSettings calls changed after each change of the ConfigMap.
func (s *Service) WatchSettings(changed func()) *Settings {
	w := &Settings{service: s, current: settings.Default()}
	service.Watch(s.Service, &corev1.ConfigMap{}, service.Named(s.Namespace, s.ConfigMap), func(object *corev1.ConfigMap, deleted bool) {
		w.read(object, deleted)
		changed()
		settingsInfo.Reset()
		settingsInfo.WithLabelValues(object.ResourceVersion).Set(1)
	})
	return w
}

func (w *Settings) read(object *corev1.ConfigMap, deleted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if deleted {
		// It may be back in a moment, as with `kubectl replace --force`.
		w.service.Log.Warn("The ConfigMap is gone; its settings stay in force", zap.String("name", object.Name))
		w.problems = nil
		return
	}
	w.object = object
	w.current, w.problems = settings.Read(object.Data, w.current)
	for _, problem := range w.problems {
		w.service.Log.Warn("A setting is not applied", zap.String("key", problem.Key), zap.String("problem", problem.Message))
	}
}

// Get returns the settings in force.
func (w *Settings) Get() settings.Settings {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current
}

// Data returns what the ConfigMap held last, if there has been one. The caller must not change it.
func (w *Settings) Data() (data map[string]string, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.object == nil {
		return nil, false
	}
	return w.object.Data, true
}

// Fresh returns the settings from an uncached read.
func (w *Settings) Fresh(ctx context.Context) (settings.Settings, error) {
	object := &corev1.ConfigMap{}
	err := w.service.Client.Get(ctx, client.ObjectKey{Namespace: w.service.Namespace, Name: w.service.ConfigMap}, object)
	if apierrors.IsNotFound(err) {
		return w.Get(), nil
	} else if err != nil {
		return settings.Settings{}, fmt.Errorf("read the settings: %w", err)
	}
	fresh, _ := settings.Read(object.Data, w.Get())
	return fresh, nil
}

// Report raises an Event on the ConfigMap for each entry that is not applied.
func (w *Settings) Report() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, problem := range w.problems {
		w.service.Events.Eventf(w.object, corev1.EventTypeWarning, "InvalidSetting", "%s: %s", problem.Key, problem.Message)
	}
}
