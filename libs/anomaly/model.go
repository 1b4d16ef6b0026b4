package anomaly

import "math"

const (
	// Sizes are kept between these, so that they fit 32 bits and their fourth powers 64.
	huge, tiny = 1e30, 1e-30
	// recall is how many samples the means and the regressions rest on.
	recall = 2048
)

func bounded(value float64) float64 {
	if math.Abs(value) > huge {
		return math.Copysign(huge, value)
	}
	return value
}

// model is what has been learned about one series.
//
// What is needed for each value lies together, with what its peers read first. The rest is behind pointers.
type model struct {
	seenAt   int64   // the source's sample with the latest value
	offLevel float64 // that value's deviation from the level
	out      bool    // by its own past

	name string
	rule *rule // nil while the tuning leaves the series out

	age    int64   // how many values have been learned
	born   float64 // by the source's clock
	stride int64   // how many samples the latest value came after the one before
	fresh  int64   // values since the last gap

	counter counter
	value   float64 // of a counter, its rate
	habits  habits
	floor   float64 // a deviation up to this is no change at all

	level                float64
	last, before, recent float64 // what the forecast goes by
	forecast             regression
	inputs               [terms]float64 // of the forecast
	shock                float64        // its largest recent error, fading
	roughness            float64        // the mean size of its capped errors
	roughMoments         moments
	cycle                cycle

	held         [2]float32 // the last deviations from the level
	run          run
	views        [len(viewKinds)]view
	expectations [bases]expectation
	verdict      verdict
	relation     relation

	excursion excursion
	// joined is the source's sample at which the last incident with this series began.
	joined int64
}

// allocate gives a blank model what lies behind its pointers.
func (m *model) allocate() {
	rare := new(struct {
		records [len(viewKinds)]records
		past    episodes
	})
	for i := range m.views {
		m.views[i].records = &rare.records[i]
		m.views[i].reset()
	}
	m.excursion.past = &rare.past
}

func newModel(name string, value float64, at *clock) *model {
	m := &model{name: name, counter: newCounter(name)}
	m.startOver(bounded(value), at)
	return m
}

func (m *model) startOver(value float64, at *clock) {
	*m = model{
		name: m.name, rule: m.rule, counter: m.counter, joined: m.joined, born: at.elapsed, seenAt: at.samples - 1, stride: 1,
		value: value, level: value, last: value, before: value, recent: value,
	}
	// Until it has moved, a series is taken to keep its level, and not to stay wherever it goes.
	m.forecast.weights[0] = 1
	m.allocate()
}

// see compares a value with the series' own past.
func (m *model) see(value float64, at *moment) {
	value, changed := m.counter.read(bounded(value), m.value, m.excursion.active, &at.clock)
	if changed {
		m.startOver(value, &at.clock)
	}
	m.habits.learn(m.value, value, m.age, m.excursion.active)
	m.value, m.floor = value, m.habits.floor(m.level, value)

	stride := at.samples - m.seenAt
	if at.gap || stride > 3*m.stride {
		m.resume(0)
		for i := range m.views {
			m.views[i].value = 0
		}
	}
	m.seenAt, m.stride = at.samples, stride

	m.expect(byLevel, m.level)
	usual, usualBefore := m.cycle.expect(m, &at.clock)
	m.expect(byCalendar, usual)
	m.inputs = [terms]float64{m.level - m.last, m.recent - m.last, m.last - m.before}
	if change := usual - usualBefore; m.cycle.proven && !math.IsNaN(change) {
		m.inputs[3], m.inputs[4] = change, usualBefore-m.last
	}
	m.expect(byForecast, m.last+m.forecast.predict(&m.inputs))
	level, forecast := &m.expectations[byLevel], &m.expectations[byForecast]
	if m.fresh < 2 {
		forecast.withdraw()
	}
	m.expectations[byPeers].withdraw()

	now := level.inputs[plain]
	level.inputs[held] = max(0, min(now, m.held[0], m.held[1])) + min(0, max(now, m.held[0], m.held[1]))
	m.held = [2]float32{now, m.held[0]}
	forecast.inputs[rough] = float32(math.Abs(float64(forecast.inputs[capped])) - m.roughness)

	m.verdict = verdict{}
	m.judge(0, firstPeerView, at)
	m.rank()
	m.judgeRun(at)
	if m.excursion.endsShift(m) {
		m.returnFromShift()
	}
	m.offLevel, m.out = m.value-m.level, m.verdict.ratio >= 1 || m.excursion.active
}

