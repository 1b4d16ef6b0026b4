package store

import (
	"compress/gzip"
	"encoding/gob"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

var writeGolden = flag.Bool("write-golden", false, "write the golden file of a new format")

const goldenFile = "testdata/format-1.gob.gz"

// goldenRecords has each kind of column, in groups and within a block.
func goldenRecords(source string) []any {
	long := &pb.SampleBatch{Source: source, Tags: map[string]string{"host": "a"}, Metrics: []string{"count", "decimal", "bits"}}
	for n := range 1400 {
		long.Times, long.Values = append(long.Times, int64(n)*second+int64(n%3)*1000), append(long.Values, float64(n), float64(n%50)/100, 1/float64(3+n%7))
	}
	stillOpen := incident(source+"-open", -day, 0)
	stillOpen.Open = true
	return []any{long, counting(source, 0, 3), detailed(source), stillOpen}
}

// The golden file is a folder with sealed segments and open logs. The databases hold the same keys and values.
func TestTheStoredFormatIsStillRead(t *testing.T) {
	fresh := folder(t).open(t, Config{})
	fresh.put(goldenRecords("sealed")...)
	fresh.pass(2 * maxLogAge)
	fresh.put(goldenRecords("log")...)
	if *writeGolden {
		saveFolder(t, fresh.config.Dir)
	}
	old := loadFolder(t).open(t, Config{})
	old.inEachForm(func() {
		for _, source := range []string{"sealed", "log"} {
			got := old.samples(&pb.ReadSamplesRequest{Source: source})
			same(t, "the number of series", len(got.GetSeries()), 4)
			same(t, source, got, fresh.samples(&pb.ReadSamplesRequest{Source: source}))
			read, err := old.ReadIncident(t.Context(), &pb.ReadIncidentRequest{Namespace: "ns", Id: source})
			check(t, err)
			same(t, source, read.GetIncident(), detailed(source))
		}
		same(t, "the list", old.list(&pb.FindIncidentsRequest{Since: at(epoch.UnixMicro())}), fresh.list(new(pb.FindIncidentsRequest)))
	})
}

func saveFolder(t *testing.T, dir string) {
	entries, err := os.ReadDir(dir)
	check(t, err)
	files := map[string][]byte{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
	}
	file, err := os.Create(goldenFile)
	check(t, err)
	defer file.Close()
	zipped := gzip.NewWriter(file)
	check(t, gob.NewEncoder(zipped).Encode(files))
	check(t, zipped.Close())
}

func loadFolder(t *testing.T) place {
	file, err := os.Open(goldenFile)
	check(t, err)
	defer file.Close()
	zipped, err := gzip.NewReader(file)
	check(t, err)
	var files map[string][]byte
	check(t, gob.NewDecoder(zipped).Decode(&files))
	p := folder(t)
	for name, data := range files {
		check(t, os.WriteFile(filepath.Join(p.Dir, name), data, 0o600))
	}
	return p
}

func TestALaterFormatIsRefused(t *testing.T) {
	f := folder(t).open(t, Config{})
	check(t, errorOf(f.session.backend.swapManifest(t.Context(), 0, 1, []byte(`{"format": 2, "segments": "other"}`))))
	check(t, f.close())
	if _, err := Open(f.config); err == nil || !strings.Contains(err.Error(), "stored in format 2") {
		t.Errorf("got %v", err)
	}
}

func TestAColumnKeepsEveryBit(t *testing.T) {
	decimal := rapid.Custom(func(t *rapid.T) float64 {
		return float64(rapid.Int64().Draw(t, "digits")>>rapid.IntRange(0, 63).Draw(t, "shift")) / math.Pow10(rapid.IntRange(0, 10).Draw(t, "places"))
	})
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.OneOf(rapid.SliceOfN(decimal, 1, 4), rapid.SliceOfN(rapid.Map(rapid.Uint64(), math.Float64frombits), 1, 50)).Draw(t, "values")
		got := make([]float64, len(values))
		err := decodeColumn(got, appendColumn(nil, values))
		for i := range values {
			if err != nil || math.Float64bits(got[i]) != math.Float64bits(values[i]) {
				t.Fatalf("got %v, %v", got, err)
			}
		}
	})
}
