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
	mysqlState    = "sink-mysql/1"
)

type mysqlSink struct {
	link
	table      *database.Table
	queue      database.Queue
	positions  database.Positions
	unstorable *tally
	hasWorked  bool
	unwritten  error
}

// MySQLSink inserts samples in batches. Through an outage it queues them, and then holds the inputs back.
func MySQLSink(address database.Address) sdk.Factory {
	return func(rt *sdk.Runtime) (sdk.Step, error) {
		unstorable, err := newLossTally(rt, "SampleTooLarge", "bitflow_sink_unstorable_values_total", "Values dropped as their name or a tag's key is too long for MySQL")
		if err != nil {
			return nil, err
		}
		table, err := database.Open(address)
		if err != nil {
			return nil, err
		}
		return &mysqlSink{link: link{rt: rt, name: address.String()}, table: table, positions: database.NewPositions(nil), unstorable: unstorable}, nil
	}
}

func (m *mysqlSink) Process(from sdk.Source, s *stream.Sample) error {
	for row := range database.RowsOf(m.positions.Advance(from.Name, s), s) {
		m.append(row)
		if err := m.writeWhile(m.queue.Overflowing); err != nil {
			return err
		}
	}
	if err := m.writeWhile(m.queue.Full); err != nil {
		return err
	}
	for m.queue.HasBatch() && !m.down {
		if err := m.writeBatch(); err != nil {
			return err
		}
	}
	return nil
}

func (m *mysqlSink) append(row database.Row) {
	if !m.queue.Append(row) {
		m.unstorable.add(1, zap.Time("time", row.Time))
	}
}

// Tick writes what is short of a batch, and finds out whether the database is there.
func (m *mysqlSink) Tick(time.Time) (time.Duration, error) {
	err := m.writeBatch()
	if !m.down && m.queue.Len() > 0 {
		return 0, err
	}
	return retryPause, err
}

// Flush leaves it to Close to report a stop during an outage: the checkpoint that follows is what saves the rows.
func (m *mysqlSink) Flush() error {
	err := m.writeWhile(func() bool { return m.queue.Len() > 0 })
	if m.rt.Context().Err() != nil && !m.rt.InRegion() {
		m.unwritten, err = err, nil
	}
	return err
}

func (m *mysqlSink) writeWhile(needed func() bool) error {
	for needed() {
		if err := m.writeBatch(); err != nil {
			return err
		}
		if m.down && !m.pause() {
			return fmt.Errorf("%d rows are not written to %s, and are kept only if the step has checkpoints: %w",
				m.queue.Len(), m.name, m.rt.Context().Err())
		}
	}
	return nil
}

// writeBatch makes one attempt. Only a refusal at the start is an error: later on, giving up would lose the queue.
func (m *mysqlSink) writeBatch() error {
	ctx, cancel := context.WithTimeout(m.rt.Context(), insertTimeout)
	defer cancel()
	batch := m.queue.Batch()
	err := m.rt.Wait(func() error { return m.table.Insert(ctx, batch) })
	if !m.hasWorked && database.Misconfigured(err) {
		return fmt.Errorf("%s: %w", m.name, err)
	}
	m.report(err)
	if err == nil {
		m.hasWorked = true
		m.queue.Remove(batch)
	}
	return nil
}

// savedSink has rows only if the step was stopped during an outage.
type savedSink struct {
	Positions []database.Position
	Rows      []database.Row
}

func (m *mysqlSink) Save() ([]byte, error) {
	return state.Encode(mysqlState, savedSink{m.positions.All(), m.queue.Rows()})
}

func (m *mysqlSink) Restore(encoded []byte) error {
	var saved savedSink
	err := state.Decode(mysqlState, encoded, &saved)
	m.positions = database.NewPositions(saved.Positions)
	for _, row := range saved.Rows {
		m.append(row)
	}
	return err
}

func (m *mysqlSink) Close() error {
	return errors.Join(m.unwritten, m.table.Close(), m.unstorable.Close())
}
