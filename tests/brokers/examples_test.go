package brokers_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/testbin"
)

// runExample runs the steps of a manifest with their own arguments, each with the source before it, as the operator would
// give it. It expects a score where the last step writes. feed is called once all are reading.
func runExample(t *testing.T, name, brokerInExample, broker string, feed func()) {
	manifest, err := os.ReadFile(filepath.Join(testbin.Root(), "examples", name))
	check(t, err)
	var steps []*step
	var source, last string
	onLoopback := strings.NewReplacer(brokerInExample, broker).Replace
	for document := range strings.SplitSeq(string(manifest), "\n---\n") {
		if strings.Contains(document, "kind: BitflowSource") {
			var declared apiv1.BitflowSource
			check(t, yaml.UnmarshalStrict([]byte(document), &declared))
			if problems := spec.ReadSource(&declared).Problems.String(); problems != "" {
				t.Fatal(problems)
			}
			source = declared.Spec.URL
			continue
		}
		var declared apiv1.BitflowStep
		check(t, yaml.UnmarshalStrict([]byte(document), &declared))
		args := declared.Spec.Template.Spec.Containers[0].Args
		for i := range args {
			args[i] = onLoopback(args[i])
		}
		s := newStep(t, args...)
		s.env = append(s.env, "BITFLOW_ANALYSIS_STEP="+declared.Name, "BITFLOW_DATA_SOURCE="+onLoopback(source), "BITFLOW_CHECKPOINT_DIR="+t.TempDir())
		steps, last = append(steps, s), args[slices.Index(args, "--out")+1]
		for _, output := range declared.Spec.Outputs {
			source, err = lineage.OutputURL(output.URL, "127.0.0.2")
			check(t, err)
		}
	}

	reader := start(t, "sink", "--in", last).logs("Subscribed")
	for _, s := range steps {
		s.start()
	}
	steps[len(steps)-1].logs("Subscribed")
	feed()
	if scored := reader.printsSample(); scored.Header.Index("anomaly_score") < 1 {
		t.Errorf("got the metrics %v, want the source's and a score", scored.Header.Metrics())
	}
}
