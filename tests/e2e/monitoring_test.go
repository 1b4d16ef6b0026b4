//go:build e2e && linux

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

const (
	// The test bed's network is its own, so the port is free.
	prometheusAddress = "127.0.0.1:19090"
	alertCases        = "testdata/monitoring/alerts_test.yaml"

	waitingStep = `{apiVersion: bitflow.com/v1, kind: BitflowStep, metadata: {name: waits}, spec: {type: singleton,
  nodeLabels: {zone: [nowhere]}, template: {spec: {containers: [{name: main, image: never-pulled}]}}}}`
	learningRegion = `{apiVersion: bitflow.com/v1, kind: BitflowRegion, metadata: {name: learns}, spec: {startStep: learns, period: 1s}}`
)

var seriesSelector = regexp.MustCompile(`\w+\{[^}]*\}`)

func TestEachAlertPassesItsCases(t *testing.T) {
	if output, err := prometheusCommand(t, "promtool", "test", "rules", alertCases).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}
	cases, err := os.ReadFile(alertCases)
	check(t, err)
	for _, rule := range renderedRules(t) {
		if !strings.Contains(string(cases), "- alertname: "+rule.Alert+"\n") {
			t.Errorf("%s has no case in which it fires", rule.Alert)
		}
	}
}

func TestPrometheusScrapesEveryReplicaAndAnswersEveryQuery(t *testing.T) {
	sharedClaim(t)
	useNode(t)
	startPrometheus(t)
	eventually(t, func() error {
		return errors.Join(
			hasEveryReplica(t, `up{job="service-monitor"} == 1`),
			hasEveryReplica(t, `up{job="bitflow"} == 1`),
			hasEveryReplica(t, `bitflow_build_info`),
			hasEveryReplica(t, `process_resident_memory_bytes`),
		)
	})

	// Only now, as a rate needs a sample from before.
	kubectl(t, "apply", "--filename", "testdata/pipeline.yaml")
	apply(t, waitingStep, learningRegion, learningStep)
	onlyPodOf(t, "sink")
	agent := fmt.Sprintf(`namespace=%q, installation=%q, component="agent", step_namespace=%[1]q, pod=%[3]q`, namespace, release, onlyPodOf(t, "learns").Name)
	for _, query := range []string{
		`up{job="pod-monitor", ` + agent + `} == 1`,
		`up{job="bitflow-agents", ` + agent + `} == 1`,
		`bitflow_step_ready{step_namespace="` + namespace + `", step="sink", reason="PodsReady"} == 1`,
		`bitflow_step_ready{step="waits", reason="NoEligibleNode"} == 0`,
		`bitflow_step_pods{step="waits", state="desired"} - ignoring (state) bitflow_step_pods{step="waits", state="ready"} == 1`,
		`bitflow_waiting_pods{step="waits", reason="NoEligibleNode"} == 1`,
	} {
		eventually(t, func() error { return hasData(query) })
	}
	kubectl(t, "patch", "bitflow-step", "sink", "--type=merge", `--patch={"spec": {"suspend": true}}`)

	queries := append(dashboardQueries(t), `sum(increase(bitflow_pods_deleted_total{cause="unassigned"}[5m])) > 0`)
	for _, rule := range renderedRules(t) {
		// A misspelt metric or label would pass promtool's cases, and never fire.
		for _, selector := range seriesSelector.FindAllString(rule.Expr, -1) {
			if !strings.Contains(selector, fmt.Sprintf("namespace=%q, installation=%q", namespace, release)) {
				t.Errorf("%s reads %s, which takes in other releases", rule.Alert, selector)
			}
			queries = append(queries, selector)
		}
	}
	t.Logf("%d queries", len(queries))
	eventually(t, func() error {
		var failures []error
		for _, query := range queries {
			failures = append(failures, hasData(query))
		}
		return errors.Join(failures...)
	})

	kubectl(t, "delete", "bitflow-step/waits", "bitflow-region/learns")
	eventually(t, func() error {
		return errors.Join(hasData(`absent({step="waits"})`), hasData(`absent({region="learns"})`))
	})
}

