package nodeexporter_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

// The machine may be busy, so the whole page is scraped, but only a series of the test's own is judged.
func TestASeriesOfARealExporterRaisesAnAlert(t *testing.T) {
	dir := t.TempDir()
	set := func(value int) {
		next := filepath.Join(dir, "next")
		rig.Must(t, os.WriteFile(next, fmt.Appendf(nil, "queued_jobs{queue=\"mail\"} %d\n", value), 0o600), os.Rename(next, filepath.Join(dir, "queue.prom")))
	}
	set(3)
	exporter := servers.StartNodeExporter(t, "--collector.textfile.directory="+dir)
	p := setup{exporter: exporter, interval: 100 * time.Millisecond, tuning: []string{"--only", "queued_jobs"}, keep: io.Discard}.start(t)
	p.awaitScrapes(t, 100)

	set(5000)
	rig.Eventually(t, func() error { return rig.Equal("notifications", []string{"firing"}, p.Statuses(host)) })
	set(3)
	rig.Eventually(t, func() error { return rig.Equal("notifications", []string{"firing", "resolved"}, p.Statuses(host)) })
	want := map[string]string{"alertname": "BitflowAnomaly", "host": host, "source": "exporter", "metric": "queued_jobs", "queue": "mail"}
	rig.Must(t, rig.Equal("labels", want, p.Notifications()[0].Labels), rig.Equal("whether the page has the machine's series", true, p.series.Load() > 100))
}
