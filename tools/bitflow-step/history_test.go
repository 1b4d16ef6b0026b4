package main_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/shareddata"
)

func rowTime(row int) time.Time { return time.Date(2026, 3, 1, 0, row, 0, 0, time.UTC) }

// loadRows has an incident from row 200 to 219.
func loadRows(from, to int) string {
	text := "time,tags,load,idle\n"
	for row := from; row < to; row++ {
		load := 10 + float64(row*7%5)/10
		if row >= 200 && row < 220 {
			load += 50
		}
		text += fmt.Sprintf("%s,host=a,%g,1\n", rowTime(row).Format(time.DateTime), load)
	}
	return text
}

// spans reports whether the first series has each of these rows, and no other.
func spans(i *pb.Incident, from, to int) bool {
	var want []float64
	for row := from; row < to; row++ {
		want = append(want, float64(rowTime(row).UnixMilli()))
	}
	return i != nil && slices.Equal(i.GetSeries()[0].GetTrace().GetTimes(), want)
}

// parallelPods is for the tests that wait for a step's own pauses.
func parallelPods(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes several seconds")
	}
	t.Parallel()
}

func TestDetectRecordsAnIncidentAsItGoes(t *testing.T) {
	parallelPods(t)
	g := newStandInGateway(t, http.StatusOK)
	p := g.pod("-", "detect")
	in := p.feed()
	send(t, in, loadRows(0, 201))
	p.await("the opening", func() bool { return spans(g.only(), 140, 201) && g.only().GetOpen() })
	send(t, in, loadRows(201, 210))
	p.await("an update", func() bool { return spans(g.only(), 140, 210) && g.only().GetOpen() })
	send(t, in, loadRows(210, 230))
	p.await("what came before the input went quiet", func() bool { return spans(g.only(), 140, 230) && !g.only().GetOpen() })
	send(t, in, loadRows(230, 400))
	p.await("the time after", func() bool { return spans(g.only(), 140, 266) })
	p.stop()

	i := g.only()
	load := i.GetSeries()[0]
	got := fmt.Sprintln(i.GetSource(), i.GetStep(), i.GetTags(), i.GetMetrics(), i.GetSeriesCount(), i.GetScore(), i.GetSilencers()[1].GetArgs(), load.GetTrace().GetValues()[60])
	if want := "db-1 my-step map[host:a] [load] 1 1 [--for load=20m] 60\n"; got != want || g.stored() > 0 {
		t.Errorf("got %swant %sand %d values", got, want, g.stored())
	}
	if !i.GetStart().AsTime().Equal(rowTime(200)) || !i.GetEnd().AsTime().Equal(rowTime(225)) || !strings.HasPrefix(load.GetDescription(), "load was 60") || load.GetTrace().GetHighs()[60] > 20 {
		t.Errorf("the incident is %v", i)
	}

	// The same samples again, for a detector that knows nothing.
	g.pod(fileWith(t, loadRows(0, 400)), "detect", "--emit", "incidents").start().succeed()
	if again := g.only(); again.GetRevision() <= i.GetRevision() || !cmp.Equal(i, again, protocmp.Transform(), protocmp.IgnoreFields(i, "revision")) {
		t.Errorf("after a replay, it is %v", again)
	}
}

func TestARecordKeepsItsPastAcrossRestarts(t *testing.T) {
	parallelPods(t)
	g, dir := newStandInGateway(t, http.StatusOK), t.TempDir()
	run := func(from, to int) *process {
		p := g.pod("-", "detect", "--checkpoint-dir", dir)
		send(t, p.feed(), loadRows(from, to))
		p.await("the record", func() bool { return spans(g.only(), 140, min(to, 266)) && g.only().GetOpen() == (to < 220) })
		return p
	}
	killed := run(0, 201)
	killed.await("the checkpoint of the opening", func() bool {
		files, _ := filepath.Glob(filepath.Join(dir, "*.checkpoint"))
		return len(files) > 0
	})
	check(t, killed.Process.Kill())
	_ = killed.Wait()
	run(201, 210).stop()
	if g.only().GetOpen() {
		t.Error("a step that has stopped leaves its incident open, and its source may be gone")
	}
	run(210, 215).stop()
	run(215, 300).stop()
	for n, i := range g.revisions {
		if first := i.GetSeries()[0].GetTrace().GetTimes()[0]; first != float64(rowTime(140).UnixMilli()) || n > 0 && i.GetRevision() < g.revisions[n-1].GetRevision() {
			t.Errorf("record %d has revision %d, and begins at %v", n, i.GetRevision(), first)
		}
	}
	if len(g.only().GetSilencers()) != 4 {
		t.Errorf("the silencers are %v", g.only().GetSilencers())
	}
}

