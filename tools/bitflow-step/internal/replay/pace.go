package replay

import "time"

// maxDisorder is how far a recording may step back before that is a new beginning, as with a second file.
// Merged sources step back a little all the time, and the way forward again must not be waited out twice.
const maxDisorder = time.Minute

// longestWait keeps a gap of centuries, played slowly, from overflowing into no wait at all.
const longestWait = 100 * 365 * 24 * time.Hour

// pace is the clock of one pass over a recording.
type pace struct {
	speed    float64
	recorded time.Time // the latest time so far
	due      time.Time // when that was to be played
}

// schedule counts from when the last sample was due, not from when it went out, so that delays do not add up.
func (p *pace) schedule(recorded time.Time) time.Time {
	switch gap := recorded.Sub(p.recorded); {
	case p.due.IsZero():
		p.recorded, p.due = recorded, time.Now()
	case gap > 0:
		p.recorded, p.due = recorded, p.due.Add(time.Duration(min(float64(gap)/p.speed, float64(longestWait))))
	case gap < -maxDisorder:
		p.recorded = recorded
	}
	return p.due
}
