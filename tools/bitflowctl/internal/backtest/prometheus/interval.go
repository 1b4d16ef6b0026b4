package prometheus

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
)

const (
	// The interval is looked for in one series from each of a few jobs.
	probedSeries, probedJobs = 1000, 5
	enoughSamples            = 10
)

// scrapeInterval returns the longest interval among the series that the queries read, or zero if it finds none.
func (s *server) scrapeInterval(ctx context.Context, queries []query, since, until time.Time) (longest time.Duration, err error) {
	for _, q := range queries {
		for _, selector := range q.reads {
			interval, err := s.intervalOf(ctx, selector, since, until)
			// A server may refuse to list series and still answer queries. If it refuses those too, that is the error to show.
			if _, refused := errors.AsType[*v1.Error](err); err != nil && !refused && !mayBeTooMuch(err) {
				return 0, s.explain(q, err)
			}
			longest = max(longest, interval)
		}
	}
	return longest, nil
}

func (s *server) intervalOf(ctx context.Context, selector string, since, until time.Time) (longest time.Duration, err error) {
	all, _, _, err := s.api.Series(ctx, []string{selector}, since, until, v1.WithLimit(probedSeries))
	if err != nil {
		return 0, err
	}
	jobs := map[model.LabelValue][]model.LabelSet{}
	for _, set := range all {
		jobs[set[model.JobLabel]] = append(jobs[set[model.JobLabel]], set)
	}
	for _, job := range slices.Sorted(maps.Keys(jobs))[:min(len(jobs), probedJobs)] {
		// The first would often be ALERTS, which has the interval of the rules.
		probed := exactly(jobs[job][len(jobs[job])/2])
		for length, whole := time.Hour, false; !whole; length *= 4 { // The series may have ended long ago.
			whole = length >= until.Sub(since)
			result, err := s.raw(ctx, probed, min(length, until.Sub(since)), until)
			if err != nil {
				return longest, err
			}
			if len(result) > 0 && (whole || len(result[0].Values) >= enoughSamples) {
				longest = max(longest, usualInterval(result[0].Values))
				break
			}
		}
	}
	return longest, nil
}

func exactly(set model.LabelSet) string {
	var matchers []string
	for name, value := range set {
		matchers = append(matchers, labels.MustNewMatcher(labels.MatchEqual, string(name), string(value)).String())
	}
	return "{" + strings.Join(matchers, ",") + "}"
}

// usualInterval is the median, without the jitter of scrapes.
func usualInterval(samples []model.SamplePair) time.Duration {
	var intervals []time.Duration
	for i := 1; i < len(samples); i++ {
		intervals = append(intervals, samples[i].Timestamp.Sub(samples[i-1].Timestamp))
	}
	if len(intervals) == 0 {
		return 0
	}
	slices.Sort(intervals)
	switch median := intervals[(len(intervals)-1)/2]; {
	case median >= 4*time.Second:
		return median.Round(time.Second)
	case median >= 200*time.Millisecond:
		return median.Round(50 * time.Millisecond)
	default:
		return median
	}
}