// rendered reads one of the chart's monitoring objects. The cluster lacks their CRDs.
func rendered(t *testing.T, template, value string, object any) {
	t.Helper()
	manifest := helm(t, "template", release, chart, "--set=monitoring."+value+".enabled=true", "--show-only=templates/monitoring/"+template)
	check(t, yaml.Unmarshal([]byte(manifest), object))
}

type alertRule struct{ Alert, Expr string }

func renderedRules(t *testing.T) (rules []alertRule) {
	var object struct {
		Spec struct{ Groups []struct{ Rules []alertRule } }
	}
	rendered(t, "rules.yaml", "rules", &object)
	for _, group := range object.Spec.Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("the chart has no alerts")
	}
	return rules
}

// dashboardQueries stands in for Grafana: it returns the queries of variables and panels, filled in.
func dashboardQueries(t *testing.T) (queries []string) {
	var configMap struct{ Data map[string]string }
	rendered(t, "dashboards.yaml", "dashboards", &configMap)
	if len(configMap.Data) == 0 {
		t.Fatal("the chart has no dashboards")
	}
	fill := strings.NewReplacer("$namespace", namespace, "$installation", release, "$step", "learns", "$__rate_interval", "5m")
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for file, content := range configMap.Data {
		var dashboard struct {
			Templating struct {
				List []struct{ Type, Name, Query string }
			}
			Panels []struct {
				Title   string
				Targets []struct{ Expr string }
			}
		}
		check(t, json.Unmarshal([]byte(content), &dashboard))
		for _, variable := range dashboard.Templating.List {
			if variable.Type == "query" {
				offersOurs := `count by ($2) ($1) and label_replace(vector(1), "$2", "$$` + variable.Name + `", "", "")`
				queries = append(queries, fill.Replace(labelValues.ReplaceAllString(variable.Query, offersOurs)))
			}
		}
		for _, panel := range dashboard.Panels {
			if len(panel.Targets) == 0 {
				t.Errorf("%s: the panel %q has no query", file, panel.Title)
			}
			for _, target := range panel.Targets {
				queries = append(queries, fill.Replace(target.Expr))
			}
		}
	}
	return queries
}

type fields = map[string]any

// monitorJob stands in for the Prometheus Operator: it makes a scrape job of the ServiceMonitor or the PodMonitor.
func monitorJob(t *testing.T, name string) fields {
	type endpoint struct {
		Port        string
		Relabelings []struct {
			Action, TargetLabel, Replacement string
			SourceLabels                     []string
		}
	}
	var monitor struct {
		Kind     string
		Metadata struct{ Namespace string }
		Spec     struct {
			NamespaceSelector              struct{ MatchNames [1]string }
			Selector                       struct{ MatchLabels map[string]string }
			Endpoints, PodMetricsEndpoints [1]endpoint
		}
	}
	rendered(t, name+".yaml", "serviceMonitor", &monitor)
	role, selected, portName, scraped := "endpoints", "service_label_", "endpoint_port_name", monitor.Spec.Endpoints[0]
	if monitor.Kind == "PodMonitor" {
		role, selected, portName, scraped = "pod", "pod_label_", "pod_container_port_name", monitor.Spec.PodMetricsEndpoints[0]
	}

	discovered := func(label string) []string {
		return []string{"__meta_kubernetes_" + regexp.MustCompile(`\W`).ReplaceAllString(label, "_")}
	}
	relabel := []fields{
		{"source_labels": discovered("namespace"), "regex": cmp.Or(monitor.Spec.NamespaceSelector.MatchNames[0], monitor.Metadata.Namespace), "action": "keep"},
		{"source_labels": discovered(portName), "regex": scraped.Port, "action": "keep"},
		{"source_labels": discovered("namespace"), "target_label": "namespace"},
		{"source_labels": discovered("pod_name"), "target_label": "pod"},
	}
	for key, value := range monitor.Spec.Selector.MatchLabels {
		relabel = append(relabel, fields{"source_labels": discovered(selected + key), "regex": value, "action": "keep"})
	}
	for _, r := range scraped.Relabelings {
		relabel = append(relabel, fields{
			"action": r.Action, "source_labels": r.SourceLabels, "target_label": r.TargetLabel, "replacement": cmp.Or(r.Replacement, "$1"),
		})
	}
	return fields{"job_name": name, "kubernetes_sd_configs": []any{fields{"role": role}}, "relabel_configs": relabel}
}

