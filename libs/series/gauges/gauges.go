// Package gauges turns samples into the series of a monitoring system.
package gauges

import (
	"maps"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// View is a sample as a monitoring system should get it. What detect says in tags does not become labels as it is:
// every incident would make new series, and leave the old ones at their last value.
type View struct {
	// Measured is set if the sample's own metrics are series, with Tags as further labels.
	Measured bool
	Tags     stream.Tags
	// Verdicts are the series that stand for what detect has found, by names that hold all their labels.
	Verdicts map[string]float64
}

// Of returns the view of a sample.
func Of(s *stream.Sample) View {
	if i, err := incident.Parse(s); err == nil {
		return View{Verdicts: incidentGauges(i)}
	}
	blamed, explained := s.Tags.Get(incident.MetricTag)
	if !explained {
		return View{Measured: true, Tags: s.Tags}
	}
	others := maps.Collect(s.Tags.All())
	delete(others, incident.MetricTag)
	tags := stream.NewTags(others)
	name := series.Name("bitflow_anomaly_timestamp_seconds", Labels(tags, spelledOut(blamed, s.Header)))
	return View{Measured: true, Tags: tags, Verdicts: map[string]float64{name: seconds(s.Time)}}
}

// spelledOut returns the metric that a tag names. The tag has lost the = of its labels, as no tag can hold one.
func spelledOut(tag string, header *stream.Header) string {
	for _, metric := range header.Metrics() {
		if len(metric) != len(tag) {
			continue
		}
		if asTag, _ := (stream.Tags{}).With(incident.MetricTag, metric).Get(incident.MetricTag); asTag == tag {
			return metric
		}
	}
	return tag
}

func incidentGauges(i *incident.Incident) map[string]float64 {
	open, first := 1.0, Labels(i.Tags, i.Series[0].Name)
	if i.State == incident.Closed {
		open = 0
	}
	gauges := map[string]float64{
		series.Name("bitflow_incident", first):                         open,
		series.Name("bitflow_incident_score", first):                   i.Score,
		series.Name("bitflow_incident_start_timestamp_seconds", first): seconds(i.Start),
	}
	for _, s := range i.Series {
		labels := Labels(i.Tags, s.Name)
		gauges[series.Name("bitflow_incident_value", labels)] = s.Value
		gauges[series.Name("bitflow_incident_expected_low", labels)] = s.Low
		gauges[series.Name("bitflow_incident_expected_high", labels)] = s.High
	}
	return gauges
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1e3 }
