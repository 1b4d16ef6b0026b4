package gauges

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// metricLabel names the metric that a series is about. It also keeps a name that had to be changed, so that disk/io and
// disk-io stay two series.
const metricLabel = "metric"

// Only the classic character sets reach every Prometheus unchanged.
var (
	notInMetric = regexp.MustCompile(`[^a-zA-Z0-9_:]`)
	notInLabel  = regexp.MustCompile(`[^a-zA-Z0-9_]`)
)

// Identify returns the name and labels of the series for a metric with some tags.
func Identify(metric string, tags stream.Tags) (string, map[string]string) {
	base, own := series.Split(metric)
	labels := labelSet{}
	name := classic(notInMetric, base)
	if name != base {
		labels.add(metricLabel, base)
	}
	for _, key := range slices.Sorted(maps.Keys(own)) {
		labels.add(key, own[key])
	}
	for key, value := range tags.All() {
		labels.add(key, value)
	}
	return name, labels
}

// Labels returns the labels that point at one series of a source: the source's tags, the series' bare name as metric,
// and the series' own labels. Routes and silences can so match a metric or a device without a regex.
func Labels(tags stream.Tags, name string) map[string]string {
	base, own := series.Split(name)
	labels := labelSet{model.AlertNameLabel: "taken"}
	labels.add(metricLabel, base)
	for _, pairs := range []map[string]string{maps.Collect(tags.All()), own} {
		// A key that needs no change goes first, so that it keeps its name.
		for _, unchanged := range []bool{true, false} {
			for _, key := range slices.Sorted(maps.Keys(pairs)) {
				if (labelName(key) == key) == unchanged {
					labels.add(key, pairs[key])
				}
			}
		}
	}
	delete(labels, model.AlertNameLabel)
	return labels
}

type labelSet map[string]string

// add never replaces a label.
func (l labelSet) add(key, value string) {
	if value == "" {
		return
	}
	key = labelName(key)
	for l[key] != "" {
		key += "_"
	}
	l[key] = strings.ToValidUTF8(value, "_")
}

func labelName(key string) string {
	key = classic(notInLabel, key)
	if key[0] == '_' { // Two of them at the start are reserved for Prometheus itself.
		return "tag" + key
	}
	return key
}

func classic(forbidden *regexp.Regexp, name string) string {
	name = forbidden.ReplaceAllString(name, "_")
	if name == "" || '0' <= name[0] && name[0] <= '9' {
		return "_" + name
	}
	return name
}
