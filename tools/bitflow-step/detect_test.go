package main_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

// serverRows has a minute for each row. Its disk is busy from the row outage on, for ten.
func serverRows(from, to, outage int) string {
	text := []byte("time,tags,cpu,disk\n")
	for row := from; row < to; row++ {
		random := rand.New(rand.NewPCG(uint64(row), 0))
		cpu, disk := 20+random.Float64(), 5+random.Float64()
		if row >= outage && row < outage+10 {
			disk += 50
		}
		text = fmt.Appendf(text, "%s,host=db-1,%.2f,%.2f\n", someTime.Add(time.Duration(row)*time.Minute).Format(time.DateTime), cpu, disk)
	}
	return string(text)
}

func incidentsIn(t *testing.T, output string) (all []*incident.Incident) {
	t.Helper()
	for reader := stream.NewReader(strings.NewReader(output)); ; {
		var s stream.Sample
		err := reader.Read(&s)
		if errors.Is(err, io.EOF) {
			return all
		}
		check(t, err)
		i, err := incident.Parse(&s)
		check(t, err)
		all = append(all, i)
	}
}

func TestDetectNamesTheSeriesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	file := fileWith(t, serverRows(0, 400, 300))
	plain := command(t, "detect", "--in", file).start().succeed()
	explained := command(t, "detect", "--explain", "--in", file).start().succeed()
	if !strings.HasPrefix(plain, "time,tags,cpu,disk,anomaly_score,anomaly\n") || strings.Count(plain, ",1\n") != 1 {
		t.Errorf("without --explain:\n%s", plain)
	}
	if strings.Replace(explained, "05:00:00,anomaly_metric=disk host", "05:00:00,host", 1) != plain || explained == plain {
		t.Errorf("with --explain:\n%s", explained)
	}
}

func TestAnIncidentKeepsItsIDThroughAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	args := []string{"detect", "--emit", "incidents", "--in", "-", "--checkpoint-dir", dir, "--checkpoint-interval", "1h"}
	first := command(t, args...)
	send(t, first.feed(), serverRows(0, 301, 300))
	first.awaitOutput("incident_state=opened", 1)
	first.await("the checkpoint of the opening", func() bool {
		saved, _ := filepath.Glob(filepath.Join(dir, "*.checkpoint"))
		return len(saved) > 0
	})
	check(t, first.Process.Kill())

	second := command(t, append(args, "--sensitivity", "low")...)
	second.Stdin = strings.NewReader(serverRows(303, 400, 300))
	opened, rest := incidentsIn(t, first.stdout.String())[0], incidentsIn(t, second.start().succeed())
	differs := func(i *incident.Incident) bool {
		return i.ID != opened.ID || !i.Start.Equal(opened.Start) || i.State == incident.Opened || i.Series[0].Name != "disk"
	}
	if len(rest) < 8 || slices.ContainsFunc(rest, differs) || rest[len(rest)-1].State != incident.Closed {
		t.Errorf("after %+v came:\n%s", opened, &second.stdout)
	}
}

// Release 4a19cd1 wrote the checkpoint, from the first 1,000 rows.
func TestDetectGoesOnFromAReleasedCheckpointWithoutWarmingUp(t *testing.T) {
	t.Parallel()
	saved, err := os.ReadFile("testdata/detect-v1.checkpoint")
	check(t, err)
	for outage, want := range map[int]int{1000: 1, 2000: 0} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "0000000001.checkpoint"), saved, 0o600))
		got := command(t, "detect", "--emit", "incidents", "--checkpoint-dir", dir, "--in", fileWith(t, serverRows(1000, 1500, outage))).start().succeed()
		if strings.Count(got, "=opened") != want || want > 0 && !incidentsIn(t, got)[0].Start.Equal(someTime.Add(1000*time.Minute)) {
			t.Errorf("with an outage at row %d:\n%s", outage, got)
		}
	}
}

func TestDetectSaysWhenItsMemoryIsFull(t *testing.T) {
	t.Parallel()
	input := fileWith(t, inTurns(2000))
	for limit, full := range map[string]bool{"128MiB": false, "40MiB": true} {
		step := command(t, "detect", "--in", input)
		step.Env = append(step.Env, "GOMEMLIMIT="+limit)
		lines := strings.Count(step.start().succeed(), "\n")
		if log := step.stderr.String(); lines != 6001 || strings.Contains(log, "TooManyStreams") != full {
			t.Errorf("%s: %d lines, and the log\n%s", limit, lines, log)
		}
	}
}

func TestDetectKeepsMergedStreamsApart(t *testing.T) {
	usual := strings.Repeat("2024-01-01,source=idle,1\n2024-01-01,source=busy,90\n", 100)
	file := fileWith(t, "time,tags,cpu\n"+usual+"2024-01-02,source=idle,90\n")
	got := command(t, "detect", "--in", file).start().succeed()
	if strings.Count(got, ",1\n") != 1 || !strings.HasSuffix(got, ",1\n") {
		t.Errorf("want only the last sample to be an anomaly:\n%s", got)
	}
}
