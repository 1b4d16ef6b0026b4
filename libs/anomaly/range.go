package anomaly

import "math"

// judged returns the current value and its range, which is NaN during the warm-up.
func (m *model) judged(at *moment) (value, low, high float64) {
	if !m.isWarm(at) {
		return m.value, math.NaN(), math.NaN()
	}
	low, high = m.expectedRange()
	return m.value, low, high
}

// expectedRange is what the current value was expected in. During an excursion it is the range of the view that the
// series is out by: for an average, where the values should be on average. A series that flutters or freezes has no such range.
func (m *model) expectedRange() (low, high float64) {
	if x, kind := &m.excursion, &viewKinds[m.excursion.view]; x.active && kind.shape != rough {
		expected := m.expectations[kind.basis].expected
		low, high = expected-x.bound, expected+x.bound
	} else {
		low, high = m.plainRange(byLevel)
		for b := byLevel + 1; b < bases; b++ {
			if !m.expectations[b].ready || b == byCalendar && !m.cycle.proven {
				continue
			}
			if from, to := m.plainRange(b); from <= high && to >= low {
				low, high = max(low, from), min(high, to)
			}
		}
	}
	if !m.habits.negative && high >= 0 {
		low = max(low, 0)
	}
	return low, high
}

// plainRange is where one expectation lets a single value go.
func (m *model) plainRange(b basis) (low, high float64) {
	e, v := &m.expectations[b], &m.views[plainView[b]]
	least := max(m.floor, m.rule.minChange.of(e.expected))
	if b == byPeers {
		least = max(least, m.expectations[byLevel].mean/2)
	}
	width := func(s side) float64 {
		if lasting := &m.views[heldView]; m.rule.sure && b == byLevel {
			return max(least, min(v.bound(s), sureBound(lasting, &viewKinds[heldView], s, least)))
		}
		if math.IsInf(v.bound(s), 0) { // There is no limit yet, but this far out a second value would be an alarm.
			return max(least, 3*unitSpreads*e.mean, v.tails[s].record(), s.sign()*float64(v.reach))
		}
		return max(least, v.bound(s))
	}
	return e.expected - width(down), e.expected + width(up)
}