func (m *model) expect(b basis, expected float64) {
	m.expectations[b].set(m.value, expected, m.floor, m.views[plainView[b]].records)
}

// resume has the forecast go on from the current value, with that many values counted as seen.
func (m *model) resume(fresh int64) {
	m.last, m.before, m.recent, m.fresh, m.held = m.value, m.value, m.value, fresh, [2]float32{}
}

// dropSample keeps the current value, and what led up to it, from being learned.
func (m *model) dropSample() {
	for i := range m.views {
		m.views[i].clear()
	}
	for b := range m.expectations {
		m.expectations[b].withdraw()
	}
	m.run = run{}
	m.resume(1)
}

// learn takes in the current value, unless the series is out of its range.
func (m *model) learn(at *moment) {
	m.cycle.record(m)
	shown := m.value
	if m.excursion.active {
		shown = m.excursion.standIn(m)
	} else {
		m.age++
		m.learnViews()
		m.learnExpectations(&at.clock)
		m.relation.mark(at.samples, m.value > m.recent)
	}
	m.fresh++
	m.before, m.last = m.last, shown
	m.recent += (shown - m.recent) / 8

	// Reviews get rarer as each new value changes less.
	if !m.excursion.active && m.age&(min(256, max(8, nextPowerOfTwo(m.age)/16))-1) == 0 {
		m.review(at)
	}
}

func (m *model) learnViews() {
	for i := range m.views {
		if kind := &viewKinds[i]; m.expectations[kind.basis].ready {
			m.views[i].learn(m.age, kind.span)
		}
	}
	if m.excursion.tolerated > 0 {
		m.excursion.tolerated--
		for i := range m.views {
			m.views[i].reach = m.views[i].peak
		}
	}
}

func (m *model) learnExpectations(at *clock) {
	level, forecast := &m.expectations[byLevel], &m.expectations[byForecast]
	if !level.known {
		return
	}
	if forecast.known {
		m.shock *= 7.0 / 8
		if math.Abs(forecast.deviation) > max(math.Abs(m.shock), forecast.unit) {
			m.shock = forecast.deviation
		}
		weight := 1.0
		if m.age >= leastAge {
			weight = min(level.weight(), squared(6*level.unit/(math.Abs(m.inputs[0])+math.Abs(m.inputs[2]))))
		}
		m.forecast.learn(&m.inputs, m.value-m.last, weight)
		m.roughness += float64(forecast.inputs[rough]) / min(forecast.count+1, recall)
		m.roughMoments.learn(math.Abs(float64(forecast.inputs[capped])) - m.roughness)
	}
	m.relation.learn(m)
	m.cycle.learn(m, at)
	m.level += level.clipped(level.deviation) / float64(min(m.age, recall))
	for b := range m.expectations {
		if e := &m.expectations[b]; e.known && m.age > 1 {
			e.learn()
		}
	}
}

func (m *model) review(at *moment) {
	if m.habits.cannotExplain(m.expectations[byLevel].mean, m.age) {
		m.startOver(m.value, &at.clock)
		return
	}
	m.cycle.startWeeks(m, &at.clock)
	if m.run.length < 2 && m.forecast.xx[0] > 0 {
		m.forecast.solve()
	}
	if m.relation.peers[0] != nil {
		m.relation.fit.solve()
	}
	for i := range m.views {
		m.views[i].forget(at.memory())
		// Scores below a record, and the expected range, need limits too, if not the latest.
		m.views[i].current = false
		if m.age == nextPowerOfTwo(m.age) && (viewKinds[i].span == 1 || m.age >= 256) || m.age%recall == 0 {
			m.findLimits(int8(i), at)
		}
	}
}
