package anomaly

import "math"

const (
	// leastAge is the default warm-up, in values.
	leastAge = 32
	// A series that has stayed out for settleAfter, and for settleValues, is at a new level.
	settleAfter, settleValues = 3 * hour, 12
	// rememberEpisodes is how long an earlier excursion makes a like one familiar.
	rememberEpisodes = 2*week + day
	// clearRatio is how far beyond its limit a view must go for there to be no doubt.
	clearRatio = 1.5
	// familiarShare is how far a series may go, against an earlier excursion, to be like it.
	familiarShare = 1.25
)

// excursion is a series' time out of its range. Meanwhile it learns nothing, so that it goes on expecting what was normal.
type excursion struct {
	active bool
	view   int8 // the one that the series is out by, beyond its bound
	side   side
	// tolerated is how many more values are learned, however far out they are.
	tolerated int64
	// shift is what the last settling has added to the level, and entry the deviation with which that excursion began.
	shift, entry float64

	bound float64
	// pressure is that view's ratio, kept from growing large, so that it falls soon after the cause has ended.
	pressure float64
	furthest float64 // of that view's deviations
	worst    float64 // of all ratios

	began, beganAt float64 // by the source's clock, and since 1970
	length         int64
	extreme        float64 // the furthest deviation from the level
	offset, spread float64 // where the series has lately been, against its level or its calendar

	past *episodes
}

type episodes [6]episode // the latest first

// episode is what is remembered of an excursion.
type episode struct {
	at, level, extreme float64
	// weight is how far it goes toward making a like one familiar.
	weight     float32
	byCalendar bool // whether the series was out by that
}

// isClear tells an incident, which must not be learned, from what may have been the far end of the usual.
// If that were not learned either, the limits would never reach it, and it would raise one alarm after another.
func (x *excursion) isClear() bool { return x.worst >= clearRatio }

func (m *model) isWarm(at *moment) bool { return m.rule.warmUp.passed(m.age, at.elapsed-m.born) }

// decide starts, continues or ends an excursion.
func (m *model) decide(at *moment) {
	x, v := &m.excursion, &m.verdict
	switch {
	case x.active:
		if v.ratio >= 1 && (viewKinds[v.view].span < viewKinds[x.view].span || v.view == plainView[byLevel]) {
			x.follow(v)
		}
	case v.ratio < 1 || x.tolerated > 0 || !m.isWarm(at):
		return
	case x.isFamiliar(m.value, at.now, v):
		x.tolerated = 8
		return
	default:
		*x = excursion{active: true, began: at.elapsed, beganAt: at.now, shift: x.shift, entry: x.entry, past: x.past}
		x.follow(v)
	}
	x.track(m)
	if x.length > 1 && x.isBack(m) {
		m.endExcursion(false)
	} else if x.length >= settleValues && at.elapsed-x.began >= settleAfter {
		m.endExcursion(true)
		m.settle(at)
	}
}

func (x *excursion) follow(v *verdict) {
	if x.view != v.view || x.side != v.side {
		x.furthest = 0
	}
	x.view, x.side, x.bound, x.pressure = v.view, v.side, v.bound, 1
}

func (x *excursion) track(m *model) {
	kind := &viewKinds[x.view]
	x.length++
	x.worst = max(x.worst, m.verdict.highest)
	if m.rule.sure { // The preset says that this is no far end of the usual.
		x.worst = max(x.worst, clearRatio)
	}
	if e := &m.expectations[kind.basis]; e.known {
		x.furthest = max(x.furthest, x.side.sign()*e.deviation)
		x.pressure = min(1.25, x.pressure+(x.side.sign()*float64(e.inputs[kind.shape])/x.bound-x.pressure)/float64(kind.span))
	}
	deviation := m.expectations[byLevel].deviation
	if math.Abs(deviation) > math.Abs(x.extreme) {
		x.extreme = deviation
	}
	if usual := &m.expectations[byCalendar]; usual.known && m.cycle.proven {
		deviation = usual.deviation
	}
	if x.length > 1 {
		x.spread += (math.Abs(deviation-x.offset) - x.spread) / float64(min(x.length-1, 16))
	}
	x.offset += (deviation - x.offset) / float64(min(x.length, 8))
	for i := range m.views {
		m.views[i].stretch()
	}
}

