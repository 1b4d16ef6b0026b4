package anomaly

import "regexp"

const (
	// provingRises is how often a series must rise, and never fall, to be taken for a counter.
	provingRises = 8
	// mostFalls ends that for good. So does one fall for every risesPerFall rises.
	mostFalls, risesPerFall = 8, 256
)

// untypedCounters are node_exporter's. Nothing on its page says that they count, and some rise too rarely to show it.
var untypedCounters = regexp.MustCompile(`^node_(vmstat_(oom_kill|pg|pswp)|netstat_[A-Za-z0-9]+_(In|Out|Listen|Retrans|Rcvbuf|Sndbuf))`)

// counter tells whether a series counts up. One that does is judged by its rate, as its level is always new.
type counter struct {
	counts, known bool // known says that it has had a reading
	rises, falls  int64

	last, lastAt float64 // the latest reading, and its time
}

func newCounter(name string) counter {
	if untypedCounters.MatchString(name) {
		return counter{rises: provingRises}
	}
	return counter{}
}

// read returns what is to be judged of a reading, and whether that has become another kind of number.
// Rate is what it returned the last time. A series that is out of its range proves nothing by rising.
func (c *counter) read(reading, rate float64, out bool, at *clock) (value float64, changed bool) {
	if c.falls == mostFalls || !c.known {
		c.known, c.last, c.lastAt = true, reading, at.now
		return reading, false
	}
	before, seconds := c.last, at.now-c.lastAt
	if seconds <= 0 {
		seconds = at.interval
	}
	c.last, c.lastAt = reading, at.now

	switch {
	case c.counts && reading >= 0 && reading < before/2 && c.rises >= 2*provingRises: // It has been reset.
		before = reading - rate*seconds
	case reading < before:
		c.falls++
		if c.falls > c.rises/risesPerFall {
			c.falls = mostFalls
		}
	case reading > before && !out:
		c.rises++
	}
	counted := c.counts
	c.counts = c.rises >= provingRises && c.falls < mostFalls
	if c.counts {
		reading = bounded((reading - before) / seconds)
	}
	return reading, c.counts != counted
}
