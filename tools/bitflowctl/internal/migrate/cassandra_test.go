package migrate

import (
	"path/filepath"
	"strings"
	"testing"
)

// tests/databases applies each NAME.migrated to an API server.
func TestEachOlderFormOfCassandraIsConvertedAndTheRestIsNamed(t *testing.T) {
	for _, name := range []string{"chart", "datacenters", "operator"} {
		checkGolden(t, "cassandra/"+name)
	}
}

func TestTheDefaultsOfTheChartAreWrittenOut(t *testing.T) {
	result, report, err := execute(Command(), `{cassandra: {version: 3.11.10}, reaper: {enabled: false, autoschedule: true}}`, "-f", "-", "--release", "shop")
	for _, want := range []string{"clusterName: shop", "num_tokens: 256", "stargate:\n    enabled: true", "auth:\n      enabled: true", "storageClassName: standard"} {
		if !strings.Contains(result, want) || strings.Contains(result+report, "reaper") {
			t.Errorf("want %q and no Reaper, got %v:\n%s%s", want, err, result, report)
		}
	}
	if !strings.Contains(report, "cassandra.version: version 3.11.10 is refused") {
		t.Errorf("the report is:\n%s", report)
	}
}

func TestWhatCassandraWasMadeFromIsNotOverwritten(t *testing.T) {
	const values = "cassandra: {version: 4.0.3}\n"
	path := write(t, filepath.Join(t.TempDir(), "values.yaml"), values)
	if _, _, err := execute(Command(), "", "-f", path, "-i"); err == nil || read(path) != values {
		t.Errorf("got %v, and the file has:\n%s", err, read(path))
	}
}
