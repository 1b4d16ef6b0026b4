package docs

import (
	"os"
	"strings"
	"testing"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/testbin"
)

func TestTheExamplesOfTransformPrintWhatThePageShows(t *testing.T) {
	_, section, _ := strings.Cut(read(t, "docs/bundled-steps.md"), "\n## transform\n")
	section, _, _ = strings.Cut(section, "\n## ")
	examples := examplesIn(section)
	if len(examples) == 0 {
		t.Fatal("docs/bundled-steps.md shows no use of transform")
	}
	programs, err := testbin.Dir("bitflow-step")
	rig.Must(t, err)
	terminal := startShell(t, t.TempDir(), "PATH="+programs+string(os.PathListSeparator)+os.Getenv("PATH"))
	for _, e := range examples {
		terminal.follow(e)
	}
}
