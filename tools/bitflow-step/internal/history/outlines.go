package history

import (
	"time"

	"google.golang.org/protobuf/proto"

	"bitflow.com/bitflow/libs/incident"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// abandonAfter is how long an incident stays open without news. detect repeats one every 30 s.
	abandonAfter = 10 * time.Minute
	// mostOpen is how many incidents are followed at once. Further ones are stored as each sample has them.
	mostOpen = 10_000
	// closedRevisions are above those of any incident that is open, and below those of detect, which are microseconds since 1970.
	closedRevisions = 1e14
)

// Outlines makes records of the incidents that come as samples. Any record of detect's own has a higher revision.
type Outlines struct {
	step string
	open map[string]heard
}

type heard struct {
	outline *pb.Incident
	at      time.Time
}

// NewOutlines is for the step with this name.
func NewOutlines(step string) *Outlines { return &Outlines{step: step, open: map[string]heard{}} }

// Observe returns the next revision of an incident.
func (o *Outlines) Observe(i *incident.Incident, source string, now time.Time) *pb.Incident {
	outline := Outline(i, source, o.step)
	last, known := o.open[i.ID]
	outline.Score = max(outline.GetScore(), last.outline.GetScore())
	outline.Revision = 1 + 2*max(0, i.Time.Sub(i.Start).Milliseconds()) // The one in between is for Abandoned.
	if !outline.GetOpen() {
		outline.Revision += closedRevisions
		delete(o.open, i.ID)
	} else if known || len(o.open) < mostOpen {
		o.open[i.ID] = heard{outline, now}
	}
	return outline
}

// Abandoned closes the incidents whose detector has gone away.
func (o *Outlines) Abandoned(now time.Time) (closed []*pb.Incident) {
	for id, last := range o.open {
		if now.Sub(last.at) > abandonAfter {
			outline := proto.CloneOf(last.outline)
			outline.Open = false
			outline.Revision++
			closed = append(closed, outline)
			delete(o.open, id)
		}
	}
	return closed
}
