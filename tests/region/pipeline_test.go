package region_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
)

var (
	cluster *rig.Rig
	stages  = []string{"count", "odd", "even", "sum"}
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(envControl); dir != "" {
		flag.CommandLine = flag.NewFlagSet("step", flag.ExitOnError)
		runStep(control(dir))
		return
	}
	rig.Main(m, localcluster.Config{}, nil, &cluster)
}

// pipeline is a region over the four test steps, in a space of its own.
type pipeline struct {
	*rig.Space
	control
	t *testing.T
}

func newPipeline(t *testing.T) *pipeline {
	p := &pipeline{Space: cluster.Space(t), control: control(filepath.Join(t.TempDir(), "control")), t: t}
	rig.Must(t, os.Mkdir(string(p.control), 0o700))
	// The steps outlive the test by a moment, and a file that they write would fail the folder's removal.
	t.Cleanup(func() { rig.Must(t, os.Rename(string(p.control), string(p.control)+".over")) })
	p.Node("a", 64)
	p.Node("b", 64)
	p.hold("count", holdPace)
	return p
}

// in returns the pipeline for use in a subtest.
func (p *pipeline) in(t *testing.T) *pipeline { return &pipeline{p.For(t), p.control, t} }

const withState = `
agent: true
checkpoint: {claimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}}
`

func (p *pipeline) start(regionSpec string) { p.startWithout("", regionSpec) }

func (p *pipeline) startWithout(late, regionSpec string) {
	r := &apiv1.BitflowRegion{ObjectMeta: p.Meta("all")}
	rig.Must(p.t, yaml.UnmarshalStrict([]byte(regionSpec), &r.Spec))
	p.Create(r)
	for _, name := range slices.Backward(stages) { // so that the start finds all the others
		if name != late {
			p.stage(name)
		}
	}
}

func (p *pipeline) stage(name string) {
	self, err := os.Executable()
	rig.Must(p.t, err)
	s := map[string]struct{ from, to, out, spec string }{
		"count": {"", "numbers", "listen://:9000", "type: singleton"},
		"odd":   {"numbers", "halves", "listen://:9000", "followSource: true"},
		"even":  {"numbers", "halves", "listen://:9000", "followSource: false"},
		"sum":   {"halves", "", os.DevNull, "type: all-to-one"},
	}[name]
	p.Step(name, s.from, s.to, s.spec+withState+fmt.Sprintf(
		"template: {spec: {containers: [{name: main, image: i, command: [%q, --out, %q], env: [{name: %s, value: %q}]}]}}", self, s.out, envControl, p.control))
}

func (p *pipeline) hold(step, name string) {
	_ = os.Remove(p.path(step, name+reached)) // A step that was killed there has left it.
	rig.Must(p.t, p.write(step, name, nil))
}

func (p *pipeline) release(step, name string) { rig.Must(p.t, os.Remove(p.path(step, name))) }

func (p *pipeline) region() *apiv1.BitflowRegion {
	r := &apiv1.BitflowRegion{}
	rig.Must(p.t, p.Client.Get(p.t.Context(), p.Key("all"), r))
	return r
}

func messageOf(r *apiv1.BitflowRegion) string {
	if ready := meta.FindStatusCondition(r.Status.Conditions, apiv1.ConditionReady); ready != nil {
		return ready.Message
	}
	return ""
}

// await waits until the region's status is as described, and returns it.
func (p *pipeline) await(what string, holds func(apiv1.RegionStatus) bool) (status apiv1.RegionStatus) {
	p.t.Helper()
	rig.Eventually(p.t, func() error {
		r := p.region()
		if status = r.Status; !holds(status) {
			return fmt.Errorf("the region is not %s, but %s in epoch %d: %s", what, status.State, status.Epoch, messageOf(r))
		}
		return nil
	})
	return status
}

func (p *pipeline) awaitState(state apiv1.RegionState) apiv1.RegionStatus {
	p.t.Helper()
	return p.await(string(state), func(s apiv1.RegionStatus) bool { return s.State == state })
}

// awaitCheckpoint waits for a checkpoint that has yet to begin.
func (p *pipeline) awaitCheckpoint() apiv1.RegionStatus {
	p.t.Helper()
	last := p.region().Status.LastCheckpoint
	return p.await("past a new checkpoint", func(s apiv1.RegionStatus) bool {
		return len(s.CompleteCheckpoints) > 0 && s.CompleteCheckpoints[0] > last
	})
}

func (p *pipeline) requestReset() {
	r := p.region()
	p.Patch(r, fmt.Sprintf("metadata: {annotations: {%s: %q}}", apiv1.AnnotationReset, r.ResourceVersion))
	p.await("reset", func(s apiv1.RegionStatus) bool { return s.HandledReset == r.Annotations[apiv1.AnnotationReset] })
}

func (p *pipeline) pid(step string) (pid int) {
	p.t.Helper()
	rig.Eventually(p.t, func() error {
		text, err := os.ReadFile(p.path(step, pidFile))
		pid, _ = strconv.Atoi(string(text))
		return err
	})
	return pid
}

// kill ends a step's process without warning, and waits until its pod has started another.
func (p *pipeline) kill(step string) {
	p.t.Helper()
	pid := p.pid(step)
	p.release(step, pidFile)
	rig.Must(p.t, syscall.Kill(pid, syscall.SIGKILL))
	p.pid(step)
}

func (p *pipeline) tallyOf(step string) (got tally) {
	text, _ := os.ReadFile(p.path(step, resultFile))
	_ = json.Unmarshal(text, &got) // It is empty before the first checkpoint.
	return got
}

// finish lets the source run to its end, and checks what has arrived.
func (p *pipeline) finish() {
	p.t.Helper()
	if sent := p.tallyOf("count").Count; sent == n {
		p.t.Fatal("the source ended before the faults did, so they met no samples")
	}
	p.release("count", holdPace)
	var got tally
	rig.Eventually(p.t, func() error {
		got = p.tallyOf("sum")
		return rig.Equal("the last numbers", [2]int64{n, n - 1}, got.Last)
	})
	if want := (tally{n, n * (n + 1) / 2, got.Last}); got != want {
		p.t.Errorf("got %v, want %v", got, want)
	}
}

func (p *pipeline) logOf(pod client.Object) string {
	text, _ := os.ReadFile(p.PodLog(p.Name, pod.GetName(), "main"))
	return string(text)
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%q is not in:\n%s", part, text)
	}
	return nil
}
