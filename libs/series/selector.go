package series

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/spf13/pflag"
)

// Selector picks series as in PromQL: node_cpu_seconds_total{mode!="idle"}.
type Selector struct {
	text     string
	matchers []*labels.Matcher
}

// ParseSelector reads a selector.
func ParseSelector(text string) (Selector, error) {
	matchers, err := parser.NewParser(parser.Options{}).ParseMetricSelector(text)
	if err != nil {
		return Selector{}, fmt.Errorf(`it is no PromQL selector, such as node_load1, {device="sda"} or {"disk/io"}: %w`, err)
	}
	if len(matchers) == 0 {
		return Selector{}, errors.New("the selector names neither a metric nor a label")
	}
	return Selector{text, matchers}, nil
}

// Matches reports whether the selector picks the series with this name and these labels.
func (s Selector) Matches(base string, labels map[string]string) bool {
	for _, m := range s.matchers {
		value := labels[m.Name]
		if m.Name == model.MetricNameLabel {
			value = base
		}
		if !m.Matches(value) {
			return false
		}
	}
	return true
}

// Selectors is a flag that may be repeated.
type Selectors []Selector

// Matches reports whether any of the selectors picks the series.
func (list Selectors) Matches(base string, labels map[string]string) bool {
	return slices.ContainsFunc(list, func(s Selector) bool { return s.Matches(base, labels) })
}

// Set implements [pflag.Value].
func (list *Selectors) Set(text string) error {
	selector, err := ParseSelector(text)
	if err != nil {
		return err
	}
	*list = append(*list, selector)
	return nil
}

// String implements [pflag.Value].
func (list *Selectors) String() string {
	var texts []string
	for _, s := range *list {
		texts = append(texts, s.text)
	}
	return strings.Join(texts, " or ")
}

// Type implements [pflag.Value].
func (*Selectors) Type() string { return "selector" }

// Filter is what --only and --ignore say. The zero value keeps every series.
type Filter struct{ Only, Ignore Selectors }

// AddFlags adds --only and --ignore.
func (f *Filter) AddFlags(flags *pflag.FlagSet) {
	flags.Var(&f.Only, "only", "take only the series that this PromQL `selector` matches; may be repeated")
	flags.Var(&f.Ignore, "ignore", "leave out the series that this PromQL `selector` matches; may be repeated")
}

// Keeps reports whether a series passes the filter.
func (f Filter) Keeps(base string, labels map[string]string) bool {
	return (len(f.Only) == 0 || f.Only.Matches(base, labels)) && !f.Ignore.Matches(base, labels)
}
