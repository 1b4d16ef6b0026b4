package anomaly

import (
	"cmp"
	"math"
	"slices"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

// detector judges the samples of one stream.
type detector struct {
	at     moment
	models []*model // in the order in which they came
	byName map[string]*model
	unrest unrest
	open   *report // nil outside an incident

	header  *stream.Header
	columns []column // of header
	present []*model // the series that the current sample has a value for
	// unlearned have yet to learn their values of the moment before. They do so just before they see the next: with
	// thousands of series, fetching a model from memory costs more than all that is done with it.
	unlearned []*model
	before    moment
	related   []*model // those present that have peers
	suspects  []*model // those present that are out of their range, or have been until now
	// fetched is only written to. Go cannot prefetch, but a copy asks for all of a model at once, and not for one cache line after the other.
	fetched *model
}

// cachedSeries is how many models stay in a core's own cache.
const cachedSeries = 256

type column struct {
	name  string
	rule  *rule  // nil if it is not judged
	model *model // nil until it has had a value, and found room
}

// Result is the verdict on one sample.
type Result struct {
	// Score is between 0 and 1. From 0.5 on, a series is out of its range.
	Score float64
	// Anomaly marks the sample with which an incident opens, or gets clearly worse. Metric is then the series most to blame.
	Anomaly bool
	Metric  string
	// Incident is nil unless one is open, or has closed with this sample.
	Incident *incident.Incident
	// Record is that incident's, if records are made.
	Record *Record

	detector *detector
}

// Judged returns a value of the sample as it was judged, which for a counter is its rate, and the range that it was expected in.
// The range is NaN during the warm-up, and all three are for a value that was passed over. It is valid until the stream's next sample.
func (r Result) Judged(column int) (value, low, high float64) {
	if d := r.detector; d != nil {
		if c := &d.columns[column]; c.rule != nil && c.model != nil && c.model.seenAt == d.at.samples {
			return c.model.judged(&d.at)
		}
	}
	return math.NaN(), math.NaN(), math.NaN()
}

func (d *detector) observe(from origin, sample *stream.Sample, tuning *Tuning, room *room) Result {
	if d.at.samples%sweepEvery == 0 {
		d.dropDead(room, false)
	}
	if d.at.samples%historyBits == 0 {
		d.catchUp()
		findPeers(d.models, d.at.samples)
	}
	d.at.advance(sample.Time)
	if !sample.Header.Equal(d.header) {
		d.changeHeader(sample.Header, tuning)
	}
	d.header = sample.Header
	d.findPresent(sample.Values, room)
	if !slices.Equal(d.present, d.unlearned) {
		d.catchUp()
	}
	d.at.setRarities(tuning.sensitivity, len(d.present))

	sum := d.see(sample.Values)
	unrest := d.unrest.judge(&sum, &d.at)
	if unrest >= 1 {
		d.suspects = append(d.suspects[:0], d.present...)
		for _, m := range d.suspects {
			m.joinUnrest(unrest)
		}
	}
	for _, m := range d.suspects {
		m.decide(&d.at)
	}
	d.unlearned, d.before = append(d.unlearned[:0], d.present...), d.at
	return d.report(from, sample, sum.nearest, unrest)
}

// see has each series compare its value with its own past, and then with its peers.
func (d *detector) see(values []float64) (sum summary) {
	d.related, d.suspects = d.related[:0], d.suspects[:0]
	if d.fetched == nil && len(d.present) > cachedSeries {
		d.fetched = new(model)
	}
	seen := func(m *model) {
		sum.add(m)
		if m.verdict.ratio >= 1 || m.excursion.active {
			d.suspects = append(d.suspects, m)
		}
	}
	for i, value := range values {
		if !d.columns[i].judges(value) {
			continue
		}
		m := d.columns[i].model
		if d.fetched != nil {
			*d.fetched = *m
		}
		if len(d.unlearned) > 0 {
			m.learn(&d.before)
		}
		m.see(value, &d.at)
		if m.relation.peers[0] == nil {
			seen(m)
		} else {
			d.related = append(d.related, m)
		}
	}
	for _, m := range d.related {
		m.seeAmongPeers(&d.at)
		seen(m)
	}
	d.at.moving = sum.moving
	return sum
}

// catchUp leaves nothing unlearned.
func (d *detector) catchUp() {
	for _, m := range d.unlearned {
		m.learn(&d.before)
	}
	d.unlearned = d.unlearned[:0]
}

func (c *column) judges(value float64) bool {
	return c.rule != nil && c.model != nil && isMeasured(value)
}

func isMeasured(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func (d *detector) changeHeader(header *stream.Header, tuning *Tuning) {
	d.columns = slices.Grow(d.columns[:0], header.Len())
	taken := make(map[string]bool, header.Len())
	rules := map[rule]*rule{} // Few differ.
	for _, name := range header.Metrics() {
		c := column{name: name}
		// Of a name that comes twice, the first counts. The verdict of an earlier detector is not judged again.
		if !taken[name] && name != incident.ScoreMetric && name != incident.AnomalyMetric {
			taken[name] = true
			c.model = d.byName[name]
			if c.model != nil && c.model.rule != nil {
				c.rule = c.model.rule
			} else if r := tuning.ruleFor(name); r != nil {
				c.rule = cmp.Or(rules[*r], r)
				rules[*r] = c.rule
			}
			if c.model != nil {
				c.model.rule = c.rule
			}
		}
		d.columns = append(d.columns, c)
	}
}

// findPresent gives each series that has its first value a model, if there is room.
func (d *detector) findPresent(values []float64, room *room) {
	d.present = d.present[:0]
	for i, value := range values {
		c := &d.columns[i]
		if c.model == nil && c.rule != nil && isMeasured(value) && room.take(seriesSize(c.name)) {
			c.model = newModel(c.name, value, &d.at.clock)
			c.model.rule = c.rule
			d.add(c.model)
		}
		if c.judges(value) {
			d.present = append(d.present, c.model)
		}
	}
}

func (d *detector) add(m *model) {
	if d.byName == nil {
		d.byName = map[string]*model{}
	}
	d.models, d.byName[m.name] = append(d.models, m), m
}
