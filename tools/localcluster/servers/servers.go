// Package servers finds and runs the third-party servers that the bundled steps are tested against.
package servers

import (
	"context"
	"os"
	"testing"

	"bitflow.com/bitflow/tools/localcluster/internal/programs"
)

// MySQL returns the path of mysqld.
func MySQL(t testing.TB) string { return find(t, programs.FindMySQL) }

// Prometheus returns the path of prometheus.
func Prometheus(t testing.TB) string { return find(t, programs.FindPrometheusServer) }

// NodeExporterProgram returns the path of node_exporter.
func NodeExporterProgram(t testing.TB) string { return find(t, programs.FindNodeExporter) }

// AlertmanagerProgram returns the path of alertmanager.
func AlertmanagerProgram(t testing.TB) string { return find(t, programs.FindAlertmanager) }

// Kubectl returns the path of the local cluster's kubectl.
func Kubectl(t testing.TB) string {
	return find(t, func(ctx context.Context, progress func(string)) (string, error) {
		paths, err := programs.Find(ctx, progress)
		return paths[programs.Kubectl], err
	})
}

// StartNodeExporter runs a real node_exporter.
func StartNodeExporter(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := newServer(t, find(t, programs.FindNodeExporter), "/metrics", flags...)
	s.Start()
	return s
}

// find installs a program into the user's cache if need be. Where it cannot, it skips the test, but fails it in CI.
func find(t testing.TB, lookUp func(context.Context, func(string)) (string, error)) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a third-party server")
	}
	path, err := lookUp(t.Context(), func(message string) { t.Log(message) })
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return path
}
