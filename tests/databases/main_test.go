// Package databases tests the databases' resources and managers against a real API server. No pod runs here: that is for tests/cassandra and tests/ndb.
package databases

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
)

const patience = 90 * time.Second

var shared *rig.Rig

func TestMain(m *testing.M) {
	rig.Main(m, localcluster.Config{Simulate: true, Enable: []string{"cassandra", "ndb"}}, nil, &shared)
}

// space is a test's own namespace.
type space struct {
	*testing.T
	namespace string
}

func newSpace(t *testing.T) space {
	t.Parallel()
	s := space{t, "test-" + naming.Hash(t.Name())}
	s.check(shared.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	return s
}

func (s space) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

const ndbVersion = "mysql.oracle.com/v1alpha1"

var apiVersions = map[string]string{
	"CassandraDatacenter": "cassandra.datastax.com/v1beta1", "StatefulSet": "apps/v1", "Deployment": "apps/v1", "Pod": "v1", "Secret": "v1", "Service": "v1", "ConfigMap": "v1",
	"Ndb": ndbVersion, "NdbBackup": ndbVersion, "NdbRestore": ndbVersion, "PodDisruptionBudget": "policy/v1",
}

// object reads KIND/NAME.
func (s space) object(reference string) *unstructured.Unstructured {
	kind, name, _ := strings.Cut(reference, "/")
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("k8ssandra.io/v1alpha1")
	if version, other := apiVersions[kind]; other {
		object.SetAPIVersion(version)
	}
	object.SetKind(kind)
	object.SetName(name)
	object.SetNamespace(s.namespace)
	return object
}

// tryCreate lets unknown fields pass, as Helm and most controllers do.
func (s space) tryCreate(reference, content string, options ...client.CreateOption) error {
	s.Helper()
	object := s.object(reference)
	s.check(yaml.Unmarshal([]byte(content), &object.Object))
	return shared.Client.Create(s.Context(), object, options...)
}

func (s space) create(reference, content string) {
	s.Helper()
	s.check(s.tryCreate(reference, content))
}

func (s space) mergePatch(content string) client.Patch {
	patch, err := yaml.YAMLToJSON([]byte(content))
	s.check(err)
	return client.RawPatch(types.MergePatchType, patch)
}

func (s space) patch(reference, content string) {
	s.Helper()
	s.check(shared.Client.Patch(s.Context(), s.object(reference), s.mergePatch(content)))
}

// await waits until what a JSONPath finds matches a pattern, and returns that. An object that is missing gives its error.
func (s space) await(reference, path, pattern string) (found string) {
	s.Helper()
	template := jsonpath.New("").AllowMissingKeys(true)
	s.check(template.Parse(path))
	if wait.PollUntilContextTimeout(s.Context(), 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		var text strings.Builder
		object := s.object(reference)
		if err := shared.Client.Get(s.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			fmt.Fprint(&text, err)
		} else {
			s.check(template.Execute(&text, object.Object))
		}
		found = text.String()
		return regexp.MatchString(pattern, found)
	}) != nil {
		s.Fatalf("%s has %s = %q, want a match of %q", reference, path, found, pattern)
	}
	return found
}

func (s space) awaitEvent(reason string) {
	s.Helper()
	s.check(wait.PollUntilContextTimeout(s.Context(), 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		var events corev1.EventList
		err := shared.Client.List(ctx, &events, client.InNamespace(s.namespace), client.MatchingFields{"reason": reason})
		return len(events.Items) > 0, err
	}))
}

const readiness = `{.status.conditions[?(@.type=="Ready")].reason}: {.status.conditions[?(@.type=="Ready")].message}`
