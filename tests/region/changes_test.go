package region_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/testbin"
)

// Not parallel: its pods may go to any node, and other tests remove theirs.
func TestTheExampleRuns(t *testing.T) {
	p := newPipeline(t)
	_, err := p.RunKubectl("", "apply", "-n", p.Name, "-f", filepath.Join(testbin.Root(), "examples", "region.yaml"))
	rig.Must(t, err)
	rig.Eventually(t, func() error { return p.Prints("logs summarize", 0, "anomaly_score_mean") })
	rig.Eventually(t, func() error { return p.Prints("get regions", 0, "detection", "2 pods checkpoint together") })
}

func TestOtherReadersSeeOnlySamples(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.start("{startStep: count, period: 1}")
	p.awaitCheckpoint()
	conn, err := net.Dial("tcp", net.JoinHostPort(p.Pods("count")[0].Status.PodIP, "9000"))
	rig.Must(t, err)
	defer conn.Close()
	rig.Must(t, conn.SetDeadline(time.Now().Add(rig.Patience)))

	reader, sample := stream.NewReader(conn), new(stream.Sample)
	rig.Must(t, reader.Read(sample))
	p.awaitCheckpoint()
	p.awaitCheckpoint()
	for next, past := sample.Values[0]+1, float64(p.tallyOf("count").Count); next <= past+1; next++ {
		rig.Must(t, reader.Read(sample))
		rig.Must(t, rig.Equal("the next number", next, sample.Values[0]))
	}
}

func TestAStepThatIsAppliedLateMissesNothing(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.startWithout("sum", "{startStep: count, period: 1}")
	rig.Eventually(t, func() error { return contains(messageOf(p.region()), "has a reader") })
	p.stage("sum")
	p.awaitCheckpoint()
	p.finish()
}

func TestAPlannedStopCheckpointsFirst(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.start("{startStep: count, trigger: step}")
	before := p.awaitState(apiv1.RegionProcessing)
	old := p.Pods("odd")[0]
	p.Patch(&apiv1.BitflowStep{ObjectMeta: p.Meta("odd")}, "spec: {template: {metadata: {labels: {version: two}}}}")
	p.WaitReplaced(old)

	after := p.await("working again", func(s apiv1.RegionStatus) bool { return s.Epoch > before.Epoch && s.State == apiv1.RegionProcessing })
	if before.LastCheckpoint != 0 || after.CompleteCheckpoints[0] == 0 {
		t.Errorf("the complete checkpoints went from %v to %v, want a first one for the stop", before.CompleteCheckpoints, after.CompleteCheckpoints)
	}
	p.Patch(p.region(), "spec: {trigger: periodic, period: 1}")
	p.finish()
}

func TestACorruptCheckpointTakesTheWholeRegionBackToThePreviousOne(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.start("{startStep: count, period: 1}")
	p.awaitCheckpoint()
	p.awaitCheckpoint()
	spring := traps[apiv1.RegionProcessing](p, "")
	complete := p.awaitState(apiv1.RegionProcessing).CompleteCheckpoints

	dir, err := os.ReadFile(p.path("even", checkpointsFile))
	rig.Must(t, err)
	var files []string
	rig.Eventually(t, func() error {
		files, _ = filepath.Glob(filepath.Join(string(dir), "*.checkpoint"))
		return rig.Equal("the number of checkpoints that are kept", 2, len(files))
	})
	rig.Must(t, os.Truncate(files[1], 25))
	p.requestReset()

	p.WaitEvent("Unhealthy", fmt.Sprintf("falling back from checkpoint %d to %d", complete[0], complete[1]))
	spring()
	p.finish()
}

func TestAStepWithStateAndNowhereToKeepItFailsTheRegionAndSaysSo(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.start("{startStep: count, period: 1, maxResetAttempts: 2}")
	p.awaitCheckpoint()
	p.Patch(&apiv1.BitflowStep{ObjectMeta: p.Meta("sum")}, "spec: {checkpoint: null}")
	p.WaitEvent("Failed", "no spec.checkpoint")
}

// The bundled steps: each recording has a replay pod, and one pod counts them all.
func TestMembersJoinAndLeaveWithoutLoss(t *testing.T) {
	t.Parallel()
	const samples = 1000
	p := newPipeline(t)
	recording, result := filepath.Join(t.TempDir(), "numbers.csv"), filepath.Join(t.TempDir(), "sums.csv")
	text := "time,n\n"
	for i := 1; i <= samples; i++ {
		text += fmt.Sprintf("%d,%d\n", 1_700_000_000+i, i)
	}
	rig.Must(t, os.WriteFile(recording, []byte(text), 0o600))
	bundled := func(args ...string) string {
		return withState + fmt.Sprintf("template: {spec: {containers: [{name: main, image: bitflow-step, args: [\"%s\"]}]}}\n", strings.Join(args, `", "`))
	}
	r := &apiv1.BitflowRegion{ObjectMeta: p.Meta("all"), Spec: apiv1.RegionSpec{StartStep: "play", Trigger: apiv1.TriggerStep}}
	p.Create(r)
	p.Step("play", "recorded", "played", bundled("replay", "--in", recording, "--speed", "200", "--out", "listen://:9000"))
	p.Step("add", "played", "", bundled("aggregate", "--count", fmt.Sprint(2*samples), "--functions", "sum", "--out", result)+"type: all-to-one")
	first := p.Source("first", "stage=recorded")
	members := func(count int) {
		t.Helper()
		p.await(fmt.Sprint("working with ", count), func(s apiv1.RegionStatus) bool { return s.State == apiv1.RegionProcessing && len(s.Members) == count })
	}
	members(2)
	adder := p.Pods("add")

	p.Source("second", "stage=recorded")
	members(3)
	rig.Eventually(t, func() error {
		sums, _ := os.ReadFile(result)
		return contains(string(sums), fmt.Sprintf(",%d\n", samples*(samples+1)))
	})
	p.Delete(first)
	members(2)

	p.Delete(r)
	rig.Eventually(t, func() error { return contains(p.logOf(&adder[0]), "Working outside any region") })
	if now := p.Pods("add")[0]; now.UID != adder[0].UID || now.Status.ContainerStatuses[0].RestartCount > 0 {
		t.Error("the last stage was restarted")
	}
}
