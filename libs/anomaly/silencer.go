package anomaly

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	prometheus "github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/series"
)

// changeMargin is added to how far a series was off. With a least change it goes on learning, and so expects other values.
const changeMargin = 1.25

// Silencer is flags that, added to those of the detector, would have kept an incident quiet.
type Silencer struct {
	Args []string
	// Effect says in a sentence what else they hide.
	Effect string
}

// silencers returns those that hold. The one that hides least comes first.
func (c *causes) silencers() (all []Silencer) {
	joined := *c
	joined.series = slices.DeleteFunc(slices.Clone(c.series), func(s cause) bool { return !s.joined })
	for _, offer := range []func() (Silencer, bool){c.byMinChange, joined.byDuration, joined.byDirection, joined.byIgnoring} {
		if s, ok := offer(); ok {
			all = append(all, s)
		}
	}
	return all
}

func (c *causes) byMinChange() (Silencer, bool) {
	args, amounts := c.args("--min-change", func(s cause) string { return "=" + roundedUp(changeMargin*max(s.size, s.highest-s.lowest)) })
	limit := "these amounts"
	if len(amounts) == 1 {
		limit = amounts[0][1:]
	}
	return Silencer{args, fmt.Sprintf("It also hides every change of %s by less than %s, however long it lasts.", c.subject(), limit)}, true
}

// byDuration is not for a series that has settled. None stays out for longer, so the flag would hide everything.
func (c *causes) byDuration() (Silencer, bool) {
	longest := 0.0
	for _, s := range c.series {
		longest = max(longest, s.lasted)
	}
	wait := longerThan(longest + c.interval/2)
	args, _ := c.args("--for", func(cause) string { return "=" + wait.String() })
	effect := fmt.Sprintf("It also hides every change of %s that is over within %s, however large it is, and delays the other alerts by that long.", c.subject(), wait)
	return Silencer{args, effect}, time.Duration(wait).Seconds() < settleAfter
}

// byDirection is not for a series that has a direction. The flag would replace that, and report what the user has ruled out.
func (c *causes) byDirection() (Silencer, bool) {
	args, ways := c.args("--direction", func(s cause) string {
		if s.went[up] {
			return "=down"
		}
		return "=up"
	})
	effect := fmt.Sprintf("It also hides every change of %s that goes the same way.", c.subject())
	if len(ways) == 1 {
		effect = fmt.Sprintf("It also hides every %s of %s.", map[string]string{"=down": "rise", "=up": "fall"}[ways[0]], c.subject())
	}
	return Silencer{args, effect}, !slices.ContainsFunc(c.series, func(s cause) bool { return s.directed || s.went[up] && s.went[down] })
}

// byIgnoring is not for series that others go by, if any other came near an alarm. Those would get other peers, and other limits.
func (c *causes) byIgnoring() (Silencer, bool) {
	othersNear := slices.ContainsFunc(c.othersNear, func(name string) bool {
		return !slices.ContainsFunc(c.series, func(s cause) bool { return s.name == name })
	})
	args, _ := c.args("--ignore", func(cause) string { return "" })
	return Silencer{args, fmt.Sprintf("It hides everything about %s.", c.subject())}, !c.followed || !othersNear
}

// args gives a flag for all series, each with a suffix after its selector. It also returns the suffixes that differ.
func (c *causes) args(flag string, suffixOf func(cause) string) (args, suffixes []string) {
	names := map[string][]string{}
	for _, s := range c.series {
		suffix := suffixOf(s)
		if names[suffix] == nil {
			suffixes = append(suffixes, suffix)
		}
		names[suffix] = append(names[suffix], s.name)
	}
	for _, suffix := range suffixes {
		for _, selector := range selectorsOf(names[suffix]) {
			args = append(args, flag, selector+suffix)
		}
	}
	return args, suffixes
}

func (c *causes) subject() string {
	if len(c.series) == 1 {
		return series.PromQL(c.series[0].name)
	}
	return fmt.Sprintf("these %d series", len(c.series))
}

// roundedUp has two digits that count.
func roundedUp(amount float64) string {
	amount = max(amount, tiny)
	unit := math.Pow(10, math.Floor(math.Log10(amount))-1)
	text := strconv.FormatFloat(math.Ceil(amount/unit)*unit, 'g', 2, 64)
	if rounded, _ := strconv.ParseFloat(text, 64); rounded >= 1e-4 && rounded < 1e6 {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return text
}

// longerThan returns the next time that a person would write.
func longerThan(seconds float64) prometheus.Duration {
	given := time.Duration(min(seconds, week) * float64(time.Second))
	step := 10 * time.Millisecond
	for _, coarser := range []time.Duration{100 * time.Millisecond, time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute} {
		if given >= 2*coarser {
			step = coarser
		}
	}
	return prometheus.Duration(given.Truncate(step) + step)
}
