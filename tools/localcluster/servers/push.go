package servers

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"bitflow.com/bitflow/tools/localcluster/internal/programs"
	"bitflow.com/bitflow/tools/testbin"
)

var collectorSource = filepath.Join(testbin.Root(), "tools", "otelcol")

// Collector returns the path of an OpenTelemetry Collector that receives and exports OTLP, and has nothing else.
func Collector(t testing.TB) string {
	return find(t, func(ctx context.Context, progress func(string)) (string, error) {
		return programs.FindCollector(ctx, collectorSource, "", progress)
	})
}

// CollectorWithProcessors returns the path of one that can also batch, filter and rename.
func CollectorWithProcessors(ctx context.Context, progress func(string)) (string, error) {
	return programs.FindCollector(ctx, collectorSource, "processors", progress)
}

// StartPrometheus runs a real Prometheus with that configuration. It also takes remote write.
func StartPrometheus(t testing.TB, config string) *Server {
	t.Helper()
	program, dir := Prometheus(t), t.TempDir()
	file := filepath.Join(dir, "prometheus.yaml")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newServer(t, program, "/-/ready", "--config.file="+file, "--storage.tsdb.path="+dir, "--web.enable-remote-write-receiver")
	s.Start()
	return s
}
