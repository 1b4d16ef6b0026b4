package executing_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster/servers"
	"bitflow.com/bitflow/tools/testbin"
)

const standInSeries = "node_memory_MemAvailable_bytes"

// standInExporter serves one series in place of a node_exporter, whose machine would have to be idle.
type standInExporter struct {
	scrapes atomic.Int64
	loaded  atomic.Bool
}

func (e *standInExporter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	n := e.scrapes.Add(1)
	available := 8e9 + float64(n*n%7)*1e5
	if e.loaded.Load() {
		available = 1e9
	}
	fmt.Fprintf(w, "# TYPE %s gauge\n%[1]s %v\n", standInSeries, available)
}

func (e *standInExporter) serve(t *testing.T) (url string) {
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	return server.URL + "/metrics"
}

func (e *standInExporter) awaitScrapes(t *testing.T, count int64) {
	t.Helper()
	goal := e.scrapes.Load() + count
	rig.Eventually(t, func() error { return rig.Equal("scrapes to go", 0, max(0, goal-e.scrapes.Load())) })
}

// killStep kills the process in a step's only pod, and waits until the kubelet has started another.
func killStep(t *testing.T, s *rig.Space, step string) {
	t.Helper()
	pod := s.WaitPods(1, step)[0]
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		env, _ := os.ReadFile(file)
		if bytes.Contains(env, []byte("BITFLOW_POD_NAME="+pod.Name+"\x00")) && bytes.Contains(env, []byte("BITFLOW_AGENT_URL="+s.GatewayURL()+"\x00")) {
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			rig.Must(t, err, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	rig.Eventually(t, func() error {
		status := s.Pods(step)[0].Status.ContainerStatuses[0]
		return errors.Join(rig.Equal("restarts of "+step, 1, status.RestartCount), rig.Equal("its readiness", true, status.Ready))
	})
}

func nodeExporterExample(t *testing.T, s *rig.Space) {
	const host = "db-1"
	s.Node("a", 16)
	alertmanager, exporter := servers.NewAlertmanager(t, servers.OftenSaved), new(standInExporter)
	alertmanager.Start()
	example := filepath.Join(testbin.Root(), "examples", "node-exporter.yaml")
	manifest, err := os.ReadFile(example)
	rig.Must(t, err, rig.Equal("whether the example has at most 40 lines", true, bytes.Count(manifest, []byte("\n")) <= 40))
	edits := strings.NewReplacer("15s", "100ms", "alertmanager-operated.monitoring:9093", alertmanager.Address)
	_, err = s.RunKubectl(edits.Replace(string(manifest)), "apply", "-n", s.Name, "-f", "-")
	rig.Must(t, err)
	source := s.NewSource("exporter", "type=node-exporter", "host="+host)
	source.Spec.URL = exporter.serve(t)
	s.Create(source)
	rig.Eventually(t, func() error { return s.Prints("plan --live -f "+example, 0) })
	connected := func() {
		for _, step := range []string{"node-scrape", "node-detect", "node-alert"} {
			waitConnectivity(t, s, step, "Full", "")
		}
	}
	notified := func(want ...string) {
		t.Helper()
		rig.Eventually(t, func() error { return rig.Equal("notifications", want, alertmanager.Statuses(host)) })
	}
	connected()
	pods := s.WaitPods(3)
	exporter.awaitScrapes(t, 100)

	// A detect that took the exporter for a new one would learn the load as normal.
	moved := new(standInExporter)
	moved.loaded.Store(true)
	s.Patch(source, `spec: {url: "`+moved.serve(t)+`"}`)
	notified("firing")
	rig.Eventually(t, func() error {
		return rig.Equal("whether Alertmanager has saved that", true, alertmanager.HasSaved(host))
	})

	killStep(t, s, "node-detect")
	killStep(t, s, "node-alert")
	alertmanager.Kill()
	alertmanager.Start()
	rig.Eventually(t, func() error { return rig.Equal("whether the alert is back", true, alertmanager.Holds(host)) })
	connected()
	notified("firing")
	moved.loaded.Store(false)
	notified("firing", "resolved")

	fired, resolved := alertmanager.Notifications()[0], alertmanager.Notifications()[1]
	link := s.GatewayURL() + "/dashboard/#incident=" + fired.Annotations["incident"] + "&namespace=" + s.Name + "&source=output." + s.Pods("node-detect")[0].Name + ".incidents"
	rig.Must(t, s.Kept(pods),
		rig.Equal("labels", map[string]string{"alertname": "BitflowAnomaly", "host": host, "source": "exporter", "metric": standInSeries}, fired.Labels),
		rig.Equal("the incident's id", fired.Annotations["incident"], resolved.Annotations["incident"]),
		rig.Equal("link", link, fired.GeneratorURL))
}
