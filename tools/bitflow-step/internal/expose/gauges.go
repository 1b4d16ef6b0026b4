package expose

import (
	"iter"
	"maps"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// gaugesOf returns the series of a sample. What detect says in tags does not become labels as it is: every incident
// would make new series, and leave the old ones at their last value.
func gaugesOf(s *stream.Sample) iter.Seq2[gaugeKey, float64] {
	if i, err := incident.Parse(s); err == nil {
		return maps.All(incidentGauges(i))
	}
	return func(yield func(gaugeKey, float64) bool) {
		tags := s.Tags
		if blamed, explained := tags.Get(incident.MetricTag); explained {
			others := maps.Collect(tags.All())
			delete(others, incident.MetricTag)
			tags = stream.NewTags(others)
			if !yield(about("bitflow_anomaly_timestamp_seconds", Labels(tags, spelledOut(blamed, s.Header))), seconds(s.Time)) {
				return
			}
		}
		for i, metric := range s.Header.Metrics() {
			if !yield(gaugeKey{metric, tags}, s.Values[i]) {
				return
			}
		}
	}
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

func incidentGauges(i *incident.Incident) map[gaugeKey]float64 {
	open, first := 1.0, Labels(i.Tags, i.Series[0].Name)
	if i.State == incident.Closed {
		open = 0
	}
	gauges := map[gaugeKey]float64{
		about("bitflow_incident", first):                         open,
		about("bitflow_incident_score", first):                   i.Score,
		about("bitflow_incident_start_timestamp_seconds", first): seconds(i.Start),
	}
	for _, s := range i.Series {
		labels := Labels(i.Tags, s.Name)
		gauges[about("bitflow_incident_value", labels)] = s.Value
		gauges[about("bitflow_incident_expected_low", labels)] = s.Low
		gauges[about("bitflow_incident_expected_high", labels)] = s.High
	}
	return gauges
}

func about(name string, labels map[string]string) gaugeKey {
	return gaugeKey{metric: series.Name(name, labels)}
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1e3 }
