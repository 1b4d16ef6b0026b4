package anomaly

import "math"

const (
	// clusterRarity is taken off each error in a run, as real errors come in clusters.
	// So do those of a forecast that has seen little: at an age of clusterYouth, 1 more is taken off.
	clusterRarity = 2
	clusterYouth  = 40
	// runRarity is added to what a run must reach, as it shares the series' chance of a false alarm with the views.
	runRarity = 1.5
	// uselessShare is the part of the level's mean error above which a forecast has found no pattern.
	uselessShare = 0.8
)

// run is the forecast's latest errors, for as long as they are extreme and on one side. Each alone may be a heavy tail's
// doing. But in noise they are independent, so their rarities add up, and a few are enough even when little has been learned.
type run struct {
	rarity float64 // negative for the lower side
	length int64
}

// isMisled reports whether the forecast is off through its own fault, while the value has stayed nearer to its level.
// Either it has followed a spike the other way, or it never was any better than the level, and its weights are those of chance.
func (m *model) isMisled() bool {
	level, forecast := &m.expectations[byLevel], &m.expectations[byForecast]
	size := math.Abs(forecast.deviation)
	rebounds := forecast.deviation*m.shock < 0 && size < 1.5*math.Abs(m.shock)
	return size > 1.5*math.Abs(level.deviation) && (rebounds || forecast.mean > uselessShare*level.mean)
}

// isNews reports whether the forecast's error says something that the errors before it have not.
func (m *model) isNews(least float64) bool {
	level, forecast := &m.expectations[byLevel], &m.expectations[byForecast]
	switch {
	case m.isMisled():
		return false
	case m.habits.isStill(): // It is not for resting at its level that such a series is to blame.
		return math.Abs(level.deviation) > level.unit && !m.habits.isAtRest(m.value)
	case m.habits.meanStep < 1.2*forecast.mean: // It wanders, and a forecast that pulls it back is wrong many times in a row.
		return sideOf(forecast.deviation).sign()*(m.value-m.last) > least
	}
	return true
}

func (m *model) judgeRun(at *moment) {
	e, view := &m.expectations[byForecast], plainView[byForecast]
	if !e.known || m.excursion.active {
		return
	}
	s, size := sideOf(e.deviation), math.Abs(e.deviation)
	if size <= float64(m.views[view].worthKeeping[s]) {
		m.run = run{}
		return
	}
	t, least := &m.views[view].tails[s], max(m.floor, 2*e.mean, m.rule.minChange.of(e.expected))
	rarity := 0.0
	if size > least && m.isNews(least) {
		rarity = t.rarity(size, float64(m.views[view].samples+1), e.unit, m.run.length > 0)
	}
	if rarity <= 0 || m.run.rarity*e.deviation < 0 {
		m.run = run{}
	}
	if rarity <= 0 {
		return
	}
	rarity -= clusterRarity
	if !m.habits.isStill() {
		rarity -= clusterYouth / float64(m.age)
	}
	m.run.rarity += s.sign() * max(0, rarity)
	m.run.length++
	if ratio := math.Abs(m.run.rarity) / (m.rarity(at) + runRarity); m.run.length > 1 && ratio >= 1 && m.verdict.ratio < 1 {
		m.verdict.ratio, m.verdict.view, m.verdict.side, m.verdict.bound = ratio, view, s, max(least, t.peak(1))
	}
}