// plainJobs are those for users without the Prometheus Operator. They keep only `up`, so that nothing counts twice.
func plainJobs(t *testing.T) []fields {
	content, err := os.ReadFile("../../deploy/monitoring/scrape.yaml")
	check(t, err)
	var config map[string][]fields
	check(t, yaml.Unmarshal(content, &config))
	for _, job := range config["scrape_configs"] {
		job["metric_relabel_configs"] = []fields{{"source_labels": []string{"__name__"}, "action": "drop"}}
	}
	return config["scrape_configs"]
}

func startPrometheus(t *testing.T) {
	jobs := append(plainJobs(t), monitorJob(t, "service-monitor"), monitorJob(t, "pod-monitor"))
	for _, job := range jobs {
		job["kubernetes_sd_configs"].([]any)[0].(fields)["kubeconfig_file"] = bed.Kubeconfig()
	}
	config, err := yaml.Marshal(fields{"global": fields{"scrape_interval": "2s"}, "scrape_configs": jobs})
	check(t, err)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), config, 0o600))
	log, err := os.Create(filepath.Join(bed.Logs(), "prometheus.log"))
	check(t, err)
	defer log.Close()

	server := prometheusCommand(t, "prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address="+prometheusAddress)
	server.Dir, server.Stderr = dir, log
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context has killed it
}

func prometheusCommand(t *testing.T, program string, args ...string) *exec.Cmd {
	paths, err := testbed.Prometheus(t.Context())
	check(t, err)
	return bed.Command(t.Context(), paths[program], args...)
}

// hasEveryReplica wants one series for each of the services' pods, with the labels that the queries rely on.
func hasEveryReplica(t *testing.T, query string) error {
	samples, err := ask(query)
	if err != nil {
		return err
	}
	var got, want []string
	for _, sample := range samples {
		labels := sample.Metric
		got = append(got, fmt.Sprintf("%s/%s/%s/%s", labels["namespace"], labels["installation"], labels["component"], labels["pod"]))
	}
	for _, service := range services {
		for _, pod := range servicePods(t, service) {
			want = append(want, fmt.Sprintf("%s/%s/%s/%s", namespace, release, service, pod.Name))
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if len(want) < len(services) || !slices.Equal(got, want) {
		return fmt.Errorf("%s has %v, want %v", query, got, want)
	}
	return nil
}

// hasData does not count NaN, which is the quantile of a histogram that has seen nothing.
func hasData(query string) error {
	samples, err := ask(query)
	if err == nil && !slices.ContainsFunc(samples, func(s *model.Sample) bool { return !math.IsNaN(float64(s.Value)) }) {
		return fmt.Errorf("no data: %s", query)
	}
	return err
}

func ask(query string) (model.Vector, error) {
	response, err := http.PostForm("http://"+prometheusAddress+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var reply struct {
		Error string
		Data  struct{ Result model.Vector }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return nil, fmt.Errorf("%s: %s: %w", query, response.Status, err)
	}
	if reply.Error != "" {
		return nil, fmt.Errorf("%s: %s", query, reply.Error)
	}
	return reply.Data.Result, nil
}