func TestAHistoryThatStallsHoldsNothingUp(t *testing.T) {
	parallelPods(t)
	g := newStandInGateway(t, stalls)
	p := g.pod("-", "detect", "--record", "--emit", "incidents")
	p.Env = append(p.Env, "GOMEMLIMIT=20MiB") // This leaves half a megabyte for samples.
	in := p.feed()
	for from := 1000; from < 41_000; from += 500 {
		send(t, in, loadRows(from, from+500))
	}
	send(t, in, strings.ReplaceAll(loadRows(0, 300), "host=a", "host=b"))
	p.awaitOutput("incident_state=closed", 1)
	p.await("the step to be degraded", func() bool { return g.heard("HistoryDroppingSamples") })
	p.stop()
	if log := p.stderr.String(); !strings.Contains(log, `Samples that were not kept in the history	{"total": 40300`) || !strings.Contains(log, `Incidents that were not kept in the history	{"total": 1`) {
		t.Errorf("the losses are not counted:\n%s", log)
	}
}

func TestAfterAnOutageComesTheLatestRevisionAndEverySample(t *testing.T) {
	parallelPods(t)
	g := newStandInGateway(t, http.StatusServiceUnavailable)
	p := g.pod("-", "detect", "--record")
	send(t, p.feed(), loadRows(0, 300))
	p.awaitOutput("host=a", 300)
	p.awaitLog("503 Service Unavailable: the stand-in says no")
	g.status.Store(http.StatusOK)
	p.await("the samples", func() bool { return g.stored() == 600 })
	p.stop()
	if len(g.revisions) != 1 || !spans(g.only(), 140, 266) || g.values[storedValue{"db-1", "a", "load", rowTime(200).UnixMicro()}] != 60 {
		t.Errorf("it got %d revisions, and %v", len(g.revisions), g.only())
	}
	if strings.Contains(p.stderr.String(), "secret-token") {
		t.Error("the token is in the log")
	}
}

func TestAHistoryThatIsOffIsSilentAndAskedAgain(t *testing.T) {
	parallelPods(t)
	for _, off := range []int64{http.StatusNotImplemented, http.StatusNotFound} {
		g := newStandInGateway(t, off)
		p := g.pod("-", "detect", "--record")
		in := p.feed()
		send(t, in, loadRows(0, 205))
		p.awaitOutput("host=a", 205)
		asked := g.asked.Load()
		p.await("another question", func() bool { return g.asked.Load() > asked+1 })
		g.status.Store(http.StatusOK)
		for n := 0; g.stored() == 0 || g.revised() == 0; n++ { // Each host has an incident, and one will come after the news.
			host := fmt.Sprint("host=b", n)
			send(t, in, strings.ReplaceAll(loadRows(100, 230), "host=a", host))
			p.awaitOutput(host+",", 130)
			time.Sleep(100 * time.Millisecond)
		}
		p.stop()
		if _, kept := g.values[storedValue{"db-1", "a", "load", rowTime(0).UnixMicro()}]; kept || strings.Contains(p.stderr.String(), "history") {
			t.Errorf("it has kept samples (%v), or spoken of the history:\n%s", kept, &p.stderr)
		}
	}
}

func TestRecordHoldsAReplayAtFullSpeed(t *testing.T) {
	parallelPods(t)
	files, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "asd"), "*.csv"))
	args := []string{"merge", "--record", "--out", os.DevNull, "--in", "-"}
	for _, file := range files {
		args = append(args, "--in", file)
	}
	g := newStandInGateway(t, http.StatusServiceUnavailable)
	p := g.pod("", args...)
	p.Env = append(p.Env, "GOMEMLIMIT=256MiB")
	check(t, p.feed().Close())
	p.succeed()
	// Any that had found no room would have been counted first.
	if log := p.stderr.String(); !strings.Contains(log, `{"total": 77760, "error": "the step's end`) {
		t.Errorf("the queue did not hold them all:\n%s", log)
	}
}

func TestTheHistorySinkWaitsAndLosesNothing(t *testing.T) {
	parallelPods(t)
	g := newStandInGateway(t, http.StatusServiceUnavailable)
	var rows strings.Builder
	for from := 0; from < 40_000; from += 500 {
		rows.WriteString(loadRows(from, from+500))
	}
	p := g.pod(fileWith(t, rows.String()), "sink", "--out", "history://")
	p.Env = append(p.Env, "GOMEMLIMIT=20MiB")
	p.start().await("the outage to show", func() bool { return g.heard("the history") && g.asked.Load() > 3 })
	g.status.Store(http.StatusOK)
	p.succeed()
	if g.stored() != 80_000 {
		t.Errorf("%d values are stored", g.stored())
	}
}

