package expose

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// originalLabel keeps a name that had to be changed, so that disk/io and disk-io stay two series.
const originalLabel = "metric"

// Only the classic character sets reach every Prometheus unchanged.
var (
	notInMetric = regexp.MustCompile(`[^a-zA-Z0-9_:]`)
	notInLabel  = regexp.MustCompile(`[^a-zA-Z0-9_]`)
)

// identify returns the name and labels of the series for a metric with some tags.
func identify(metric string, tags stream.Tags) (string, map[string]string) {
	base, own := series.Split(metric)
	labels := map[string]string{}
	add := func(key, value string) {
		if value == "" {
			return
		}
		key = classic(notInLabel, key)
		if key[0] == '_' { // Two of them at the start are reserved for Prometheus itself.
			key = "tag" + key
		}
		for labels[key] != "" {
			key += "_"
		}
		labels[key] = strings.ToValidUTF8(value, "_")
	}
	name := classic(notInMetric, base)
	if name != base {
		add(originalLabel, base)
	}
	for _, key := range slices.Sorted(maps.Keys(own)) {
		add(key, own[key])
	}
	for key, value := range tags.All() {
		add(key, value)
	}
	return name, labels
}

func classic(forbidden *regexp.Regexp, name string) string {
	if name = forbidden.ReplaceAllString(name, "_"); name == "" || '0' <= name[0] && name[0] <= '9' {
		return "_" + name
	}
	return name
}
