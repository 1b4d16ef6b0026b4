package coordinator

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/hint"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/coordinator/internal/region"
)

var (
	stateGauge = service.Metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "bitflow_region_state", Help: "1 for the state that a region is in. Only the leader has it.",
	}, []string{"region_namespace", "region", "state"})
	states = []apiv1.RegionState{
		apiv1.RegionStarted, apiv1.RegionProcessing, apiv1.RegionDraining, apiv1.RegionUnhealthy, apiv1.RegionResetting, apiv1.RegionFailed,
	}
)

// notice is the last news of a region that went out.
type notice struct {
	uid      types.UID
	sequence int64
	members  []apiv1.RegionMember
	alarm    *time.Timer
}

// notify sends hints for a status that is stored, and has the region looked at again in time.
func (l *leader) notify(key types.NamespacedName, r *apiv1.BitflowRegion, membership region.Membership, due time.Time) {
	stored, _ := l.notified.LoadOrStore(key, &notice{})
	last := stored.(*notice)
	if last.uid != r.UID || last.sequence != r.Status.Sequence {
		concerned := slices.Concat(r.Status.Members, membership.Members)
		l.hint(key.Namespace, slices.Concat(last.members, concerned))
		last.uid, last.sequence, last.members = r.UID, r.Status.Sequence, concerned
		for _, state := range states {
			if gauge := stateGauge.WithLabelValues(key.Namespace, key.Name, string(state)); state == r.Status.State {
				gauge.Set(1)
			} else {
				gauge.Set(0)
			}
		}
	}
	wait := heartbeat
	if !due.IsZero() {
		wait = min(wait, time.Until(due))
	}
	if last.alarm != nil {
		last.alarm.Stop()
	}
	last.alarm = l.list.AddAfter(wait, key)
}

func (l *leader) forget(key types.NamespacedName) {
	if last, ok := l.notified.LoadAndDelete(key); ok {
		l.hint(key.Namespace, last.(*notice).members)
		stateGauge.DeletePartialMatch(prometheus.Labels{"region_namespace": key.Namespace, "region": key.Name})
	}
}

func (c *coordinator) hint(namespace string, members []apiv1.RegionMember) {
	hinted := map[string]bool{}
	for _, member := range members {
		if !hinted[member.Pod] {
			hinted[member.Pod] = true
			hint.Send(c.pods.Get(namespace, member.Pod))
		}
	}
}

// record tells users of a change of state, unless it is part of an ordinary checkpoint.
func (c *coordinator) record(r *apiv1.BitflowRegion, from apiv1.RegionState) {
	state, kind := r.Status.State, corev1.EventTypeWarning
	if state == apiv1.RegionDraining || state == apiv1.RegionProcessing && from == apiv1.RegionDraining {
		return
	}
	if state == apiv1.RegionStarted || state == apiv1.RegionProcessing {
		kind = corev1.EventTypeNormal
	}
	message := region.Describe(r).GetMessage()
	c.service.Events.Event(r, kind, string(state), message)
	c.service.Log.Info("Region changed state", zap.String("namespace", r.Namespace), zap.String("region", r.Name),
		zap.String("state", string(state)), zap.String("message", message))
}
