// Package monitoring makes a cluster's objects for Prometheus and Grafana, where their kinds exist.
package monitoring

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/api/database"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
)

var prometheusOperator = schema.GroupVersion{Group: "monitoring.coreos.com", Version: "v1"}

// Use lets a service's client know the Prometheus Operator's kinds.
func Use(s *service.Service) {
	s.Use(prometheusOperator, func(*runtime.Scheme) error { return nil }, service.Kinds{"ServiceMonitor": "servicemonitors", "PrometheusRule": "prometheusrules"}, nil)
}

// Optional is an object that is to exist only if it is wanted, and the cluster knows its kind.
type Optional struct {
	*unstructured.Unstructured
	Wanted bool
}

func optional(kind schema.GroupVersionKind, meta metav1.ObjectMeta, part database.MonitoringPart, content map[string]any) Optional {
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(meta.Namespace)
	object.SetName(meta.Name)
	object.SetLabels(labels.Merge(meta.Labels, part.CommonLabels))
	return Optional{object, part.Enabled != nil && *part.Enabled}
}

// ServiceMonitor has Prometheus scrape a port of the Services with these labels.
func ServiceMonitor(meta metav1.ObjectMeta, part database.MonitoringPart, selector map[string]string, port string) Optional {
	matching, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&metav1.LabelSelector{MatchLabels: selector})
	utilruntime.Must(err) // it has only strings
	return optional(prometheusOperator.WithKind("ServiceMonitor"), meta, part, map[string]any{
		"spec": map[string]any{"selector": matching, "endpoints": []any{map[string]any{"port": port}}},
	})
}

// Cluster is one that is monitored.
type Cluster struct {
	Meta metav1.ObjectMeta
	// Name is fit for an object's, and differs from that of every other cluster in the namespace.
	Name string
	// Services are the labels of those with the port "metrics".
	Services map[string]string
	// Its series have Value in Label.
	Label, Value string
	// Alerts match every cluster with Label!="". Dashboard has OWN_UID, OWN_TITLE, OWN_NAMESPACE and OWN_CLUSTER.
	Alerts, Dashboard string
}

// Objects returns its ServiceMonitor, alerts and dashboard.
func (c Cluster) Objects(wanted database.Monitoring) []Optional {
	// Narrowed to this cluster, or each would raise the alerts of all. Its name goes in last, so that it stays text.
	var rules struct{ Groups []map[string]any }
	utilruntime.Must(yaml.Unmarshal([]byte(c.Alerts), &rules)) // a test reads it
	var groups []any
	for _, group := range rules.Groups {
		for _, rule := range group["rules"].([]any) {
			fields := rule.(map[string]any)
			fields["expr"] = strings.ReplaceAll(fields["expr"].(string), c.Label+`!=""`, fmt.Sprintf("namespace=%q, %s=%q", c.Meta.Namespace, c.Label, c.Value))
		}
		groups = append(groups, group)
	}
	// Grafana wants each dashboard's uid, title and file once.
	file := c.Meta.Namespace + "." + c.Meta.Name + ".json"
	board := strings.NewReplacer("OWN_UID", naming.Hash(file), "OWN_TITLE", c.Meta.Namespace+"/"+c.Name, "OWN_NAMESPACE", c.Meta.Namespace, "OWN_CLUSTER", c.Name).Replace(c.Dashboard)
	marked := c.Meta
	marked.Labels = labels.Merge(c.Meta.Labels, labels.Set{"grafana_dashboard": "1"})

	return []Optional{
		ServiceMonitor(c.Meta, wanted.Prometheus, c.Services, "metrics"),
		optional(prometheusOperator.WithKind("PrometheusRule"), c.Meta, wanted.Prometheus, map[string]any{"spec": map[string]any{"groups": groups}}),
		optional(corev1.SchemeGroupVersion.WithKind("ConfigMap"), marked, wanted.Grafana, map[string]any{"data": map[string]any{file: board}}),
	}
}

// Keep writes the objects that are wanted, and deletes the others. It warns of each whose kind is missing.
func Keep(ctx context.Context, s *service.Service, owner client.Object, objects ...Optional) (warnings []string, failure error) {
	for _, object := range objects {
		stored := &unstructured.UnstructuredList{}
		stored.SetGroupVersionKind(object.GroupVersionKind())
		err := s.Client.List(ctx, stored, client.InNamespace(object.GetNamespace()), client.MatchingFields{"metadata.name": object.GetName()})
		switch {
		case apierrors.IsNotFound(err) && object.Wanted:
			warnings = append(warnings, fmt.Sprintf("no %s is made, as the Prometheus Operator's CRD for it is not installed", object.GetKind()))
		case err != nil:
		case object.Wanted:
			err = controller.Unwatched(s).Ensure(ctx, owner, object.Unstructured)
		case len(stored.Items) > 0 && metav1.IsControlledBy(&stored.Items[0], owner):
			err = control.Remove(ctx, s.Client, &stored.Items[0])
		}
		failure = cmp.Or(failure, client.IgnoreNotFound(err))
	}
	return warnings, failure
}
