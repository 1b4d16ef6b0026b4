package transform

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// reference names series: all of one metric, or those that a selector picks.
type reference struct {
	text string
	// base is empty if a selector leaves the name open.
	base string
	// fixed are the labels that it gives a value, and exact is set if it asks for no more than those.
	fixed    map[string]string
	exact    bool
	selector series.Selector
}

// parseReference reads cpu, disk/io, cpu{mode="idle"}, {__name__=~"go_.*"}, or cpu{mode=idle} as a header spells it.
func parseReference(text string) (reference, error) {
	if text == "" {
		return reference{}, errors.New("the metric's name is empty")
	}
	base, fixed := series.Split(text)
	brace := strings.IndexByte(text, '{')
	if fixed != nil || brace < 0 {
		return reference{text: text, base: base, fixed: fixed, exact: true}, nil
	}
	// Only the labels are left to PromQL, which would refuse the dots in OpenTelemetry's names.
	selector, err := series.ParseSelector(text[brace:])
	if err != nil {
		return reference{}, err
	}
	fixed, exact := selector.Fixed()
	base = cmp.Or(strings.TrimSpace(text[:brace]), fixed[model.MetricNameLabel])
	delete(fixed, model.MetricNameLabel)
	return reference{text: text, base: base, fixed: fixed, exact: exact, selector: selector}, nil
}

// parseName reads a name that series are to get.
func parseName(text string) (reference, error) {
	name, err := parseReference(text)
	if err != nil {
		return name, err
	}
	if name.base == "" || !name.exact {
		return name, fmt.Errorf(`%s is no name; write one such as cpu or cpu{mode="busy"}`, text)
	}
	_, err = stream.NewHeader(name.base)
	return name, errors.Unwrap(err) // without the metric's position in that header
}

func (r reference) matches(c column) bool {
	if r.base != "" && r.base != c.base {
		return false
	}
	for key, value := range r.fixed {
		if c.labels[key] != value {
			return false
		}
	}
	return r.selector.Matches(c.base, c.labels)
}

// open returns the labels of a series that the reference leaves open. By those it is paired with other series,
// so that memory{state="used"} can be divided by memory{state="free"}.
func (r reference) open(c column) labelSet {
	if len(r.fixed) == 0 {
		return c.labelSet
	}
	labels := maps.Clone(c.labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { _, fixed := r.fixed[key]; return fixed })
	return newLabelSet(labels)
}

// complete adds the reference's own labels to those of a result.
func (r reference) complete(open labelSet) labelSet {
	if len(r.fixed) == 0 {
		return open
	}
	labels := map[string]string{}
	maps.Copy(labels, open.labels)
	maps.Copy(labels, r.fixed)
	return newLabelSet(labels)
}

// labelSet is the labels of a series, and how they are spelled after its name.
type labelSet struct {
	labels  map[string]string
	spelled string
}

func newLabelSet(labels map[string]string) labelSet {
	return labelSet{labels, series.Name("", labels)}
}
