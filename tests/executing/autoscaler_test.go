package executing_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/tests/rig"
)

const (
	customMetrics = "custom.metrics.k8s.io/v1beta2"
	sourcesMetric = "bitflow_step_sources"
)

// metricsAdapter stands in for Prometheus and prometheus-adapter. It answers with what the agents export just then.
func metricsAdapter(s *rig.Space) http.Handler {
	routes := http.NewServeMux()
	reply := func(w http.ResponseWriter, body any) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // The autoscaler asks again.
	}
	routes.HandleFunc("GET /apis/"+customMetrics, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, metav1.APIResourceList{GroupVersion: customMetrics, APIResources: []metav1.APIResource{
			{Name: "pods/" + sourcesMetric, Namespaced: true, Kind: "MetricValueList", Verbs: []string{"get"}},
		}})
	})
	routes.HandleFunc("GET /apis/"+customMetrics+"/namespaces/{namespace}/pods/*/"+sourcesMetric, func(w http.ResponseWriter, r *http.Request) {
		var pods corev1.PodList
		selector, err := labels.Parse(r.FormValue("labelSelector"))
		if err == nil {
			err = s.Client.List(r.Context(), &pods, client.InNamespace(r.PathValue("namespace")), client.MatchingLabelsSelector{Selector: selector})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		var items []any
		for _, pod := range pods.Items {
			if pod.Status.PodIP != "" {
				items = append(items, map[string]any{
					"describedObject": corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, "timestamp": metav1.Now(),
					"metric": map[string]string{"name": sourcesMetric}, "value": fmt.Sprint(rig.Metric(net.JoinHostPort(pod.Status.PodIP, "9696"), sourcesMetric)),
				})
			}
		}
		reply(w, map[string]any{"apiVersion": customMetrics, "kind": "MetricValueList", "items": items})
	})
	return routes
}

func anAutoscalerAddsShards(t *testing.T, s *rig.Space) {
	adapter := httptest.NewTLSServer(metricsAdapter(s))
	t.Cleanup(adapter.Close)
	manifests := fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: adapter}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta2.custom.metrics.k8s.io}
spec:
  group: custom.metrics.k8s.io
  version: v1beta2
  service: {namespace: %s, name: adapter, port: %d}
  insecureSkipTLSVerify: true
  groupPriorityMinimum: 100
  versionPriority: 100
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: detect}
spec:
  scaleTargetRef: {apiVersion: bitflow.com/v1, kind: BitflowStep, name: detect}
  minReplicas: 1
  maxReplicas: 16
  metrics:
    - type: Pods
      pods:
        metric: {name: %s}
        target: {type: AverageValue, averageValue: "2"}
`, s.Name, adapter.Listener.Addr().(*net.TCPAddr).Port, sourcesMetric)

	s.Node("a", 16)
	for number := range 6 {
		newProducer(t, s, number)
	}
	s.Step("detect", "0", "", `{type: all-to-one, agent: true, `+bundled("detect", "--out", newCollector(t).url())+`}`)
	s.WaitReady("detect", 1)
	first := s.Pods()
	_, err := s.RunKubectl(manifests, "apply", "--namespace", s.Name, "-f", "-")
	t.Cleanup(func() { // An API that does not answer would keep every namespace from being deleted.
		_, err := s.RunKubectl(manifests, "delete", "--namespace", s.Name, "-f", "-")
		rig.Must(t, err)
	})
	rig.Must(t, err)

	rig.EventuallyWithin(t, 2*rig.Patience, func() error { // The autoscaler looks every 15 s.
		status, err := s.Status("detect")
		if err = errors.Join(err, rig.Equal("shards", 3, status.Shards), rig.Equal("ready pods", 3, status.ReadyPods)); err != nil {
			described, _ := s.RunKubectl("", "get", "--namespace", s.Name, "hpa/detect", "-o", "jsonpath={.status}")
			return fmt.Errorf("%w; the autoscaler says %s", err, described)
		}
		return nil
	})
	rig.Must(t, s.Kept(first))
}
