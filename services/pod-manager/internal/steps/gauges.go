package steps

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/rollout"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
)

var (
	podsGauge     = newStepGauge("bitflow_step_pods", "A step's desired, ready and updated pods.", "state")
	readyGauge    = newStepGauge("bitflow_step_ready", "A step's Ready condition, as 1 or 0.", "reason")
	waitingGauge  = newStepGauge("bitflow_waiting_pods", "Desired pods that do not exist, by reason.", "reason")
	degradedGauge = newStepGauge("bitflow_degraded_pods", "Pods that run but do only part of their work, by reason.", "reason")
	// The agents' own series is bitflow_step_connectivity. This one needs no scrape of them.
	connectivityGauge = newStepGauge("bitflow_pod_connectivity", "A step's pods, by the connectivity that their agents report.", "state")
)

// The label is not "namespace", as a scrape gives that the operator's own.
func newStepGauge(name, help, label string) *prometheus.GaugeVec {
	return service.Metrics.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"step_namespace", "step", label})
}

// resetGauges is for a replica that has lost the Lease. Only the leader has these series.
func resetGauges() {
	podsGauge.Reset()
	readyGauge.Reset()
	waitingGauge.Reset()
	degradedGauge.Reset()
	connectivityGauge.Reset()
}

// gauges are the values of one step's series, by their last label.
type gauges map[*prometheus.GaugeVec]map[string]int

func (g *gauges) set(step types.NamespacedName, status apiv1.StepStatus, degraded []rollout.Finding) {
	ready := meta.FindStatusCondition(status.Conditions, apiv1.ConditionReady)
	next := gauges{
		podsGauge:     {"desired": int(status.DesiredPods), "ready": int(status.ReadyPods), "updated": int(status.UpdatedPods)},
		readyGauge:    {ready.Reason: count(ready.Status == metav1.ConditionTrue)},
		waitingGauge:  {},
		degradedGauge: {"": 0}, // so that a step which is well has a series too
	}
	for _, waiting := range status.WaitingReasons {
		next[waitingGauge][waiting.Reason] += int(waiting.Pods)
	}
	for _, finding := range degraded {
		next[degradedGauge][finding.Reason] = finding.Pods
	}
	if counts := status.Connectivity; counts != nil {
		next[connectivityGauge] = map[string]int{
			string(apiv1.ConnectivityFull): int(counts.Full), string(apiv1.ConnectivityPartial): int(counts.Partial), string(apiv1.ConnectivityNone): int(counts.None),
		}
	}
	g.replace(step, next)
}

func (g *gauges) forget(step types.NamespacedName) { g.replace(step, nil) }

func (g *gauges) replace(step types.NamespacedName, next gauges) {
	for gauge, values := range next {
		for label, value := range values {
			gauge.WithLabelValues(step.Namespace, step.Name, label).Set(float64(value))
		}
	}
	for gauge, values := range *g {
		for label := range values {
			if _, stays := next[gauge][label]; !stays {
				gauge.DeleteLabelValues(step.Namespace, step.Name, label)
			}
		}
	}
	*g = next
}
