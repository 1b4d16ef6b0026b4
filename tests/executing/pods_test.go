package executing_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
	"bitflow.com/bitflow/tools/testbin"
)

func TestWithRealProcesses(t *testing.T) {
	cluster := rig.New(t, localcluster.Config{Enable: []string{"discovery", "workflows"}})
	t.Run("text arrives byte for byte", func(t *testing.T) { textArrives(t, cluster.Space(t)) })
	t.Run("a rollout of a crashing image halts", func(t *testing.T) { rolloutHalts(t, cluster.Space(t)) })
	t.Run("the example runs", func(t *testing.T) { exampleRuns(t, cluster.Space(t)) })
	t.Run("the selection example and the gRPC client run", func(t *testing.T) { selectionExample(t, cluster.Space(t)) })
	t.Run("the discovery example runs, and can be tailed", func(t *testing.T) { discoveryExample(t, cluster.Space(t)) })
	t.Run("the node_exporter example pages once, through kills and a move", func(t *testing.T) { nodeExporterExample(t, cluster.Space(t)) })
	t.Run("the dashboard command passes on reads only", func(t *testing.T) { dashboardCommand(t, cluster) })
	t.Run("agents", func(t *testing.T) { agents(t, cluster) })
	t.Run("workflows", func(t *testing.T) { workflows(t, cluster) })
}

func logOf(s *rig.Space, pod, container string) string {
	text, _ := os.ReadFile(s.PodLog(s.Name, pod, container)) // it appears when the container starts
	return string(text)
}

func textArrives(t *testing.T, s *rig.Space) {
	s.Node("a", 16)
	source := s.NewSource("a", "stage=0")
	source.Spec.URL = `http://h.invalid/a$$b?x=$(TOKEN)&y={BITFLOW_ANALYSIS_STEP}&z='; echo "q` + "`"
	s.Create(source)
	s.Step("s", "0", "", `
template:
  spec:
    containers:
      - name: main
        image: i
        env: [{name: TOKEN, value: secret}, {name: COPY, value: "{BITFLOW_DATA_SOURCE}"}]
        command:
          - sh
          - -c
          - printf '%s\n' {BITFLOW_DATA_SOURCE} '{BITFLOW_DATA_SOURCE}' "{BITFLOW_DATA_SOURCE}" "${BITFLOW_DATA_SOURCE}" "$COPY" "$1" "$2"; exec sleep 600
          - name
          - "{BITFLOW_DATA_SOURCE}"
          - $(TOKEN)`)
	pod := s.WaitPods(1)[0]
	rig.Eventually(t, func() error {
		return rig.Equal("what the process got", strings.Repeat(source.Spec.URL+"\n", 6)+"secret\n", logOf(s, pod.Name, "main"))
	})
}

func rolloutHalts(t *testing.T, s *rig.Space) {
	s.Node("a", 100)
	s.Sources("a", 100, "stage=0")
	runs := func(seconds int) string {
		return fmt.Sprintf(`template: {spec: {containers: [{name: main, image: i, command: [sleep, "%d"]}]}}`, seconds)
	}
	step := s.NewStep("s", "0", "", runs(6000))
	step.Spec.Rollout = apiv1.Rollout{} // 25% and 10 s
	s.Create(step)
	s.WaitReady("s", 100)
	deleted := func() int {
		return len(slices.DeleteFunc(s.History.Lives(s.Name)[:100], func(life rig.Life) bool { return life.Deleted.IsZero() }))
	}

	s.Patch(step, "spec: {"+runs(3)+"}")
	s.WaitCondition("s", apiv1.ConditionProgressing, "RolloutHalted", "exited with code 0")
	s.WaitEvent("RolloutHalted", "exited")
	// Long enough for the new pods to restart and be Ready again, and for minReadySeconds to pass.
	rig.Consistently(t, 15*time.Second, func() error { return rig.Equal("good pods taken down", 25, deleted()) })

	s.Patch(step, "spec: {"+runs(6000)+"}")
	s.WaitReady("s", 100)
	rig.Must(t, rig.Equal("good pods taken down, once the edit is undone", 25, deleted()))
}

func exampleRuns(t *testing.T, s *rig.Space) {
	s.Node("a", 16)
	_, err := s.RunKubectl("", "-n", s.Name, "apply", "-f", filepath.Join(testbin.Root(), "examples", "pipeline.yaml"))
	rig.Must(t, err)
	pod := s.WaitPods(1, "print")[0]
	rig.Eventually(t, func() error {
		log := logOf(s, pod.Name, "sink")
		_, rows, found := strings.Cut(log, "anomaly_score,anomaly\n")
		if !found || !strings.Contains(rows, "host=") {
			return fmt.Errorf("no scored sample in %q", log)
		}
		return nil
	})
}
