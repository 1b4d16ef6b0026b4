package anomaly_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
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

var writeGolden = flag.String("write-golden", "", "`file` for the golden state of a new version")

// The golden states are what was learned from the first goldenRows of goldenSource.
// Users' checkpoints hold such states, so the files are never written again.
const goldenRows = 3*week + 2*day

// goldenSource is a working week, until a day on which nobody comes.
func goldenSource(odd series) *source {
	load := func(i int, _ float64) float64 { return during(office, goldenRows, day, odd)(i, float64(i*i%17)/8-1) }
	s := newSource(1, load, constant(7))
	s.header = headerOf("load", "größe")
	return s
}

func golden(t *testing.T, version int) []byte {
	state, err := os.ReadFile(fmt.Sprintf("testdata/state-v%d.bin", version))
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func save(t rapid.TB, streams *anomaly.Streams) []byte {
	state, err := streams.AppendBinary(nil)
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func restore(t rapid.TB, state []byte, args ...string) *anomaly.Streams {
	streams := newStreams(args...)
	if err := streams.UnmarshalBinary(state); err != nil {
		t.Fatal(err)
	}
	return streams
}

func TestReleasedStatesGoOnWithoutWarmingUp(t *testing.T) {
	if *writeGolden != "" {
		streams := newStreams()
		goldenSource(office).run(t, streams, 0, goldenRows)
		t.Fatal("written:", os.WriteFile(*writeGolden, save(t, streams), 0o644))
	}
	seeded := newStreams()
	if err := seeded.Seed(0, "", golden(t, 1)); err != nil {
		t.Fatal(err)
	}
	for version, state := range map[int][]byte{1: save(t, seeded), 2: golden(t, 2)} {
		for name, tc := range map[string]struct {
			odd      series
			rows     int
			from, to int // where the first alarm is due
		}{
			"a spike in the first sample": {constant(300), 1, 0, 0},
			"a day off":                   {shifted(steady, -30), day, 9 * hour, 11 * hour},
			"a usual week":                {office, week, -1, -1},
		} {
			first := -1
			if alarms, _ := goldenSource(tc.odd).run(t, restore(t, state, "--warm-up", "1d"), goldenRows, goldenRows+tc.rows); len(alarms) > 0 {
				first = alarms[0] - goldenRows
			}
			if first < tc.from || first > tc.to {
				t.Errorf("version %d, %s: the first alarm comes after %d rows", version, name, first)
			}
		}
	}
	if !bytes.Equal(save(t, restore(t, golden(t, 2))), golden(t, 2)) {
		t.Error("the state is written in another way than before")
	}
}

func TestAChangedTuningKeepsTheModel(t *testing.T) {
	source, streams := newSource(1, steady, during(steady, 1000, 1, constant(100))), newStreams("--direction=down")
	source.run(t, streams, 0, 999)
	streams = restore(t, save(t, streams), "--ignore=m1", "--for=1h")
	source.run(t, streams, 999, 1000)
	streams = restore(t, save(t, streams), "--sensitivity=low", "--min-change=5", "--preset=node", "--warm-up=500")
	if alarms, _ := source.run(t, streams, 1000, 1001); len(alarms) != 1 {
		t.Error("the spike is not found")
	}
}

func TestARestoredDetectorGivesTheSameResults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		common := 0.0
		follower := func(_ int, noise float64) float64 { return common + noise/3 }
		source := newSource(rapid.Uint64().Draw(t, "seed"), daily, follower, follower, counting(steady), constant(3))
		source.interval = rapid.SampledFrom([]time.Duration{time.Second, 5 * time.Minute, time.Hour}).Draw(t, "interval")
		source.tags = source.tags.With("host", "a")
		rows := rapid.SampledFrom([]int{40, 700, 2000}).Draw(t, "rows")
		restarts := rapid.SliceOfN(rapid.IntRange(0, rows-1), 1, 30).Draw(t, "restarts")
		odd := append(rapid.SliceOfN(rapid.Float64(), 1, 5).Draw(t, "odd values"), math.NaN(), math.Inf(-1))

		original, restored, random, late := newStreams(), newStreams(), source.random, time.Duration(0)
		for row := range rows {
			common = random.NormFloat64()
			sample := source.sample(row)
			switch random.IntN(200) {
			case 0, 1:
				sample.Values[random.IntN(5)] = odd[random.IntN(len(odd))]
			case 2:
				late += time.Duration(random.IntN(40)-10) * time.Hour
			case 3:
				source.header = headerOf(append(numbered(4), string(rune('a'+random.IntN(3))))...)
			}
			sample.Time = sample.Time.Add(late)
			got, want := restored.Observe(0, sample), original.Observe(0, sample)
			if got.Score != want.Score || got.Metric != want.Metric || fmt.Sprint(got.Incident) != fmt.Sprint(want.Incident) {
				t.Fatalf("row %d: got %+v, want %+v", row, got, want)
			}
			if slices.Contains(restarts, row) || got.Anomaly {
				restored = restore(t, save(t, restored))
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

func open(streams *anomaly.Streams, version int, state []byte) error {
	if version == 1 {
		return streams.Seed(0, "", state)
	}
	return streams.UnmarshalBinary(state)
}

func TestABadStateIsAnErrorAndChangesNothing(t *testing.T) {
	streams := restore(t, golden(t, 2))
	for version := 1; version <= 2; version++ {
		good := golden(t, version)
		body := good[:len(good)-crc32.Size]
		refuses := func(state []byte, cause string) {
			t.Helper()
			if err := open(streams, version, state); err == nil || !strings.Contains(err.Error(), cause) {
				t.Fatalf("version %d: a state of %d bytes gave %v, want %q", version, len(state), err, cause)
			}
		}
		for i := 0; i < len(body); i += 7 {
			flipped := slices.Clone(good)
			flipped[i] ^= 1 << (i % 8)
			refuses(flipped, "corrupt")
			refuses(good[:i], "corrupt")
			refuses(sealed(body[:i]), "corrupt")
		}
		refuses(sealed(append(slices.Clone(body), 0)), "corrupt")
		refuses(sealed([]byte{4}), "version 4")
	}
	if !bytes.Equal(save(t, streams), golden(t, 2)) {
		t.Error("the detector has changed")
	}
}

func TestNoStateMakesTheDetectorPanic(t *testing.T) {
	for version := 1; version <= 2; version++ {
		good, source := golden(t, version), goldenSource(constant(300))
		for i := 0; i < len(good)-crc32.Size; i += 1 + i/2000 {
			body := slices.Clone(good[:len(good)-crc32.Size])
			body[i] ^= 1 << (i % 8)
			if streams := newStreams(); open(streams, version, sealed(body)) == nil {
				streams.Observe(0, source.sample(goldenRows+hour))
				streams.Observe(0, source.sample(goldenRows+hour+1))
			}
		}
	}
}
