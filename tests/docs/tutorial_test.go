package docs

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster/servers"
	"bitflow.com/bitflow/tools/testbin"
)

func TestTheTutorial(t *testing.T) {
	path, clone := t.TempDir(), t.TempDir()
	for name, program := range map[string]string{
		"node_exporter": servers.NodeExporterProgram(t),
		"alertmanager":  servers.AlertmanagerProgram(t),
		"kubectl":       servers.Kubectl(t),
	} {
		rig.Must(t, os.Symlink(program, filepath.Join(path, name)))
	}
	onFreePorts := strings.NewReplacer("127.0.0.1:19100", freeAddress(t), "127.0.0.1:19093", freeAddress(t))
	examples := examplesIn(onFreePorts.Replace(read(t, "docs/tutorial.md")))

	// This checkout stands in for the clone, and testbin for its build.
	if !strings.HasSuffix(examples[0].commands, "cd bitflow\nmake build\n") {
		t.Fatalf("the tutorial starts with more than a clone and a build:\n%s", examples[0].commands)
	}
	bin, err := testbin.Dir()
	rig.Must(t, err, os.Symlink(bin, filepath.Join(clone, "bin")))

	terminal := startShell(t, clone, "PATH="+path+":"+os.Getenv("PATH"), "TMPDIR="+t.TempDir(), "no_proxy=127.0.0.1")
	var shown string
	for _, e := range examples[1:] {
		terminal.follow(e)
		shown += e.output
	}
	if !strings.Contains(shown, "queue_depth was 500") {
		t.Errorf("the alert is not among the outputs that were checked:\n%s", shown)
	}
	rig.Must(t, rig.Equal("jobs that are left running", "", strings.TrimSpace(terminal.run("jobs -r"))))
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