func (x *excursion) isBack(m *model) bool {
	kind := &viewKinds[x.view]
	e := &m.expectations[kind.basis]
	switch {
	case !e.known:
		return kind.basis == byPeers
	case kind.span == 1 && kind.basis != byCalendar && m.habits.isAtRest(m.value):
		return true
	case kind.span > 1:
		return x.pressure <= 0.5
	}
	near := e.unit
	if kind.basis == byForecast { // A forecast that gets no values grows less sure.
		near = max(near, min(near*math.Sqrt(float64(x.length)), m.expectations[byLevel].unit))
	}
	return x.side.sign()*e.deviation <= max(near, min(x.furthest/4, x.bound), m.rule.minChange.of(e.expected)/2)
}

// standIn returns what the forecast goes on from: after a clear jump, its own guess at what would have been.
func (x *excursion) standIn(m *model) float64 {
	kind, forecast := &viewKinds[x.view], &m.expectations[byForecast]
	switch {
	case !x.isClear() || kind.span > 1 || kind.basis == byPeers:
		return m.value
	case forecast.known:
		return forecast.expected
	}
	return m.last
}

func (m *model) endExcursion(settled bool) {
	x := &m.excursion
	x.active = false
	weight := float32(1.0 / 5)
	if settled {
		weight = 1.0 / 2
	} else if x.length <= 3 {
		weight = 1.0 / 3
	}
	push(x.past[:], episode{x.beganAt, m.level, x.extreme, weight, viewKinds[x.view].basis == byCalendar})
	if !x.isClear() {
		for i := range m.views {
			m.views[i].keepPeak()
		}
	}
	if x.isClear() || settled {
		m.dropSample()
	}
}

// isFamiliar reports whether the series has gone this way, and about this far, often enough for it to be part of its life:
// twice at this time of day, or else five times, or three for a mere spike.
func (x *excursion) isFamiliar(value, now float64, v *verdict) bool {
	var weight float32
	for _, e := range x.past {
		switch share := (value - e.level) / e.extreme; {
		case e.weight == 0 || now-e.at > rememberEpisodes || !(share > 0 && share <= familiarShare):
		case sameTimeOfDay(now, e.at):
			weight += 1.0 / 2
		case !v.together && e.byCalendar == (viewKinds[v.view].basis == byCalendar):
			weight += e.weight
		}
	}
	return weight > 0.99
}

func sameTimeOfDay(now, earlier float64) bool {
	return now-earlier > hour && math.Abs(math.Remainder(now-earlier, day)) <= hour/2
}

// settle accepts where the series now is.
func (m *model) settle(at *moment) {
	x := &m.excursion
	m.habits.votes = 0
	x.shift, x.entry, x.tolerated = 0, x.side.sign()*x.furthest, leastAge
	if viewKinds[x.view].shape == rough {
		x.entry = 0
	}
	if math.Abs(x.offset) > 2*x.spread {
		x.shift = x.offset
		m.level += x.shift
		m.cycle.shift, m.cycle.shiftedAt = m.cycle.shift+x.shift, at.elapsed
	}
	for b := range m.expectations { // Its noise may have changed too.
		m.expectations[b].count = min(m.expectations[b].count, 256)
	}
	m.expectations[byLevel].mean = max(m.expectations[byLevel].mean, x.spread)
}

// endsShift reports whether a series that had settled is back where it came from. That is a recovery, and no new incident.
func (x *excursion) endsShift(m *model) bool {
	if x.active || x.entry == 0 {
		return false
	}
	if deviation := m.expectations[byLevel].deviation; m.verdict.ratio >= 1 && math.Abs(deviation+x.shift) < math.Abs(deviation)/2 {
		return true
	}
	jump := &m.expectations[byForecast]
	share := -jump.deviation / x.entry
	return jump.known && share > 1.0/3 && share < 2 && math.Abs(jump.deviation) > 2*jump.unit
}

func (m *model) returnFromShift() {
	x := &m.excursion
	m.level -= x.shift
	m.cycle.shift, x.shift, x.entry, x.tolerated = 0, 0, 0, 4
	m.verdict = verdict{}
	m.dropSample()
}
