package step

import (
	"time"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/tools/bitflow-step/internal/history"
)

// incidentKeeper passes the records of a detector on to the history.
type incidentKeeper struct {
	*Recorder
	streams   *anomaly.Streams
	recording bool
	// taken has the ids of the records that the queue has had a revision of, until they are final.
	taken map[string]bool
}

func newIncidentKeeper(r *Recorder, streams *anomaly.Streams) *incidentKeeper {
	streams.Name = r.client.Step
	k := &incidentKeeper{Recorder: r, streams: streams}
	k.followSwitch()
	return k
}

// followSwitch has the detector make records unless the history is known to be off.
func (k *incidentKeeper) followSwitch() {
	on := !k.sender.Off()
	if on == k.recording {
		return
	}
	k.recording, k.taken = on, map[string]bool{}
	if on {
		k.streams.Record(k.keep)
	} else {
		k.streams.Record(nil)
	}
}

// keep takes the revision from the clock, so that it also grows when a detector without a checkpoint sees the same samples again.
// It leaves out one, which closeAll may have used after the last checkpoint.
func (k *incidentKeeper) keep(r *anomaly.Record) {
	r.Revision = max(r.Revision+2, time.Now().UnixMicro())
	taken := k.sender.AddIncident(history.Detailed(r, k.client.Step), k.taken[r.ID])
	if !r.Final {
		k.taken[r.ID] = taken
		return
	}
	delete(k.taken, r.ID)
	if !taken {
		k.Refused(history.Count{Incidents: 1}, errHistoryBehind)
	}
}

// closeAll is for a step that stops. It cannot know whether another will follow, as none does when its source is gone.
// One that goes on from its checkpoint opens the records again.
func (k *incidentKeeper) closeAll() {
	for _, r := range k.streams.Unfinished() {
		last := history.Detailed(r, k.client.Step)
		last.Open = false
		last.Revision++
		k.sender.AddIncident(last, true)
	}
}
