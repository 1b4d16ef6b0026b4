// Package anomaly finds anomalies in metrics as they arrive, with constant memory and nothing to tune.
//
// Each metric is seen through several views: its level and its roughness over
// spans from one sample to a few hundred, its jump from the recent level, and,
// if it has a daily or weekly cycle, how far each hour strays from that.
// A view remembers the range that it has covered. A sample is anomalous when it
// takes a view further out of that range than chance explains, given how much
// history the range rests on.
//
// The package reads no clock and draws no random numbers, so the same samples
// always give the same results. It is internal to Bitflow: its API may change.
package anomaly

import (
	"maps"
	"math"
	"time"
)

const (
	// chance is the probability below which an excursion is an anomaly. It is the method's one sensitivity setting.
	chance = 1e-4
	// warmUp is how many samples of a metric must have been seen before it can raise an anomaly.
	warmUp = 32
	// calmSpan is how many ordinary samples end an episode.
	calmSpan = 32
	// escalation is how many times more surprising than its last anomaly an episode must get to raise another.
	escalation = 4
	// MaxMetrics bounds the memory of a Detector, whatever its input. Further metrics are not scored.
	MaxMetrics = 4096
)

// Result is the verdict on one sample.
type Result struct {
	// Score is between 0 and 1. From 0.5 on, the sample is beyond what chance explains.
	Score float64
	// Anomaly marks the sample with which an episode of high scores begins, or gets much worse.
	Anomaly bool
}

// Detector scores the samples of one stream. The zero value is ready for use.
type Detector struct {
	models   map[string]*model
	samples  int64
	calmIn   int64   // ordinary samples until the current episode ends
	reported float64 // the surprise of the episode's last anomaly; 0 outside an episode
}

// Observe scores a sample by its most surprising metric, and then learns from it.
// There is one value for each metric. NaN and the infinities count as not measured.
// Metrics are known by name, so they may come, go and change places.
func (d *Detector) Observe(at time.Time, metrics []string, values []float64) Result {
	d.forgetAbsentMetrics()
	// Every metric is one more opportunity for a coincidence.
	rarity := math.Log(float64(max(1, len(metrics))) / chance)
	var highest, trusted float64
	for i, name := range metrics {
		if math.IsNaN(values[i]) || math.IsInf(values[i], 0) {
			continue
		}
		m := d.model(name)
		if m == nil {
			continue
		}
		surprise := m.observe(at, values[i], rarity)
		if m.count > warmUp {
			trusted = max(trusted, surprise)
		} else {
			surprise = min(surprise, 0.99)
		}
		highest = max(highest, surprise)
	}
	return Result{Score: 1 - math.Exp2(-highest*highest), Anomaly: d.report(trusted)}
}

// report turns a run of surprising samples into one anomaly.
func (d *Detector) report(surprise float64) bool {
	if surprise < 1 {
		if d.calmIn = max(0, d.calmIn-1); d.calmIn == 0 {
			d.reported = 0
		}
		return false
	}
	d.calmIn = calmSpan
	if surprise <= escalation*d.reported {
		return false
	}
	d.reported = surprise
	return true
}

func (d *Detector) model(name string) *model {
	m := d.models[name]
	if m == nil {
		if len(d.models) >= MaxMetrics {
			return nil
		}
		if d.models == nil {
			d.models = map[string]*model{}
		}
		m = new(model)
		d.models[name] = m
	}
	m.lastSeen = d.samples
	return m
}

func (d *Detector) forgetAbsentMetrics() {
	if d.samples++; d.samples%sampleEpoch == 0 {
		maps.DeleteFunc(d.models, func(_ string, m *model) bool { return d.samples-m.lastSeen > memory })
	}
}
