// Package nab scores a detector with the standard profile of the Numenta Anomaly Benchmark.
package nab

import "math"

// Window is a labelled anomaly, as the first and last row that belong to it.
type Window struct{ First, Last int }

// Tally is how a detector did on some series.
type Tally struct {
	Points                            float64
	Rows, Windows, Found, FalseAlarms int
}

// Plus returns the tally of the series of both.
func (t Tally) Plus(o Tally) Tally {
	return Tally{t.Points + o.Points, t.Rows + o.Rows, t.Windows + o.Windows, t.Found + o.Found, t.FalseAlarms + o.FalseAlarms}
}

// Score puts the points on the scale on which silence is 0 and perfection 100.
func (t Tally) Score() float64 {
	return 100 * (t.Points + float64(t.Windows)) / float64(2*t.Windows)
}

// Judge gives up to 1 for the first alarm in a window, the more the earlier, and -1 for a missed window.
// Any other alarm costs up to 0.11, less just after a window. The first 15% of the rows are for learning.
// Alarms and windows are in ascending order.
func Judge(alarms []int, windows []Window, rows int) Tally {
	const falseAlarmCost = 0.11
	result := Tally{Points: -float64(len(windows)), Rows: rows, Windows: len(windows)}
	found := map[Window]bool{}
	for _, row := range alarms {
		if row < min(rows*15/100, 750) {
			continue
		}
		var latest *Window
		for _, w := range windows {
			if w.First <= row {
				latest = &w
			}
		}
		switch {
		case latest == nil:
			result.FalseAlarms++
			result.Points -= falseAlarmCost
		case row > latest.Last:
			result.FalseAlarms++
			result.Points += falseAlarmCost * worth(float64(row-latest.Last)/float64(latest.Last-latest.First))
		case !found[*latest]:
			found[*latest] = true
			result.Found++
			result.Points += 1 + worth(-float64(latest.Last-row+1)/float64(latest.Last-latest.First+1))/worth(-1)
		}
	}
	return result
}

// worth falls from almost 1 at the start of a window (position -1) through 0 at its end to -1.
func worth(position float64) float64 {
	if position >= 3 {
		return -1
	}
	return 2/(1+math.Exp(5*position)) - 1
}
