//go:build e2e && linux

package cassandra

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

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// metric reads a gauge from one pod.
func metric(t testing.TB, address, name string) float64 {
	t.Helper()
	response, err := http.Get("http://" + address + ":9103/metrics")
	check(t, err)
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if check(t, err); families[name] == nil {
		t.Fatalf("%s has no metric %s", address, name)
	}
	return families[name].GetMetric()[0].GetGauge().GetValue()
}

// scrapeJob stands in for the Prometheus Operator, and does what a ServiceMonitor says.
const scrapeJob = `
global: {scrape_interval: 2s}
rule_files: [rules.json]
scrape_configs:
  - job_name: cassandra
    kubernetes_sd_configs:
      - {role: endpoints, kubeconfig_file: %q, selectors: [{role: endpoints, label: %q}]}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_endpoint_port_name], regex: %q, action: keep}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_service_name], target_label: service}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
`

func (l life) monitoring(t *testing.T) {
	name, dir := l.prefix+"-cassandra", t.TempDir()
	selector := kubectl(t, "get", "servicemonitor", name, `--output=go-template={{range $k, $v := .spec.selector.matchLabels}}{{$k}}={{$v}},{{end}}`)
	config := fmt.Sprintf(scrapeJob, bed.Kubeconfig(), strings.TrimSuffix(selector, ","), field(t, "servicemonitor/"+name, "{.spec.endpoints[0].port}"))
	rules := field(t, "prometheusrule/"+name, "{.spec}")
	check(t, errors.Join(os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600), os.WriteFile(filepath.Join(dir, "rules.json"), []byte(rules), 0o600)))
	programs, err := testbed.Prometheus(t.Context())
	check(t, err)
	if printed, err := bed.Command(t.Context(), programs["promtool"], "test", "rules", "testdata/alerts_test.yaml").CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, printed)
	}
	server := bed.Command(t.Context(), programs["prometheus"], "--config.file=prometheus.yaml", "--web.listen-address=127.0.0.1:19090")
	server.Dir = dir
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context has killed it

	var alerts struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct{ Targets []struct{ Expr string } }
	}
	check(t, errors.Join(json.Unmarshal([]byte(rules), &alerts), json.Unmarshal([]byte(field(t, "configmap/"+name, "{.data.*}")), &dashboard)))
	series := regexp.MustCompile(`\w+\{[^}]*\}`)
	queries := []string{`count(cassandra_up == 1) == 3`, series.FindString(dashboard.Templating.List[1].Query)}
	for _, rule := range alerts.Groups[0].Rules {
		queries = append(queries, series.FindAllString(rule.Expr, -1)...)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.NewReplacer("$cluster", "main $(POD_IP) 'Cluster'", "$__rate_interval", "1m").Replace(target.Expr))
		}
	}
	t.Logf("%d queries", len(queries))
	prometheus, err := promapi.NewClient(promapi.Config{Address: "http://127.0.0.1:19090"})
	check(t, err)
	for _, query := range queries {
		eventually(t, func() error {
			result, _, _, err := promv1.NewAPI(prometheus).Query(t.Context(), query, time.Now())
			if samples, _ := result.(model.Vector); !slices.ContainsFunc(samples, func(s *model.Sample) bool { return !math.IsNaN(float64(s.Value)) }) {
				return errors.Join(fmt.Errorf("no data: %s", query), err)
			}
			return nil
		})
	}
}
