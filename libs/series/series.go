// Package series spells a Prometheus series as the name of a metric: requests_total{code=200 method=get}.
package series

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Name returns the metric name of a series. Different series get different names.
func Name(base string, labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if labels[key] != "" { // To Prometheus, an empty label is no label.
			pairs = append(pairs, escape(key)+"="+escape(labels[key]))
		}
	}
	if len(pairs) == 0 {
		return escape(base)
	}
	return escape(base) + "{" + strings.Join(pairs, " ") + "}"
}

// escape percent-encodes what a CSV header cannot carry, and what would blur the labels.
func escape(text string) string {
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError || unicode.IsControl(r) || strings.ContainsRune(` ,;"={}%`, r) {
			for i := range size {
				fmt.Fprintf(&escaped, "%%%02X", text[i])
			}
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// Split undoes Name for a name with labels. Any other name is returned as it is.
func Split(name string) (base string, labels map[string]string) {
	base, rest, ok := strings.Cut(name, "{")
	if !ok || base == "" {
		return name, nil
	}
	labels = map[string]string{}
	for pair := range strings.SplitSeq(strings.TrimSuffix(rest, "}"), " ") {
		key, value, _ := strings.Cut(pair, "=")
		labels[unescape(key)] = unescape(value)
	}
	base = unescape(base)
	if Name(base, labels) != name {
		return name, nil
	}
	return base, labels
}

// unescape gives nothing for a bad escape, with which Split then finds that the name is not one of Name's.
func unescape(text string) string {
	plain, _ := url.PathUnescape(text)
	return plain
}

// WithSuffix extends a name, ahead of any labels.
func WithSuffix(name, suffix string) string {
	if base, labels := Split(name); labels != nil {
		return Name(base+suffix, labels)
	}
	return name + suffix
}

// PromQL spells a name as Prometheus' users know it: requests_total{code="200",method="get"}.
func PromQL(name string) string {
	base, labels := Split(name)
	if labels == nil {
		return name
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", key, labels[key]))
	}
	return base + "{" + strings.Join(pairs, ",") + "}"
}
