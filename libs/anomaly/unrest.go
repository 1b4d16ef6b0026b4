package anomaly

import "math"

const (
	// mostUnrest is what one series can add, so that it takes several.
	mostUnrest = 9
	// unrestAfter is when peers have been found and fitted.
	unrestAfter = historyBits + fitValues
	// leastUnrest is the root mean square, in units, that the series must reach together.
	leastUnrest = 1.3
	// unrestEvery is how many samples a source must usually go without such unrest for it to be an alarm.
	unrestEvery = 600
	// nearAlarm is the ratio from which unrest is remembered, in case it comes every day.
	nearAlarm = 0.8
)

// unrest is how far the series of a source are off at once. A fault often moves many, each by less than would be an alarm.
type unrest struct {
	// The means of the first three powers of what a series adds. They say how far independent series go together.
	powers  [3]float64
	samples int64
	// peaks keeps a source whose series always burst together from raising an alarm each time.
	peaks tail
	peak  float64
	past  [8]float64 // when it was last near an alarm, the latest first
}

// unrest returns a series' squared deviations from its own past and from its peers, in units. What it lacks, the forecast stands in for.
func (m *model) unrest() (own, amongPeers float64) {
	forecast := &m.expectations[byForecast]
	if !forecast.known || m.excursion.active {
		return 0, 0
	}
	least := max(m.floor, m.rule.minChange.of(forecast.expected))
	square := func(deviation, unit float64) float64 {
		if math.Abs(deviation) <= least {
			return 0
		}
		return min(squared(compress(math.Abs(deviation)/unit)), mostUnrest)
	}
	own = square(forecast.deviation, forecast.unit)
	amongPeers = own
	if e := &m.expectations[byPeers]; e.ready {
		amongPeers = (square(e.deviation, e.unit) + square(e.deviation-m.relation.last, max(unitSpreads*m.relation.change.mean, tiny))) / 2
	}
	if e := &m.expectations[byCalendar]; e.ready && m.cycle.proven {
		own = (own + square(e.deviation, e.unit)) / 2
	}
	return own, amongPeers
}

// summary is what the series of one sample add up to.
type summary struct {
	series, moving  int64
	nearest         float64 // the highest ratio
	own, amongPeers float64 // their unrest
	powers          [3]float64
}

func (s *summary) add(m *model) {
	s.series++
	if !m.habits.isStill() {
		s.moving++
	}
	s.nearest = max(s.nearest, m.verdict.ratio)
	own, amongPeers := m.unrest()
	s.own, s.amongPeers = s.own+own, s.amongPeers+amongPeers
	both := (own + amongPeers) / 2
	s.powers = [3]float64{s.powers[0] + both, s.powers[1] + both*both, s.powers[2] + both*both*both}
}

// judge returns the ratio of the unrest to its limit. From 1 on, it is an alarm.
func (u *unrest) judge(sum *summary, at *moment) float64 {
	if sum.series < fewestPeaks {
		return 0
	}
	// A surge of load moves all series and keeps their relations, so it counts for less than what also breaks those.
	n := float64(sum.series)
	level := math.Sqrt(math.Sqrt(sum.own*math.Sqrt(sum.own*sum.amongPeers)) / n)
	ratio := 0.0
	if u.samples >= unrestAfter && level > 1 {
		ratio = level / u.limit(n, at)
	}
	u.learn(level, &sum.powers, n, at)
	if ratio >= nearAlarm && u.isScheduled(at.now) {
		return nearAlarm
	}
	return ratio
}

// joinUnrest raises an alarm for a series that has a part in its source's.
func (m *model) joinUnrest(ratio float64) {
	e, v := &m.expectations[byForecast], &m.verdict
	if !e.known || v.ratio >= 1 || m.excursion.active {
		return
	}
	if bound := max(e.unit, m.rule.minChange.of(e.expected)); math.Abs(e.deviation) > bound {
		v.ratio, v.view, v.side, v.bound, v.together = ratio, plainView[byForecast], sideOf(e.deviation), bound, true
		// The ratios are all low, and say little about who has moved most. Any move of a still series looks large.
		v.highest, v.plain = 0, 0
		if !m.habits.isStill() {
			own, _ := m.unrest()
			v.plain = math.Sqrt(own)
		}
	}
}

func (u *unrest) limit(n float64, at *moment) float64 {
	// A Gaussian cause that all series share stays below the first, and independent series of any shape below the second.
	shared := leastUnrest * math.Pow((at.sourceRarity-at.boldness)/-math.Log(mostPerSample), 0.25)
	independent := u.powers[0] + bennett(n*(u.powers[1]-squared(u.powers[0])), u.powers[2]/max(u.powers[1], tiny), at.sourceRarity)/n
	frequent := 0.0
	if rank := int32(min(float64(u.samples)/unrestEvery*math.Exp(at.boldness-at.sourceRarity)/mostPerSample, keptPeaks)); rank < keptPeaks {
		frequent = leastMargin * u.peaks.peak(rank)
	}
	return max(shared, math.Sqrt(independent), frequent)
}

func (u *unrest) learn(level float64, powers *[3]float64, n float64, at *moment) {
	u.samples++
	if float64(u.samples) >= 2*at.memory() {
		u.samples /= 2
		u.peaks.halve()
	}
	for i, sum := range powers {
		u.powers[i] += (sum/n - u.powers[i]) / float64(min(u.samples, recall))
	}
	u.peak = max(u.peak, level)
	if u.samples%16 == 0 {
		if u.samples > leastAge {
			u.peaks.add(float32(u.peak))
		}
		u.peak = 0
	}
}

// isScheduled notes unrest, and reports whether there has been some at this time on two earlier days, as from a nightly job.
func (u *unrest) isScheduled(now float64) bool {
	days := 0
	for _, at := range u.past {
		if at != 0 && now-at < week && sameTimeOfDay(now, at) {
			days++
		}
	}
	if math.Abs(now-u.past[0]) > hour {
		push(u.past[:], now)
	}
	return days >= 2
}
