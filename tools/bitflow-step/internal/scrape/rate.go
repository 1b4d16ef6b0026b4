package scrape

import (
	"math"
	"time"
)

// noReading is what a series had before it was on the page.
var noReading = reading{math.NaN(), unstamped}

// repeats reports whether a series' own timestamp shows that it has not been measured again.
func (r reading) repeats(before reading) bool { return r.stamp != unstamped && r.stamp == before.stamp }

// rate returns the increase per second of a column between two scrapes, or NaN if they do not tell.
func (l *layout) rate(c int, before, now []reading, betweenScrapes time.Duration) float64 {
	from, to, seconds := before[c], now[c], betweenScrapes.Seconds()
	if (from.stamp == unstamped) != (to.stamp == unstamped) {
		return math.NaN()
	} else if to.stamp != unstamped {
		seconds = (float64(to.stamp) - float64(from.stamp)) / 1000
	}
	if seconds <= 0 || math.IsNaN(from.value) {
		return math.NaN()
	}
	countFrom, countTo := noReading, noReading
	if count := l.columns[c].count; count != none {
		countFrom, countTo = before[count], now[count]
	}
	if l.columns[c].role.Restarted(from.value, to.value, countFrom.value, countTo.value) {
		from.value = 0
	}
	return (to.value - from.value) / seconds
}
