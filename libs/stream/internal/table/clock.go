package table

import "time"

// jitter is how far a row may be out of order without being taken for the second pass through an hour.
const jitter = 5 * time.Minute

// clock tells by the order of the rows which of two times is meant, in the hour that comes twice when summer time ends.
type clock struct {
	zone *time.Location
	// outside is the last time outside that hour, and step the last distance between two different times.
	outside, last time.Time
	step          time.Duration
	passes        map[string]pass
}

// pass is where one series is in the repeated hour.
type pass struct {
	at     time.Time
	second bool
}

func (c *clock) resolve(t time.Time, series func() string) time.Time {
	early, repeated := c.firstOfTwo(t)
	if !c.last.IsZero() && !early.Equal(c.last) {
		c.step = early.Sub(c.last).Abs()
	}
	c.last = early
	if repeated == 0 {
		c.outside, c.passes = t, nil
		return t
	}
	// In a file of one series after another, the row before may be from the end of the file, and so far away.
	newestFirst := c.outside.After(early) && c.outside.Sub(early) <= 3*repeated
	if c.passes == nil {
		c.passes = map[string]pass{}
	}
	key := series()
	now, seen := c.passes[key]
	back := now.at.Sub(early)
	if newestFirst {
		back = -back
	}
	// With a row an hour, the same time comes twice. With more, it is two rows of the same minute.
	now.second = now.second || seen && (back >= jitter || back == 0 && (c.step == 0 || c.step >= repeated))
	now.at = early
	c.passes[key] = now
	if now.second != newestFirst {
		return early.Add(repeated)
	}
	return early
}

// firstOfTwo returns the earlier time at which the clock shows the same as at t, and how much later it does so again, or 0.
func (c *clock) firstOfTwo(t time.Time) (early time.Time, repeated time.Duration) {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(c.zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	start, end := t.In(c.zone).ZoneBounds()
	if shift := offset(start.Add(-1)) - offset(t); !start.IsZero() && t.Sub(start) < shift {
		return t.Add(-shift), shift
	}
	if shift := offset(t) - offset(end); !end.IsZero() && end.Sub(t) <= shift {
		return t, shift
	}
	return t, 0
}
