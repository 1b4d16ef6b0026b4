package anomaly_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/anomaly"
)

// The golden state is what a detector had learned from the first goldenRows of goldenRow.
// Users' checkpoints hold such states, so the file is never written again.
const goldenFile, goldenRows = "testdata/state-v1.bin", 3*week + 2*day

// goldenRow is a working week, until a day on which nobody comes.
func goldenRow(i int) (time.Time, []string, []float64) {
	noise := float64(i*i%17)/8 - 1
	return timeOf(i), []string{"load", "größe"}, []float64{during(office, goldenRows, day, shifted(steady, -30))(i, noise), 7}
}

func save(t rapid.TB, d *anomaly.Detector) []byte {
	state, err := d.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func restore(t rapid.TB, state []byte) *anomaly.Detector {
	d := new(anomaly.Detector)
	if err := d.UnmarshalBinary(state); err != nil {
		t.Fatal(err)
	}
	return d
}

func goldenState(t *testing.T) []byte {
	state, err := os.ReadFile(goldenFile)
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func TestAStateOfVersion1GoesOnAsItsDetectorWould(t *testing.T) {
	golden := goldenState(t)
	restored := restore(t, golden)
	if !bytes.Equal(save(t, restored), golden) {
		t.Error("the state is written in another way than before")
	}
	var original anomaly.Detector
	for i := range goldenRows {
		original.Observe(goldenRow(i))
	}
	alarms := 0
	for i := goldenRows; i < goldenRows+day; i++ {
		// Processors differ in the last bits of what they compute.
		got, want := restored.Observe(goldenRow(i)), original.Observe(goldenRow(i))
		if got.Anomaly != want.Anomaly || math.Abs(got.Score-want.Score) > 1e-9 {
			t.Fatalf("row %d: got %+v, want %+v", i, got, want)
		}
		if got.Anomaly {
			alarms++
		}
	}
	if alarms == 0 {
		t.Error("the day off went unnoticed")
	}
}

func TestARestoredDetectorGivesTheSameScores(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := newRandom(rapid.Uint64().Draw(t, "seed"))
		interval := rapid.SampledFrom([]time.Duration{time.Second, 5 * time.Minute, time.Hour}).Draw(t, "interval")
		rows := rapid.SampledFrom([]int{40, 1500, 9000}).Draw(t, "rows")
		restarts := rapid.SliceOfN(rapid.IntRange(0, rows-1), 1, 20).Draw(t, "restarts")
		odd := append(rapid.SliceOfN(rapid.Float64(), 1, 5).Draw(t, "odd values"), math.NaN(), math.Inf(-1))

		original, restored := new(anomaly.Detector), new(anomaly.Detector)
		at, metrics := timeOf(0), []string{"a", "b"}
		for i := range rows {
			if slices.Contains(restarts, i) {
				restored = restore(t, save(t, restored))
			}
			at = at.Add(interval)
			values := []float64{daily(int(at.Unix()/300), random.NormFloat64()), random.ExpFloat64()}
			switch random.IntN(500) {
			case 0:
				values[random.IntN(2)] = odd[random.IntN(len(odd))]
			case 1:
				at = at.Add(time.Duration(random.IntN(40)-10) * time.Hour)
			case 2:
				metrics[1] = string(rune('b' + random.IntN(3)))
			}
			if got, want := restored.Observe(at, metrics, values), original.Observe(at, metrics, values); got != want {
				t.Fatalf("row %d: got %+v, want %+v", i, got, want)
			}
		}
		if !bytes.Equal(save(t, restored), save(t, original)) {
			t.Fatal("the final states differ")
		}
	})
}

func sealed(body []byte) []byte {
	return binary.BigEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
}

func TestABadStateIsAnErrorAndChangesNothing(t *testing.T) {
	golden := goldenState(t)
	body, detector := golden[:len(golden)-crc32.Size], restore(t, golden)
	refuses := func(state []byte, cause string) {
		t.Helper()
		if err := detector.UnmarshalBinary(state); err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("a state of %d bytes gave %v, want %q", len(state), err, cause)
		}
	}
	for i := 0; i < len(body); i += 7 {
		flipped := slices.Clone(golden)
		flipped[i] ^= 1 << (i % 8)
		refuses(flipped, "corrupt")
		refuses(golden[:i], "corrupt")
		refuses(sealed(body[:i]), "corrupt")
	}
	refuses(sealed(append(slices.Clone(body), 0)), "corrupt")
	refuses(sealed([]byte{2}), "version 2")
	if !bytes.Equal(save(t, detector), golden) {
		t.Error("the detector has changed")
	}
}

func TestNoStateMakesTheDetectorPanic(t *testing.T) {
	golden := goldenState(t)
	for i := 0; i < len(golden)-crc32.Size; i += 1 + i/1000 {
		body := slices.Clone(golden[:len(golden)-crc32.Size])
		body[i] ^= 1 << (i % 8)
		var detector anomaly.Detector
		if detector.UnmarshalBinary(sealed(body)) == nil {
			detector.Observe(goldenRow(goldenRows + 12))
		}
	}
}
