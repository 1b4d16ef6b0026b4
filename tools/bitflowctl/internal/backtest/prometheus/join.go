package prometheus

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// joiner turns chunks, which hold one series after another, into samples, which hold one time after another.
type joiner struct {
	queries  []query
	grid     grid
	streamBy []string
	targets  map[stream.Tags]*target
	// metrics are the names that have been seen.
	metrics map[string]bool
	sample  stream.Sample
}

// target is the series that share a sample.
type target struct {
	tags stream.Tags
	// job is left out of the names, as it is no label on the target's own page. It is empty if there are several.
	job     string
	columns map[string]*column
	// current are the columns with points in this chunk, by name. Those in the latest sample are present.
	current, present []*column
	header           *stream.Header
}

// column is one series of a target.
type column struct {
	name      string
	query     int
	isCounter bool
	// count is the _count beside a _sum.
	count *column
	// points are what is left of this chunk.
	points []model.SamplePair
	// now and before are its points in the target's last two samples, or missing.
	now, before model.SamplePair
}

var missing = model.SamplePair{Value: model.SampleValue(math.NaN())}

func newJoiner(queries []query, grid grid, streamBy []string) *joiner {
	return &joiner{queries: queries, grid: grid, streamBy: streamBy, targets: map[stream.Tags]*target{}, metrics: map[string]bool{}}
}

func (j *joiner) join(c chunk, take func(*stream.Sample)) error {
	targets := j.distribute(c)
	for step := c.from; step < c.to; step++ {
		for _, t := range targets {
			if ok, err := t.next(j.grid.end(step), &j.sample); err != nil {
				return fmt.Errorf("%d series share the tags %q: %w; ask for fewer, or split them with --stream-by", len(t.present), t.tags, err)
			} else if ok {
				take(&j.sample)
			}
		}
	}
	for _, t := range targets {
		t.forget()
	}
	return nil
}

// answer is one series of a chunk.
type answer struct {
	query  int
	labels map[string]string
	points []model.SamplePair
}

// distribute gives each series' points to its column, and returns the targets that got some.
func (j *joiner) distribute(c chunk) (targets []*target) {
	answers := map[stream.Tags][]answer{}
	for i, result := range c.results {
		for _, s := range result {
			if len(s.Values) > 0 {
				tags, labels := j.split(s.Metric)
				answers[tags] = append(answers[tags], answer{i, labels, s.Values})
				j.metrics[labels[model.MetricNameLabel]] = true
			}
		}
	}
	for tags, all := range answers {
		t := j.targets[tags]
		if t == nil {
			t = &target{tags: tags, job: onlyJob(all), columns: map[string]*column{}}
			j.targets[tags] = t
		}
		for _, a := range all {
			j.place(t, a)
		}
		slices.SortFunc(t.current, func(a, b *column) int { return strings.Compare(a.name, b.name) })
		t.pairSums()
		targets = append(targets, t)
	}
	slices.SortFunc(targets, func(a, b *target) int { return strings.Compare(a.tags.String(), b.tags.String()) })
	return targets
}

func (j *joiner) split(metric model.Metric) (stream.Tags, map[string]string) {
	tags, labels := map[string]string{}, map[string]string{}
	for key, value := range metric {
		if slices.Contains(j.streamBy, string(key)) {
			tags[string(key)] = string(value)
		} else {
			labels[string(key)] = string(value)
		}
	}
	return stream.NewTags(tags), labels
}

func onlyJob(answers []answer) (job string) {
	for _, a := range answers {
		other := a.labels[model.JobLabel]
		if job != "" && other != "" && other != job {
			return ""
		}
		job = cmp.Or(job, other)
	}
	return job
}

func (j *joiner) place(t *target, a answer) {
	q, metric := j.queries[a.query], a.labels[model.MetricNameLabel]
	base := cmp.Or(q.given, metric, q.derived)
	delete(a.labels, model.MetricNameLabel)
	if a.labels[model.JobLabel] == t.job {
		delete(a.labels, model.JobLabel)
	}
	name := series.Name(base, a.labels)
	if same := t.columns[name]; same != nil && same.query != a.query && q.verbatim() && j.queries[same.query].verbatim() {
		return // Selectors that overlap give the very same series.
	}
	// Others may come to the same name too: a counter and its rate, or two metrics under one NAME=.
	for n := 2; t.columns[name] != nil && (t.columns[name].query != a.query || t.columns[name].points != nil); n++ {
		name = series.Name(base+":"+strconv.Itoa(n), a.labels)
	}
	if t.columns[name] == nil {
		isCounter := series.LooksLikeCounterAmong(metric, func(other string) bool { return j.metrics[other] })
		t.columns[name] = &column{name: name, query: a.query, isCounter: isCounter, now: missing}
	}
	t.columns[name].points = a.points
	t.current = append(t.current, t.columns[name])
}

func (t *target) pairSums() {
	for _, c := range t.current {
		if base, labels := series.Split(c.name); c.isCounter && strings.HasSuffix(base, "_sum") {
			c.count = t.columns[series.Name(strings.TrimSuffix(base, "_sum")+"_count", labels)]
		}
	}
}

// next makes a sample of the points up to a time, if there are any. It has the time of the latest.
func (t *target) next(end model.Time, sample *stream.Sample) (ok bool, err error) {
	due := func(c *column) bool { return len(c.points) > 0 && c.points[0].Timestamp <= end }
	if !slices.ContainsFunc(t.current, due) {
		return false, nil
	}
	changed, n, latest := false, 0, model.Earliest
	for _, c := range t.current {
		c.before, c.now = c.now, missing
		if !due(c) {
			continue
		}
		for due(c) {
			c.now, c.points = c.points[0], c.points[1:]
		}
		changed = changed || n >= len(t.present) || t.present[n] != c
		n, latest = n+1, max(latest, c.now.Timestamp)
	}
	if changed || n != len(t.present) {
		if err := t.changeHeader(); err != nil {
			return false, err
		}
	}
	*sample = stream.Sample{Time: latest.Time().UTC(), Tags: t.tags, Header: t.header, Values: sample.Values[:0]}
	for _, c := range t.present {
		sample.Values = append(sample.Values, c.value())
	}
	return true, nil
}

func (t *target) changeHeader() (err error) {
	var names []string
	t.present = nil
	for _, c := range t.current {
		if c.now.Timestamp != missing.Timestamp {
			t.present, names = append(t.present, c), append(names, c.name)
		}
	}
	t.header, err = stream.NewHeader(names...)
	return err
}

// forget lets go of the chunk, and of the series that were not in it.
func (t *target) forget() {
	maps.DeleteFunc(t.columns, func(_ string, c *column) bool { return c.points == nil })
	for _, c := range t.current {
		c.points = nil
	}
	t.current = nil
}

// value is a gauge's value, or a counter's increase per second. That is NaN where the counter first appears.
func (c *column) value() float64 {
	if !c.isCounter {
		return float64(c.now.Value)
	}
	restarted := c.now.Value < c.before.Value
	if c.count != nil && !math.IsNaN(float64(c.count.before.Value)) { // A sum also falls when something negative is observed.
		restarted = c.count.now.Value < c.count.before.Value
	}
	increase := c.now.Value - c.before.Value
	if restarted && !math.IsNaN(float64(increase)) {
		increase = c.now.Value
	}
	return float64(increase) / c.now.Timestamp.Sub(c.before.Timestamp).Seconds()
}
