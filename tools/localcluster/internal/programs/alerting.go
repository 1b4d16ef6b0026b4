package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// conda-forge has neither, and Debian's Alertmanager runs only where its package is installed.
var (
	alertmanager = bundle{
		title: "Alertmanager", folder: "alertmanager-0.28.1", names: []string{"alertmanager"},
		goPackage: "github.com/prometheus/alertmanager/cmd/alertmanager@v0.28.1",
	}
	nodeExporter = bundle{
		title: "node_exporter", folder: "node-exporter", names: []string{"prometheus-node-exporter"},
		debianPackages: []string{"prometheus-node-exporter"},
	}
)

// FindAlertmanager finds Alertmanager, under Debian's name or its own.
func FindAlertmanager(ctx context.Context, progress func(message string)) (string, error) {
	if path, err := exec.LookPath("prometheus-alertmanager"); err == nil {
		return path, nil
	}
	return findSingle(ctx, alertmanager, progress)
}

// FindNodeExporter finds node_exporter, under its own name or Debian's.
func FindNodeExporter(ctx context.Context, progress func(message string)) (string, error) {
	if path, err := exec.LookPath("node_exporter"); err == nil {
		return path, nil
	}
	return findSingle(ctx, nodeExporter, progress)
}

func (f finder) buildWithGo(ctx context.Context, scratch, bin string) error {
	build := exec.CommandContext(ctx, "go", "install", f.goPackage)
	build.Dir, build.Env = scratch, append(os.Environ(), "GOBIN="+bin, "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go install %s: %w: %s", f.goPackage, err, output)
	}
	return nil
}
