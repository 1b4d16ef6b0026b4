package capacity

import (
	"github.com/prometheus/client_golang/prometheus"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/operator/service"
)

var (
	resizes = service.Metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "bitflow_resizes_total", Help: "Resizes that were sent, and that failed.",
	}, []string{"result"})
	budgetGauge = service.Metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "bitflow_node_budget", Help: "What analysis may take of a node that has some, in cores or bytes.",
	}, []string{"node", "resource"})
	useGauge = service.Metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "bitflow_node_budget_use", Help: "The sum of the limits of a node's analysis containers, in cores or bytes.",
	}, []string{"node", "resource"})
)

// A rate misses the first event of a series that did not start at zero.
func init() {
	resizes.WithLabelValues("sent")
	resizes.WithLabelValues("failed")
}

func setGauges(s *nodeState) {
	if s.layout.GetBudget() == nil {
		forgetGauges(s.name)
		return
	}
	for gauge, size := range map[*prometheus.GaugeVec]budget.Size{budgetGauge: budget.FromProto(s.layout.GetBudget()), useGauge: s.use()} {
		gauge.WithLabelValues(s.name, "cpu").Set(float64(size[budget.CPU]) / 1000)
		gauge.WithLabelValues(s.name, "memory").Set(float64(size[budget.Memory]))
	}
}

func forgetGauges(node string) {
	for _, resource := range budget.Resources {
		budgetGauge.DeleteLabelValues(node, string(resource))
		useGauge.DeleteLabelValues(node, string(resource))
	}
}

func resetGauges() {
	budgetGauge.Reset()
	useGauge.Reset()
}
