package table

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
)

// kind is what a column holds.
type kind uint8

const (
	// unknown has been empty so far, and passes for a metric without values.
	unknown kind = iota
	number
	text
	timeOfRow
	tagList
	ignored
)

func (k kind) isMetric() bool { return k == unknown || k == number }

// meantAsNumber matches what is a number, or fails to be one: an unknown unit, a time of day, a spreadsheet's error.
// A column of those must be refused, and not slip into the tags.
var meantAsNumber = regexp.MustCompile(
	`^(#[A-Z]|#+$|=|['(<>~]?[-+−]?\p{Sc}?\p{Zs}?(\d[\d,'’\p{Zs}]*\.?[\d,]*|[.,]\d+)([eE][-+]?\d+)?\p{Zs}?[^\d\p{Zs}]{0,8}$|\d\d?:\d\d(:\d\d([.,]\d+)?)?$)`)

// classify decides what the columns hold, as far as a row needs that: by most of the cells in it and the rows after it.
func (c *columns) classify(row []string, after iter.Seq[[]string]) error {
	if c.clock >= 0 && c.clock < len(row) && c.kinds[c.clock] == unknown && timeOfDay.MatchString(row[c.clock]) != timeOfDay.MatchString(c.timeOf(row)) {
		c.kinds[c.clock] = ignored
		c.listMetrics()
	}
	needed := false
	for i, k := range c.kinds {
		switch {
		case k != unknown:
		case i >= len(row) || IsMissing(row[i]):
			needed = needed || !c.surveyed
		default:
			needed = true
		}
	}
	if !needed {
		return nil
	}
	c.survey(row, after)
	if len(c.metrics) == 0 && c.layout != influx2 && slices.Contains(c.kinds, text) {
		i := slices.Index(c.kinds, text)
		return fmt.Errorf("column %s: %s is not a number, and no other column has one", Excerpt(c.names[i]), Excerpt(row[min(i, len(row)-1)]))
	}
	return nil
}

// decisiveLead is how many more cells of one kind than of the other settle a column.
const decisiveLead = 20

func (c *columns) survey(row []string, after iter.Seq[[]string]) {
	var open []int
	for i, k := range c.kinds {
		if k == unknown {
			open = append(open, i)
		}
	}
	// lead counts the cells with text, less those with numbers.
	lead, filled := make([]int, len(c.kinds)), make([]bool, len(c.kinds))
	tally := func(fields []string) (more bool) {
		open = slices.DeleteFunc(open, func(i int) bool {
			if i >= len(fields) || IsMissing(fields[i]) {
				return false
			}
			filled[i] = true
			if isNumber(fields[i]) || meantAsNumber.MatchString(fields[i]) {
				lead[i]--
			} else {
				lead[i]++
			}
			return lead[i] == decisiveLead || lead[i] == -decisiveLead
		})
		return len(open) > 0
	}
	if tally(row) {
		after(tally)
	}
	c.surveyed = true
	changed := false
	for i := range c.kinds {
		if lead[i] > 0 {
			c.kinds[i], changed = text, true
		} else if filled[i] {
			c.kinds[i] = number
		}
	}
	if changed {
		c.listMetrics()
	}
}
