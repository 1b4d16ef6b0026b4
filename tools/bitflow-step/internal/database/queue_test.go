package database

import (
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

func TestAQueueFillsUpAndDrainsInBoundedBatches(t *testing.T) {
	for _, metric := range []string{"a", strings.Repeat("a", 100_000)} {
		header, _ := stream.NewHeader(metric)
		var q Queue
		var at Position
		positions, sample := NewPositions(nil), &stream.Sample{Time: time.Unix(1, 0), Header: header, Values: []float64{1}}
		for !q.Full() {
			at = positions.Advance("source", sample)
			for row := range RowsOf(at, sample) {
				q.Append(row)
			}
		}
		ids := map[[16]byte]bool{}
		for q.Len() > 0 {
			batch := q.Batch()
			if len(batch) > batchRows || (len(batch)-1)*len(metric) > batchBytes {
				t.Fatalf("a batch of %d rows of %d bytes", len(batch), len(metric))
			}
			for _, row := range batch {
				ids[row.ID] = true
			}
			q.Remove(batch)
		}
		if len(ids) != at.Repeats || q.bytes != 0 {
			t.Errorf("%d equal samples have %d ids, and leave %d bytes", at.Repeats, len(ids), q.bytes)
		}
	}
}
