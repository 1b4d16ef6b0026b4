package matcher

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/operator/service"
)

// KeepFromOLM makes the installation's ConfigMap and Secret if they are missing. OLM overwrites what a bundle
// holds at each upgrade, so the bundle has neither. It deletes what only the last bundle held once the new
// pods are ready, so the matcher is not ready before it has taken the two from that one.
func KeepFromOLM(s *analysis.Service) {
	var kept atomic.Bool
	s.ReadyWhen(kept.Load)
	s.Go(func(ctx context.Context) error {
		for ctx.Err() == nil && !kept.Load() {
			settings := &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.ConfigMap},
				Data:       map[string]string{"scheduler": "sourceAffinity,leastContainers"}, // the chart's default
			}
			keys := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.TLSSecret}}
			err := errors.Join(disown(ctx, s.Delegate, settings), disown(ctx, s.Delegate, keys))
			kept.Store(err == nil)
			if err != nil {
				s.Log.Warn("Cannot take the settings and the certificate from OLM, retrying", zap.Error(err))
				service.Pause(ctx, time.Second)
			}
		}
		return nil
	})
}

func disown(ctx context.Context, c client.Client, initial client.Object) error {
	stored := initial.DeepCopyObject().(client.Object)
	if settings, ok := stored.(*corev1.ConfigMap); ok {
		settings.Data = nil // Reading into a map would keep the keys that the user has removed.
	}
	err := c.Get(ctx, client.ObjectKeyFromObject(initial), stored)
	if err != nil && client.IgnoreNotFound(err) == nil {
		return c.Create(ctx, initial)
	}
	owners := stored.GetOwnerReferences()
	others := slices.DeleteFunc(slices.Clone(owners), func(owner metav1.OwnerReference) bool { return owner.Kind == "ClusterServiceVersion" })
	if err != nil || len(others) == len(owners) {
		return err
	}
	stored.SetOwnerReferences(others)
	return c.Update(ctx, stored)
}
