package main_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bitflow.com/bitflow/tests/fixture"
)

// inTurns returns three samples of each host, all in one minute.
func inTurns(hosts int) string {
	text := []byte("time,tags,a\n")
	for i := range 3 * hosts {
		text = fmt.Appendf(text, "2024-01-01 00:00:0%d,host=%d,1\n", i/hosts, i%hosts)
	}
	return string(text)
}

func TestAggregateHoldsAsManyStreamsAsItsMemory(t *testing.T) {
	t.Parallel()
	const hosts = 10_000
	input := fileWith(t, inTurns(hosts))
	run := func(limit string) (whole, single int, log string) {
		step := command(t, "aggregate", "--window", "1m", "--functions", "count", "--in", input)
		step.Env = append(step.Env, "GOMEMLIMIT="+limit)
		got := step.start().succeed()
		return strings.Count(got, ",3\n"), strings.Count(got, ",1\n"), step.stderr.String()
	}
	if whole, single, log := run("128MiB"); whole != hosts || single != 0 || log != "" {
		t.Errorf("with room: %d whole windows and %d of one sample\n%s", whole, single, log)
	}
	whole, single, log := run("40MiB")
	if whole < hosts/4 || whole == hosts || 3*whole+single != 3*hosts ||
		!strings.Contains(log, "TooManyStreams") || !strings.Contains(log, fmt.Sprintf(`"total": %d`, single)) {
		t.Errorf("without: %d whole windows and %d of one sample\n%s", whole, single, log)
	}
}

func TestAggregateTakesThousandsOfMetricsInOneResult(t *testing.T) {
	t.Parallel()
	got := command(t, "aggregate", "--window", "1m", "--in", fileWith(t, string(encoded(t, fixture.WideSample(3000))))).start().succeed()
	if lines, means := strings.Count(got, "\n"), strings.Count(got, "_mean{"); lines != 2 || means != 3000 {
		t.Errorf("%d lines with %d means", lines, means)
	}
}

// An earlier release wrote this checkpoint, of a window with 1,700 long names, and then failed at every start.
func TestAggregateGoesOnFromAWindowThatOnceFittedNoHeader(t *testing.T) {
	t.Parallel()
	packed, err := os.Open("testdata/aggregate-long-names.checkpoint.gz")
	check(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	check(t, err)
	saved, err := io.ReadAll(unpacked)
	check(t, err)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "0000000001.checkpoint"), saved, 0o600))

	got := command(t, "aggregate", "--window", "1h", "--checkpoint-dir", dir, "--in", fileWith(t, "time,a\n2024-01-01 01:00:00,7\n")).start().succeed()
	if means := strings.Count(got, "_mean"); means != 1701 || !strings.HasSuffix(got, "\n2024-01-01 01:00:00,,7,7,7,7,1\n") {
		t.Errorf("%d means, and at the end %q", means, got[max(0, len(got)-80):])
	}
}
