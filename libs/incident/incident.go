// Package incident says what an incident is, and how it travels between steps as an ordinary sample.
package incident

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// State is where in its life an incident is.
type State string

// An incident is reported once as Opened, then as Ongoing, and once as Closed.
const (
	Opened  State = "opened"
	Ongoing State = "ongoing"
	Closed  State = "closed"
)

// The tags and metrics that detect adds to a sample.
const (
	MetricTag     = "anomaly_metric"
	ScoreMetric   = "anomaly_score"
	AnomalyMetric = "anomaly"
)

const (
	idTag, stateTag = "incident", "incident_state"

	valueSuffix, lowSuffix, highSuffix = "_value", "_expected_low", "_expected_high"
)

// leading are the metrics that come before those of the series.
var leading = []string{ScoreMetric, AnomalyMetric, "incident_start", "incident_series"}

// MaxSeries is how many of its series an incident names.
const MaxSeries = 20

// Incident is what is known of an incident at one sample of its source.
type Incident struct {
	// ID stays the same from opening to closing, and across restarts.
	ID    string
	State State
	// Start has whole milliseconds. Time is that of the source's sample, and so the end of an incident that is Closed.
	Start, Time time.Time
	// Tags are the source's, as they were at the opening.
	Tags  stream.Tags
	Score float64
	// Anomaly is set where the incident opens or gets clearly worse.
	Anomaly bool
	// Series are in order of blame, and at least one. The first stays first, as it names the alert.
	Series []Series
	// Count includes the series beyond MaxSeries.
	Count int
}

// Series is one series of an incident, as it was when it was furthest from its expected range.
type Series struct {
	Name             string
	Value, Low, High float64
}

// Sample returns the incident as a sample.
func (i *Incident) Sample() (*stream.Sample, error) {
	names := slices.Clone(leading)
	values := []float64{i.Score, 0, float64(i.Start.UnixMilli()) / 1e3, float64(i.Count)}
	if i.Anomaly {
		values[1] = 1
	}
	for _, s := range i.Series {
		for _, suffix := range []string{valueSuffix, lowSuffix, highSuffix} {
			names = append(names, series.WithSuffix(s.Name, suffix))
		}
		values = append(values, s.Value, s.Low, s.High)
	}
	header, err := stream.NewHeader(names...)
	if err != nil {
		return nil, err
	}
	tags := i.Tags.With(idTag, i.ID).With(stateTag, string(i.State)).With(MetricTag, i.Series[0].Name)
	return &stream.Sample{Time: i.Time, Tags: tags, Header: header, Values: values}, nil
}

// ErrNone is for a sample that is no incident.
var ErrNone = errors.New("the sample is no incident; detect writes those with --emit incidents")

// Parse undoes [Incident.Sample]. Tags that steps in between have added count as the source's.
func Parse(sample *stream.Sample) (*Incident, error) {
	id, _ := sample.Tags.Get(idTag)
	text, _ := sample.Tags.Get(stateTag)
	state := State(text)
	if id == "" || state != Opened && state != Ongoing && state != Closed {
		return nil, ErrNone
	}
	names, values := sample.Header.Metrics(), sample.Values
	if len(names) < len(leading) || !slices.Equal(names[:len(leading)], leading) {
		return nil, ErrNone
	}
	tags := maps.Collect(sample.Tags.All())
	maps.DeleteFunc(tags, func(key, _ string) bool { return key == idTag || key == stateTag || key == MetricTag })
	i := &Incident{
		ID: id, State: state, Time: sample.Time, Tags: stream.NewTags(tags),
		Score: values[0], Anomaly: values[1] == 1, Start: time.UnixMilli(int64(math.Round(values[2] * 1e3))).UTC(), Count: int(values[3]),
	}
	for at := len(leading); at+2 < len(names); at += 3 {
		name, ok := withoutSuffix(names[at], valueSuffix)
		if !ok {
			break
		}
		i.Series = append(i.Series, Series{name, values[at], values[at+1], values[at+2]})
	}
	if len(i.Series) == 0 {
		return nil, ErrNone
	}
	return i, nil
}

func withoutSuffix(name, suffix string) (string, bool) {
	base, labels := series.Split(name)
	base, ok := strings.CutSuffix(base, suffix)
	if labels == nil {
		return base, ok
	}
	return series.Name(base, labels), ok
}
