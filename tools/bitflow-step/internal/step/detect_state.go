package step

import (
	"bytes"
	"slices"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/state"
)

// The detector's own encoding follows detectState directly. Going through gob would take two more copies of every model.
const detectStateV1, detectState = "detect/1", "detect/2\n"

type (
	savedStreamV1 struct {
		Key      streamKeyV1
		Detector detectorV1
	}
	streamKeyV1 struct {
		Input  int
		Source string // the tag
	}
	detectorV1 []byte
)

func (d *detectorV1) UnmarshalBinary(state []byte) error {
	*d = slices.Clone(state)
	return nil
}

func (d *detect) Save() ([]byte, error) { return d.streams.AppendBinary([]byte(detectState)) }

func (d *detect) Restore(encoded []byte) error {
	if models, ok := bytes.CutPrefix(encoded, []byte(detectState)); ok {
		return d.streams.UnmarshalBinary(models)
	}
	var saved []savedStreamV1
	if err := state.Decode(detectStateV1, encoded, &saved); err != nil {
		return err
	}
	for _, s := range saved {
		if err := d.streams.Seed(s.Key.Input, s.Key.Source, s.Detector); err != nil {
			return err
		}
	}
	return nil
}

// SourceChanged is called only for the sources of a list, which are those that can move to another shard.
func (d *detect) SourceChanged(source sdk.Source, change sdk.Change) error {
	d.streams.BySource = true
	if change == sdk.SourceRemoved {
		d.streams.Leaves(source.Name)
	} else {
		d.streams.Returns(source.Name)
	}
	return nil
}

func (d *detect) SaveSource(name string) ([]byte, error) { return d.streams.MarshalSource(name) }

func (d *detect) RestoreSource(name string, encoded []byte) error {
	return d.streams.UnmarshalSource(name, encoded)
}

func (d *detect) DropSource(name string) {
	for _, record := range d.streams.DropSource(name) {
		delete(d.keeper.taken, record.ID) // There are records only with a keeper.
	}
}
