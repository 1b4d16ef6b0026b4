package anomaly

import (
	"time"

	"bitflow.com/bitflow/libs/incident"
)

const (
	// remindAfter is how often an open incident is passed on while its source sends nothing.
	remindAfter = 30 * time.Second
	// abandonAfter is the least silence that closes it.
	abandonAfter = 10 * time.Minute
)

// Wait says that time has passed, and returns the incidents of silent sources that are due: as a reminder, or closed.
func (s *Streams) Wait(waited time.Duration) (due []*incident.Incident) {
	for _, t := range s.streams {
		t.silence, t.unreported = t.silence+waited, t.unreported+waited
		if t.isLent() {
			continue
		}
		s.recorder.wait(t, waited)
		if t.open == nil {
			continue
		}
		now := time.UnixMilli(int64(t.at.now * 1e3)).Add(t.silence).UTC()
		if t.isAbandoned() {
			due, t.open = append(due, t.open.incident(incident.Closed, now, 0)), nil
		} else if t.unreported >= remindAfter {
			due, t.unreported = append(due, t.open.incident(incident.Ongoing, now, 0.5)), 0
		}
	}
	return due
}

func (t *tracked) isAbandoned() bool {
	return t.silence > abandonAfter && t.silence.Seconds() > gapAfter*t.at.interval
}
