package step

import (
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/capacity"
)

// crowdedFor is how long Detect stays degraded after it has had no room for a series. Sources may send that rarely.
const crowdedFor = 10 * time.Minute

// Detect finds incidents.
type Detect struct {
	Tuning anomaly.Tuning
	// Incidents has it write those, and not each sample with its score.
	Incidents bool
	// Explain names the series that is most to blame, on each sample that is an anomaly.
	Explain bool
	// Recorder keeps the incidents in the history. It is nil outside a pod with an agent.
	Recorder *Recorder
}

type detect struct {
	*Detect
	rt       *sdk.Runtime
	streams  *anomaly.Streams
	verdicts verdicts
	keeper   *incidentKeeper // nil without a Recorder

	unjudged, unwritten *tally
	crowded             time.Duration // for how much longer
}

// New makes the step.
func (d *Detect) New(rt *sdk.Runtime) (sdk.Step, error) {
	streams := anomaly.NewStreams(&d.Tuning)
	streams.Capacity = capacity.Bytes
	unjudged, unjudgedErr := newTally(rt, "bitflow_detect_unjudged_samples_total", "Samples with series that were not judged, as there is no memory for them")
	unwritten, err := newLossTally(rt, "SampleTooLarge", "bitflow_detect_unwritten_verdicts_total", "Scores and incidents left out, as a sample's header or tags are at the limit")
	step := &detect{Detect: d, rt: rt, streams: streams, unjudged: unjudged, unwritten: unwritten}
	if d.Recorder != nil {
		step.keeper = newIncidentKeeper(d.Recorder, streams)
	}
	return step, errors.Join(unjudgedErr, err)
}

func (d *detect) Process(from sdk.Source, s *stream.Sample) error {
	name := "" // Without an agent it is a URL, which may change and must not decide an incident's id.
	if d.keeper != nil {
		name = from.Name
	}
	result := d.streams.ObserveFrom(from.Input, name, s)
	if result.Record != nil {
		d.saveChange(result.Incident)
	}
	if d.streams.Refused() {
		d.unjudged.add(1, zap.String("source", from.Name))
		if d.crowded == 0 {
			d.reportCrowding()
		}
		d.crowded = crowdedFor
	}
	if d.Incidents {
		return d.emit(result.Incident)
	}
	if err := d.verdicts.add(s, &result, d.Explain); err != nil {
		d.unwritten.add(1, zap.Error(err))
	}
	return d.rt.Emit(s)
}

func (d *detect) emit(i *incident.Incident) error {
	if i == nil {
		return nil
	}
	d.saveChange(i)
	s, err := i.Sample()
	if err == nil {
		err = checkTags(s.Tags)
	}
	if err != nil {
		d.unwritten.add(1, zap.Error(err))
		return nil
	}
	return d.rt.Emit(s)
}

// saveChange keeps a restart from opening an incident again under another id, and from bringing one back.
func (d *detect) saveChange(i *incident.Incident) {
	if i.State != incident.Ongoing {
		d.rt.RequestCheckpoint()
	}
}

func (d *detect) Tick(time.Time) (time.Duration, error) {
	if d.keeper != nil {
		d.keeper.followSwitch()
	}
	if d.crowded > 0 {
		d.crowded -= time.Second
		if d.crowded == 0 {
			d.rt.SetDegraded("TooManyStreams", "")
		}
	}
	for _, i := range d.streams.Wait(time.Second) {
		if d.Incidents {
			if err := d.emit(i); err != nil {
				return 0, err
			}
		}
	}
	return time.Second, nil
}

func (d *detect) reportCrowding() {
	streams, series := d.streams.Size()
	d.rt.SetDegraded("TooManyStreams", fmt.Sprintf(
		"its memory holds %d series of %d streams, and further ones are not judged; raise its memory limit, or choose series with --only", series, streams))
}

func (d *detect) Close() error {
	if d.keeper != nil {
		d.keeper.closeAll()
	}
	return errors.Join(d.unjudged.Close(), d.unwritten.Close())
}
