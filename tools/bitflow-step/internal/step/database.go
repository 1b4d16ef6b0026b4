package step

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/database"
	"bitflow.com/bitflow/tools/bitflow-step/internal/state"
)

const (
	insertTimeout = 30 * time.Second
	// sinkState is named for the first database. The rows are the same for all.
	sinkState = "sink-mysql/1"
)

type databaseSink struct {
	link
	table      database.Table
	queue      database.Queue
	positions  database.Positions
	unstorable *tally
	hasWorked  bool
	unwritten  error
}

// DatabaseSink inserts samples in batches. Through an outage it queues them, and then holds the inputs back.
func DatabaseSink(address database.Destination) sdk.Factory {
	return func(rt *sdk.Runtime) (sdk.Step, error) {
		unstorable, err := newLossTally(rt, "SampleTooLarge", "bitflow_sink_unstorable_values_total", "Values dropped as their name or their tags are too long for the database")
		if err != nil {
			return nil, err
		}
		table, err := address.Open()
		if err != nil {
			return nil, err
		}
		return &databaseSink{link: link{rt: rt, name: address.String()}, table: table, positions: database.NewPositions(nil), unstorable: unstorable}, nil
	}
}

func (d *databaseSink) Process(from sdk.Source, s *stream.Sample) error {
	for row := range database.RowsOf(d.positions.Advance(from.Name, s), s) {
		d.append(row)
		if err := d.writeWhile(d.queue.Overflowing); err != nil {
			return err
		}
	}
	if err := d.writeWhile(d.queue.Full); err != nil {
		return err
	}
	for d.queue.HasBatch() && !d.down {
		if err := d.writeBatch(); err != nil {
			return err
		}
	}
	return nil
}

func (d *databaseSink) append(row database.Row) {
	if d.table.Storable(row) {
		d.queue.Append(row)
	} else {
		d.unstorable.add(1, zap.Time("time", row.Time))
	}
}

// Tick writes what is short of a batch, and finds out whether the database is there.
func (d *databaseSink) Tick(time.Time) (time.Duration, error) {
	err := d.writeBatch()
	if !d.down && d.queue.Len() > 0 {
		return 0, err
	}
	return retryPause, err
}

// Flush leaves it to Close to report a stop during an outage: the checkpoint that follows is what saves the rows.
func (d *databaseSink) Flush() error {
	err := d.writeWhile(func() bool { return d.queue.Len() > 0 })
	if d.rt.Context().Err() != nil && !d.rt.InRegion() {
		d.unwritten, err = err, nil
	}
	return err
}

func (d *databaseSink) writeWhile(needed func() bool) error {
	for needed() {
		if err := d.writeBatch(); err != nil {
			return err
		}
		if d.down && !d.pause() {
			return fmt.Errorf("%d rows are not written to %s, and are kept only if the step has checkpoints: %w",
				d.queue.Len(), d.name, d.rt.Context().Err())
		}
	}
	return nil
}

// writeBatch makes one attempt. Only a refusal at the start is an error: later on, giving up would lose the queue.
func (d *databaseSink) writeBatch() error {
	ctx, cancel := context.WithTimeout(d.rt.Context(), insertTimeout)
	defer cancel()
	batch := d.queue.Batch()
	err := d.rt.Wait(func() error { return d.table.Insert(ctx, batch) })
	if !d.hasWorked && d.table.Misconfigured(err) {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	d.report(err)
	if err == nil {
		d.hasWorked = true
		d.queue.Remove(batch)
	}
	return nil
}

// savedSink has rows only if the step was stopped during an outage.
type savedSink struct {
	Positions []database.Position
	Rows      []database.Row
}

func (d *databaseSink) Save() ([]byte, error) {
	return state.Encode(sinkState, savedSink{d.positions.All(), d.queue.Rows()})
}

func (d *databaseSink) Restore(encoded []byte) error {
	var saved savedSink
	err := state.Decode(sinkState, encoded, &saved)
	d.positions = database.NewPositions(saved.Positions)
	for _, row := range saved.Rows {
		d.append(row)
	}
	return err
}

func (d *databaseSink) Close() error {
	return errors.Join(d.unwritten, d.table.Close(), d.unstorable.Close())
}
