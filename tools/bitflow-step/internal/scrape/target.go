// Package scrape turns what Prometheus endpoints serve into samples.
package scrape

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

const maxPageSize = 16 << 20

// Options say what to make of a page.
type Options struct {
	// Match picks metrics by their names, without the labels. Nil picks all.
	Match *regexp.Regexp
	// Rates turns counters into their increase per second.
	Rates bool
}

// Target is one endpoint.
type Target struct {
	Options
	URL  string
	Tags stream.Tags

	before     map[string]float64 // the counters of the last scrape
	beforeTime time.Time
}

// Scrape returns one sample with every series of the target, ordered by name.
func (t *Target) Scrape(ctx context.Context) (*stream.Sample, error) {
	now := time.Now()
	families, err := fetch(ctx, t.URL)
	if err != nil {
		return nil, err
	}
	return t.sample(families, now)
}

func fetch(ctx context.Context, address string) (map[string]*dto.MetricFamily, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header.Set("Accept", "text/plain;version=1.0.0;escaping=allow-utf-8,text/plain;version=0.0.4;q=0.9,*/*;q=0.1")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	page := &io.LimitedReader{R: response.Body, N: maxPageSize + 1}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(page)
	if page.N == 0 {
		return nil, fmt.Errorf("the page has more than %d MiB", maxPageSize>>20)
	}
	return families, err
}

// withoutURL drops the URL from an error, since its query may hold a secret.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

func (t *Target) sample(families map[string]*dto.MetricFamily, now time.Time) (*stream.Sample, error) {
	values, counters := map[string]float64{}, map[string]float64{}
	for _, family := range families {
		vector, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			return nil, err
		}
		for _, s := range vector {
			base := string(s.Metric[model.MetricNameLabel])
			if t.Match != nil && !t.Match.MatchString(base) {
				continue
			}
			name, value := series.Name(base, labelsOf(s.Metric)), float64(s.Value)
			if t.Rates && counts(family, base) {
				counters[name], value = value, t.rate(name, value, now)
			}
			values[name] = value
		}
	}
	t.before, t.beforeTime = counters, now

	names := slices.Sorted(maps.Keys(values))
	if len(names) == 0 {
		return nil, errors.New("the page has no metric, or none that --match picks")
	}
	header, err := stream.NewHeader(names...)
	if err != nil {
		return nil, fmt.Errorf("%d series: %w; pick fewer with --match", len(names), err)
	}
	sample := &stream.Sample{Time: now, Tags: t.Tags, Header: header}
	for _, name := range names {
		sample.Values = append(sample.Values, values[name])
	}
	return sample, nil
}

func labelsOf(metric model.Metric) map[string]string {
	labels := map[string]string{}
	for key, value := range metric {
		if key != model.MetricNameLabel {
			labels[string(key)] = string(value)
		}
	}
	return labels
}

// counts reports whether a series of the family only grows. Of a summary, the quantiles do not.
func counts(family *dto.MetricFamily, name string) bool {
	kind := family.GetType()
	return kind == dto.MetricType_COUNTER || kind == dto.MetricType_HISTOGRAM || kind == dto.MetricType_SUMMARY && name != family.GetName()
}

func (t *Target) rate(name string, value float64, now time.Time) float64 {
	before, ok := t.before[name]
	if !ok {
		return math.NaN()
	}
	if value < before { // The target has restarted, and counts from zero.
		before = 0
	}
	return (value - before) / now.Sub(t.beforeTime).Seconds()
}