func TestTheHistorySinkKeepsItsQueueInACheckpoint(t *testing.T) {
	parallelPods(t)
	g, dir := newStandInGateway(t, http.StatusOK), t.TempDir()
	p := g.pod("-", "sink", "--out", "history://", "--checkpoint-dir", dir)
	in := p.feed()
	p.await("the first question", func() bool { return g.asked.Load() > 0 })
	g.status.Store(http.StatusNotImplemented)
	send(t, in, loadRows(0, 10))
	p.await("the step to be degraded", func() bool { return g.heard("HistoryOff") })
	check(t, p.Process.Signal(syscall.SIGTERM))
	if p.Wait() == nil || !strings.Contains(p.stderr.String(), "10 samples and 0 incidents are not in the history") {
		t.Errorf("a stop in an outage gives:\n%s", &p.stderr)
	}
	g.status.Store(http.StatusOK)
	g.pod(fileWith(t, loadRows(10, 15)), "sink", "--out", "history://", "--checkpoint-dir", dir).start().succeed()
	if g.stored() != 30 {
		t.Errorf("%d values are stored", g.stored())
	}
}

func TestTheHistorySinkSplitsWideSamplesAndPassesOverRefusedOnes(t *testing.T) {
	parallelPods(t)
	const metrics = 100_000
	var header, values strings.Builder
	for i := range metrics {
		fmt.Fprintf(&header, ",container_network_receive_bytes_total{pod=a-rather-long-name-%d}", i)
		fmt.Fprintf(&values, ",%d", i)
	}
	g := newStandInGateway(t, http.StatusOK)
	g.refuses = "bad"
	text := loadRows(0, 1) + "time,bad\n2026-03-01 00:00:00,1\n" + fmt.Sprintf("time%s\n2026-03-01 00:00:00%s\n2026-03-01 00:01:00%[2]s\n", &header, &values)
	p := g.pod(fileWith(t, text), "sink", "--out", "history://").start()
	p.succeed()
	last := g.values[storedValue{"db-1", "", "container_network_receive_bytes_total{pod=a-rather-long-name-99999}", rowTime(1).UnixMicro()}]
	if g.stored() != 2+2*metrics || last != 99999 || !strings.Contains(p.stderr.String(), `"total": 1, "error": "the history refused it: the stand-in says no"`) {
		t.Errorf("%d values are stored, the last as %v:\n%s", g.stored(), last, &p.stderr)
	}
}

func TestTheHistorySinkKeepsIncidentsButYieldsToDetect(t *testing.T) {
	parallelPods(t)
	rich, plain := newStandInGateway(t, http.StatusOK), newStandInGateway(t, http.StatusOK)
	incidents := fileWith(t, rich.pod(fileWith(t, loadRows(0, 300)), "detect", "--emit", "incidents").start().succeed())
	for _, g := range []*standInGateway{rich, plain} {
		g.pod(incidents, "sink", "--out", "history://").start().succeed()
	}
	if !spans(rich.only(), 140, 266) {
		t.Errorf("detect's record has become %v", rich.only())
	}
	lacking := []cmp.Option{protocmp.Transform(), protocmp.IgnoreFields(new(pb.Incident), "revision", "silencers"), protocmp.IgnoreFields(new(pb.IncidentSeries), "trace")}
	if diff := cmp.Diff(rich.only(), plain.only(), lacking...); diff != "" || plain.stored() != 26*7 {
		t.Errorf("%d values are stored: %s", plain.stored(), diff)
	}
}

func TestWhatCannotReachTheHistorySaysWhy(t *testing.T) {
	file, off := fileWith(t, loadRows(0, 3)), newStandInGateway(t, http.StatusNotImplemented)
	for p, want := range map[*process]string{
		command(t, "sink", "--in", file, "--out", "history://"):        "spec.agent: true",
		command(t, "aggregate", "--in", file, "--count=2", "--record"): "--record: only a pod with an agent",
		off.pod(file, "sink", "--out", "history://"):                   "history.enabled",
		off.pod("listen://:0", "sink", "--out", "history://"):          "history.enabled",
		off.pod(file, "sink", "--out", "history://db:3306"):            "nothing after it",
		off.pod(file, "sink", "--out", "history://", "--record"):       "--record has no effect",
	} {
		if p.Run() == nil || !strings.Contains(p.stderr.String(), want) {
			t.Errorf("%v does not fail with %q:\n%s", p.Args[1:], want, &p.stderr)
		}
	}
}
