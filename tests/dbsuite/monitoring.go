//go:build e2e && linux

package dbsuite

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	promapi "github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// Metric reads a gauge or a counter from the agent at a pod's address.
func Metric(t testing.TB, address, name string) float64 {
	t.Helper()
	response, err := http.Get(fmt.Sprintf("http://%s:%d/metrics", address, agent.MetricsPort))
	check(t, err)
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if check(t, err); families[name] == nil {
		t.Fatalf("%s has no metric %s", address, name)
	}
	first := families[name].GetMetric()[0]
	return first.GetGauge().GetValue() + first.GetCounter().GetValue()
}

// scrapeJob stands in for the Prometheus Operator, and does what a ServiceMonitor says.
const scrapeJob = `
global: {scrape_interval: 2s}
rule_files: [rules.json]
scrape_configs:
  - job_name: database
    kubernetes_sd_configs:
      - {role: endpoints, kubeconfig_file: %q, selectors: [{role: endpoints, label: %q}]}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_endpoint_port_name], regex: %q, action: keep}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_service_name], target_label: service}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
`

// Queries returns those of a dashboard, with a cluster chosen, and the series that its alerts read. Both objects have that name.
func (s *Suite) Queries(t *testing.T, name, cluster string) []string {
	t.Helper()
	var alerts struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal([]byte(s.Field(t, "prometheusrule/"+name, "{.spec}")), &alerts))
	check(t, json.Unmarshal([]byte(s.Field(t, "configmap/"+name, "{.data.*}")), &dashboard))
	series := regexp.MustCompile(`\w+\{[^}]*\}`)
	queries := []string{series.FindString(dashboard.Templating.List[1].Query)}
	for _, rule := range alerts.Groups[0].Rules {
		queries = append(queries, series.FindAllString(rule.Expr, -1)...)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.NewReplacer("$cluster", cluster, "$__rate_interval", "1m").Replace(target.Expr))
		}
	}
	return queries
}

// MustHaveData has Prometheus scrape by the ServiceMonitor of that name until each query finds something. It also runs the suite's tests of its alerts.
func (s *Suite) MustHaveData(t *testing.T, name string, queries []string) {
	t.Helper()
	dir := t.TempDir()
	selector := s.Kubectl(t, "get", "servicemonitor", name, `--output=go-template={{range $k, $v := .spec.selector.matchLabels}}{{$k}}={{$v}},{{end}}`)
	config := fmt.Sprintf(scrapeJob, s.Bed.Kubeconfig(), strings.TrimSuffix(selector, ","), s.Field(t, "servicemonitor/"+name, "{.spec.endpoints[0].port}"))
	check(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "rules.json"), []byte(s.Field(t, "prometheusrule/"+name, "{.spec}")), 0o600))
	programs, err := testbed.Prometheus(t.Context())
	check(t, err)
	if printed, err := s.Bed.Command(t.Context(), programs["promtool"], "test", "rules", "testdata/alerts_test.yaml").CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, printed)
	}
	server := s.Bed.Command(t.Context(), programs["prometheus"], "--config.file=prometheus.yaml", "--web.listen-address=127.0.0.1:19090")
	server.Dir = dir
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context has killed it

	t.Logf("%d queries", len(queries))
	prometheus, err := promapi.NewClient(promapi.Config{Address: "http://127.0.0.1:19090"})
	check(t, err)
	for _, query := range queries {
		s.Eventually(t, func() error {
			result, _, _, err := promv1.NewAPI(prometheus).Query(t.Context(), query, time.Now())
			if samples, _ := result.(model.Vector); !slices.ContainsFunc(samples, func(s *model.Sample) bool { return !math.IsNaN(float64(s.Value)) }) {
				return errors.Join(fmt.Errorf("no data: %s", query), err)
			}
			return nil
		})
	}
}
