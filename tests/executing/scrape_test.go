package executing_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bitflow.com/bitflow/tests/rig"
)

func scrapeKnowsItsSources(t *testing.T, s *rig.Space) {
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, strings.TrimPrefix(r.URL.Path, "/")+" 1\n")
	}))
	t.Cleanup(exporter.Close)
	s.Node("a", 16)
	source := s.NewSource("db", "stage=0", "host=db-1")
	source.Spec.URL = exporter.URL + "/before"
	s.Create(source)

	dir := t.TempDir()
	steps := map[string]string{"each": "type: one-to-one", "follows": "followSource: true", "all": "type: all-to-one, agent: true"}
	for name, spec := range steps {
		s.Step(name, "0", "", "{"+spec+", "+bundled("scrape", "--interval", "100ms", "--source-tags", "host", "--out", filepath.Join(dir, name))+"}")
	}
	await := func(step, metric, tags string) {
		t.Helper()
		rig.Eventually(t, func() error {
			written, _ := os.ReadFile(filepath.Join(dir, step))
			if _, rows, _ := strings.Cut(string(written), "tags,"+metric+"\n"); !strings.Contains(rows, ","+tags+",") {
				return fmt.Errorf("step %s has no %s with %s:\n%.1000s", step, metric, tags, written)
			}
			return nil
		})
	}
	for name := range steps {
		await(name, "before", "host=db-1 source=db")
	}
	s.Patch(source, `spec: {url: "`+exporter.URL+`/after"}`)
	for name := range steps {
		await(name, "after", "host=db-1 source=db")
	}
	s.Patch(source, `metadata: {labels: {host: db-2}}`)
	await("all", "after", "host=db-2 source=db")
}
