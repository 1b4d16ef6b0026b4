package database

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

const (
	batchRows  = 1000
	batchBytes = 1 << 20
	// maxQueueBytes is how much waits for the database before the inputs are held back.
	maxQueueBytes = 16 << 20
	rowOverhead   = 100
)

// Row is one value of a sample.
type Row struct {
	Time         time.Time
	ID           [16]byte
	Tags, Metric string
	Value        sql.NullFloat64
}

func (r Row) size() int { return rowOverhead + len(r.Tags) + len(r.Metric) }

// Queue holds the rows that are still to be written. The zero value is ready for use.
type Queue struct {
	rows  []Row
	bytes int
}

// RowsOf yields the values of a sample.
//
// A row's id depends on nothing but the sample and its place in its stream. A sample that is sent again,
// as after a rollback, thus gets the ids that it had, and equal samples that follow each other do not.
func RowsOf(at Position, s *stream.Sample) iter.Seq[Row] {
	encoded, _ := json.Marshal(maps.Collect(s.Tags.All())) // A map of strings cannot fail.
	tags := string(encoded)
	sample := sha256.Sum256(fmt.Appendf(nil, "%x %d %d", at.Stream, at.Time, at.Repeats))
	return func(yield func(Row) bool) {
		for column, metric := range s.Header.Metrics() {
			value := s.Values[column]
			id := sha256.Sum256(fmt.Appendf(sample[:], "%d %v %s", column, value, metric))
			row := Row{
				Time: s.Time.Truncate(time.Microsecond), ID: [16]byte(id[:]), Tags: tags, Metric: metric,
				Value: sql.NullFloat64{Float64: value, Valid: !math.IsNaN(value) && !math.IsInf(value, 0)}, // MySQL has neither, and Cassandra both.
			}
			if !yield(row) {
				return
			}
		}
	}
}

// Append queues a row.
func (q *Queue) Append(row Row) { q.rows, q.bytes = append(q.rows, row), q.bytes+row.size() }

// Rows returns all that are queued.
func (q *Queue) Rows() []Row { return q.rows }

// Len returns the number of rows.
func (q *Queue) Len() int { return len(q.rows) }

// HasBatch reports whether there is enough for a whole batch.
func (q *Queue) HasBatch() bool { return len(q.rows) >= batchRows || q.bytes >= batchBytes }

// Full reports whether nothing more should be added.
func (q *Queue) Full() bool { return q.bytes >= maxQueueBytes }

// Overflowing reports whether even the rest of a sample has to wait. Each row repeats the tags, so
// one sample could make a checkpoint of many gigabytes.
func (q *Queue) Overflowing() bool { return q.bytes >= 4*maxQueueBytes }

// Batch returns the oldest rows, as many as one statement should carry.
func (q *Queue) Batch() []Row {
	count := 0
	for size := 0; count < min(len(q.rows), batchRows) && size < batchBytes; count++ {
		size += q.rows[count].size()
	}
	return q.rows[:count]
}

// Remove forgets the batch that has been written.
func (q *Queue) Remove(batch []Row) {
	for _, row := range batch {
		q.bytes -= row.size()
	}
	clear(batch)
	q.rows = q.rows[len(batch):]
}
