//go:build e2e && linux

package dbsuite

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// strategy is how a ClusterServiceVersion is installed.
type strategy struct {
	Deployments []struct {
		Name  string
		Label map[string]string
		Spec  appsv1.DeploymentSpec
	}
	Permissions, ClusterPermissions []permission
}

type permission struct {
	ServiceAccountName string
	Rules              []rbacv1.PolicyRule
}

// UnderBundle runs a function while the OLM bundle is installed for its own namespace. It stands in for OLM, and
// leaves the CRDs as they are.
func (s *Suite) UnderBundle(t *testing.T, meanwhile func()) {
	t.Helper()
	files, err := filepath.Glob(root + "deploy/olm-" + s.Database + "/manifests/*.yaml")
	check(t, err)
	var manifests []string
	deployments := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(t, err)
		var object struct {
			Kind string
			Spec struct{ Install struct{ Spec strategy } }
		}
		check(t, yaml.Unmarshal(text, &object))
		switch object.Kind {
		case "CustomResourceDefinition":
		case "ClusterServiceVersion":
			deployments += len(object.Spec.Install.Spec.Deployments)
			manifests = append(manifests, object.Spec.Install.Spec.manifests(t)...)
		default:
			manifests = append(manifests, string(text))
		}
	}
	if deployments != len(s.Managers) {
		t.Fatalf("the bundle has %d Deployments, want those of %v", deployments, s.Managers)
	}
	// With a marker first, kubectl does not take the whole for JSON.
	s.under(t, "---\n"+strings.Join(manifests, "\n---\n"), meanwhile)
}

func (s strategy) manifests(t *testing.T) (all []string) {
	asJSON := func(value any) []byte {
		text, err := json.Marshal(value)
		check(t, err)
		return text
	}
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	for kind, permissions := range map[string][]permission{"Role": s.Permissions, "ClusterRole": s.ClusterPermissions} {
		for _, p := range permissions {
			add(`{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: %s}, rules: %s}`, kind, p.ServiceAccountName, asJSON(p.Rules))
			add(`{apiVersion: rbac.authorization.k8s.io/v1, kind: %sBinding, metadata: {name: %s}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %[1]s, name: %[2]s},
  subjects: [{kind: ServiceAccount, namespace: %[3]s, name: %[2]s}]}`, kind, p.ServiceAccountName, Namespace)
		}
	}
	for _, d := range s.Deployments {
		metav1.SetMetaDataAnnotation(&d.Spec.Template.ObjectMeta, "olm.targetNamespaces", Namespace)
		add(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}`, d.Spec.Template.Spec.ServiceAccountName)
		add(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, labels: %s}, spec: %s}`, d.Name, asJSON(d.Label), asJSON(d.Spec))
	}
	return all
}
