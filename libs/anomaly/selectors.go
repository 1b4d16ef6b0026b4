package anomaly

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	prometheus "github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/series"
)

// selectorsOf returns selectors for just these series. Those with the same labels share one.
func selectorsOf(names []string) (selectors []string) {
	bases := map[string][]string{}
	for _, name := range names {
		base, labels := series.Split(name)
		var matchers []string
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			matchers = append(matchers, labelName(key)+"="+quoted(labels[key]))
		}
		joined := strings.Join(matchers, ",")
		bases[joined] = append(bases[joined], base)
	}
	for _, matchers := range slices.Sorted(maps.Keys(bases)) {
		selectors = append(selectors, selectorOf(bases[matchers], matchers))
	}
	return selectors
}

func selectorOf(bases []string, matchers string) string {
	if len(bases) == 1 && isBare(bases[0]) {
		return strings.TrimSuffix(bases[0]+"{"+matchers+"}", "{}")
	}
	name := "__name__=" + quoted(bases[0])
	if len(bases) > 1 {
		var patterns []string
		for _, base := range slices.Sorted(slices.Values(bases)) {
			patterns = append(patterns, regexp.QuoteMeta(strings.ToValidUTF8(base, "\uFFFD")))
		}
		name = "__name__=~" + quoted(strings.Join(patterns, "|"))
	}
	return "{" + strings.TrimSuffix(name+","+matchers, ",") + "}"
}

// isBare reports whether a metric's name can stand without quotes. Some of PromQL's own words cannot.
func isBare(base string) bool {
	if !prometheus.LegacyValidation.IsValidMetricName(base) {
		return false
	}
	_, err := series.ParseSelector(base)
	return err == nil
}

func labelName(key string) string {
	if prometheus.LegacyValidation.IsValidLabelName(key) {
		return key
	}
	return quoted(key)
}

// quoted has no dollar sign, as the kubelet expands $(NAME) in a pod's args.
func quoted(text string) string { return strings.ReplaceAll(strconv.Quote(text), "$", `\x24`) }
