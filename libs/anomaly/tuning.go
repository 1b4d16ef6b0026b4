package anomaly

import (
	"math"
	"slices"

	"bitflow.com/bitflow/libs/series"
)

// Tuning is what a user says about the series. None of it is part of a model, so it may change at any restart.
// The zero value is the default.
type Tuning struct {
	sensitivity sensitivity
	filter      series.Filter
	preset      *preset
	// Settings for all series come before those with a selector, and later ones override earlier ones.
	general, selected []setting
	streamTags        []string
}

type sensitivity int

const (
	normal sensitivity = iota
	low
	high
)

// mostPerSample is the chance of a false alarm at one sample of noise that no sensitivity goes beyond.
const mostPerSample = 1e-4

// sensitivities are the false alarms that a source may raise: in a week, and at one sample. The lower counts.
var sensitivities = [...]struct {
	name               string
	perWeek, perSample float64
}{
	low:    {"low", 0.1, 1e-5},
	normal: {"normal", 1, 1e-4},
	high:   {"high", 10, 1e-3},
}

func (s sensitivity) rarity(interval float64) float64 {
	return -math.Log(min(sensitivities[s].perSample, sensitivities[s].perWeek*max(interval, 0.01)/week))
}

// rule is the tuning of one series.
type rule struct {
	minChange       amount
	ignores         [2]bool // by side
	lasting, warmUp period
	// sure says that minChange is what a large change of this series is.
	sure bool
}

// setting changes the rule of the series that it selects, or of all.
type setting struct {
	selectors series.Selectors
	apply     func(*rule)
}

// amount is a number, or a share of the expected value.
type amount struct{ absolute, share float64 }

func (a amount) of(expected float64) float64 { return max(a.absolute, a.share*math.Abs(expected)) }

// period is a number of values, or of seconds.
type period struct {
	values  int64
	seconds float64
}

func (p period) passed(values int64, seconds float64) bool {
	return values >= p.values && seconds >= p.seconds
}

// ruleFor returns nil for a series that is not to be judged.
func (t *Tuning) ruleFor(name string) *rule {
	base, labels := series.Split(name)
	if !t.filter.Keeps(base, labels) {
		return nil
	}
	r := &rule{warmUp: period{values: leastAge}}
	if t.preset != nil && !t.preset.apply(r, base, labels) && len(t.filter.Only) == 0 {
		return nil
	}
	for _, s := range slices.Concat(t.general, t.selected) {
		if s.selectors == nil || s.selectors.Matches(base, labels) {
			s.apply(r)
		}
	}
	return r
}
