package stream_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/fixture"
)

func TestRewritingAllocatesNothingPerSample(t *testing.T) {
	const length = 1000
	for _, format := range formats {
		reader, writer := stream.NewReader(bytes.NewReader(fixture.HostStream(format, length))), stream.NewWriter(io.Discard, format)
		var s stream.Sample
		// One run, after the first half as a warm-up, so that nothing is lost to rounding.
		allocations := testing.AllocsPerRun(1, func() {
			for range length / 2 {
				if err := errors.Join(reader.Read(&s), writer.Write(&s)); err != nil {
					t.Fatal(err)
				}
			}
		})
		if allocations > 0 {
			t.Errorf("%v: %v allocations for %d samples", format, allocations, length/2)
		}
	}
}
