package anomaly

import "math"

// shape is what a view takes of a deviation.
type shape uint8

const (
	plain  shape = iota // all of it
	capped              // as averages get it, so that they answer to what lasts and not to one spike
	rough               // its size, against the usual size: a series that starts to flutter, or freezes
	held                // the least of the last three: what has lasted
	shapes
)

type viewKind struct {
	basis basis
	shape shape
	span  int64
	rate  float32
}

func over(span int64, b basis, s shape) viewKind { return viewKind{b, s, span, 1 / float32(span)} }

// viewKinds has short spans before long ones. Checkpoints hold the views in this order.
var viewKinds = [...]viewKind{
	over(1, byLevel, plain), over(1, byForecast, plain), over(1, byCalendar, plain), over(1, byLevel, held),
	over(4, byLevel, capped), over(4, byCalendar, capped),
	over(16, byLevel, capped), over(16, byCalendar, capped), over(16, byForecast, rough),
	over(64, byLevel, capped), over(64, byForecast, rough),
	over(1, byPeers, plain), over(8, byPeers, capped),
}

const (
	heldView, firstPeerView = 3, 11
	// loneSpikes is how many of its largest inputs must be needed to take an average out.
	loneSpikes = 1.9
	// leastChanges is how often a series must have changed for its averages to mean something.
	leastChanges = 24
	// driftUnits is how far beyond its drift a single value must be.
	driftUnits = 2
)

// plainView is the view that has each deviation as it is.
var plainView = [bases]int8{byLevel: 0, byForecast: 1, byCalendar: 2, byPeers: firstPeerView}

// verdict is how a series stands at the current sample. A ratio is a view's value over its bound, so from 1 on it is an alarm.
type verdict struct {
	// ratio, view, side and bound are those of the shortest view that raises an alarm, or else of the one that is nearest to it.
	ratio float64
	bound float64
	view  int8
	side  side
	// together is set where the series is not far out itself, but many are at once.
	together bool

	highest float64 // of all ratios
	plain   float64 // the sum of the plain views' ratios
}

// blame ranks series. Where two have parted, it is higher for the one that has also left its own past.
func (v *verdict) blame() float64 { return v.highest + v.plain }

func (v *verdict) consider(view int8, s side, size, bound float64) {
	ratio := size / bound
	v.highest = max(v.highest, ratio)
	if ratio > v.ratio && (v.ratio < 1 || viewKinds[view].span <= viewKinds[v.view].span) {
		v.ratio, v.view, v.side, v.bound = ratio, view, s, bound
	}
}

// counts reports whether the views of a basis may raise an alarm.
func (m *model) counts(b basis) bool {
	switch b {
	case byCalendar:
		return m.cycle.proven
	case byPeers: // Between near twins, the smallest difference is unusual, and means nothing.
		return math.Abs(m.expectations[b].deviation) >= m.expectations[byLevel].mean/2
	default:
		return true
	}
}

func (m *model) findLimits(view int8, at *moment) {
	kind := &viewKinds[view]
	e := &m.expectations[kind.basis]
	input := &e.moments
	if kind.shape == rough {
		input = &m.roughMoments
	}
	m.views[view].findLimits(float64(kind.span), m.rarity(at), at.boldness, max(unitSpreads*e.mean, m.floor, tiny), input)
}

// judge moves some of the views, and adds them to the verdict.
func (m *model) judge(from, to int8, at *moment) {
	for i := from; i < to; i++ {
		kind, v := &viewKinds[i], &m.views[i]
		if e := &m.expectations[kind.basis]; e.ready {
			v.move(e.inputs[kind.shape], kind.rate)
			if !v.isWithin(&v.worthJudging) && m.counts(kind.basis) {
				m.judgeView(i, at)
			}
		}
	}
}

// rank gives a value that no view has had to judge a ratio all the same, so that every sample gets a score.
func (m *model) rank() {
	if v := &m.views[plainView[byLevel]]; m.verdict.ratio == 0 && v.isWithin(&v.worthJudging) {
		value := float64(v.value)
		m.verdict.ratio = math.Abs(value) / max(float64(v.limit[sideOf(value)]), m.floor, 2*math.Abs(value), tiny)
	}
}

func (m *model) judgeView(i int8, at *moment) {
	kind, v := &viewKinds[i], &m.views[i]
	e, s, size := &m.expectations[kind.basis], sideOf(float64(v.value)), math.Abs(float64(v.value))
	if !v.current && size > v.tails[s].record() {
		m.findLimits(i, at)
	}
	bound, least := v.bound(s), m.rule.minChange.of(e.expected)
	switch {
	case kind.span > 1 && m.habits.changes < leastChanges, kind.basis != byCalendar && m.habits.isAtRest(m.value):
		return
	case kind.shape == rough && s == down:
		if m.roughness <= max(m.floor, least) {
			return
		}
		least = 0
	case math.Abs(e.deviation) <= m.floor, i == plainView[byForecast] && m.isMisled():
		return
	case kind.span > 1: // One or two spikes are for the plain view to judge.
		least = max(least, loneSpikes*float64(v.largest*kind.rate))
	case kind.basis != byLevel:
	case m.rule.sure:
		bound = min(bound, sureBound(v, kind, s, least))
	case kind.shape == held:
		return
	case m.habits.steps[1] == 0:
		bound = min(bound, m.firstChangeBound(at))
	default: // A drift has taken the limit along. The noise on top of it is as large as ever.
		least = max(least, s.sign()*float64(v.reach)+driftUnits*m.expectations[byForecast].unit)
	}
	bound = max(bound, least)
	m.verdict.consider(i, s, size, bound)
	if kind.shape == plain {
		m.verdict.plain += size / bound
	}
}

// firstChangeBound is for a series that has been constant. Many rest at zero and blip now and then, so
// there one value alone counts only if a blip that rare could not add up to too many false alarms.
func (m *model) firstChangeBound(at *moment) float64 {
	if m.habits.rest == 0 && math.Log(4*float64(m.age)) < m.rarity(at) {
		return math.Inf(1)
	}
	return max(math.Abs(m.habits.rest)/2, m.expectations[byLevel].unit)
}

// sureBound is for a series of which a preset knows what a large change is. A short history of a bursty series cannot tell.
func sureBound(v *view, kind *viewKind, s side, minChange float64) float64 {
	if kind.shape != held {
		minChange *= 5
	}
	return max(minChange, 2*v.tails[s].record(), 2*s.sign()*float64(v.reach))
}

func (m *model) rarity(at *moment) float64 {
	if m.habits.isStill() {
		return at.stillRarity
	}
	return at.movingRarity
}
