package region_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/testbin"
)

func TestTheSumIsExactWithAStepInPython(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("python3 is not installed")
	}
	rig.Must(t, err)
	t.Parallel()
	p := newPipeline(t)
	p.Step("odd", "numbers", "halves", "followSource: true"+withState+fmt.Sprintf(
		`template: {spec: {containers: [{name: main, image: i, command: [bitflow-step, exec, --sdk, --state, --out, "listen://:9000", --, %q, %q],
  env: [{name: %s, value: %q}, {name: PYTHONPATH, value: %q}]}]}}`,
		python, filepath.Join(testbin.Root(), "tests", "region", "testdata", "odd.py"), envControl, p.control, filepath.Join(testbin.Root(), "sdk", "python", "src")))
	p.startWithout("odd", "{startStep: count, period: 1}")
	for _, victim := range []string{"odd", "even"} { // The second rolls the program back while its pod runs on.
		p.awaitCheckpoint()
		p.awaitCheckpoint()
		p.kill(victim)
	}
	p.awaitCheckpoint()
	p.finish()
}
