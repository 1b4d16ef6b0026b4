//go:build e2e && linux

package ndb

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	ndbv1 "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/operator/podhealth"
	"bitflow.com/bitflow/tests/dbsuite"
)

// cluster is the name of an Ndb.
type cluster string

func (c cluster) String() string { return "ndb/" + string(c) }

// own returns the name of one of its objects.
func (c cluster) own(suffix string) string { return string(c) + "-" + suffix }

func (c cluster) pod(set node.Type, ordinal int) string {
	return fmt.Sprint(c.own(string(set)), "-", ordinal)
}

func (c cluster) service() string { return c.own("mysqld") + "." + namespace + ".svc" }

// tiny is a spec of one node of each type.
const tiny = `{mgmd: {nodes: 1}, ndbd: {nodes: 1, redundancy: 1}}`

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// create applies testdata/cluster.yaml.
func create(t testing.TB, name string, specs ...string) cluster {
	t.Helper()
	return createFrom(t, read(t, "testdata/cluster.yaml"), name, append(specs, withTables())...)
}

// withTables lets a cluster make tables even if its data nodes are stand-ins.
func withTables() string {
	if official {
		return "{}"
	}
	return `{mysqld: {config: {default_storage_engine: InnoDB}}}`
}

// createFrom applies a manifest after merging these specs into it, and removes the cluster when the test ends.
func createFrom(t testing.TB, manifest, name string, specs ...string) cluster {
	t.Helper()
	suite.NeedImages(t, firstImage)
	if !official {
		specs = append(specs, `{mysqld: {config: {ndb_wait_setup: 1}}}`) // With stand-ins it would wait for two minutes, in vain.
	}
	for _, spec := range append([]string{running(firstImage)}, specs...) {
		var err error
		manifest, err = suite.TryKubectl(t.Context(), manifest, "patch", "--local", "--filename=-", "--type=merge", "--output=yaml",
			fmt.Sprintf(`--patch={"metadata": {"name": %q}, "spec": %s}`, name, asJSON(t, spec)))
		check(t, err)
	}
	c := cluster(name)
	suite.Apply(t, "%s", manifest)
	t.Cleanup(func() { suite.Remove(t, c.String()) })
	suite.SaveOnFailure(t)
	return c
}

func asJSON(t testing.TB, text string) string {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	check(t, err)
	return string(converted)
}

// edit merges YAML into the spec.
func (c cluster) edit(t testing.TB, format string, args ...any) {
	t.Helper()
	suite.Edit(t, c.String(), asJSON(t, fmt.Sprintf(format, args...)))
}

func (c cluster) get(t testing.TB) (found ndbv1.Ndb) {
	t.Helper()
	check(t, json.Unmarshal([]byte(suite.Kubectl(t, "get", c.String(), "--output=json")), &found))
	return found
}

// pods returns those of the StatefulSets of one type of node, or with "" of all, in the order of their names.
func (c cluster) pods(t testing.TB, of node.Type) []corev1.Pod {
	t.Helper()
	pods, err := suite.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "statefulset.kubernetes.io/pod-name"})
	check(t, err)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !strings.HasPrefix(pod.Name, c.own(string(of))) })
}

func getPod(t testing.TB, name string) *corev1.Pod {
	t.Helper()
	pod, err := suite.Client.CoreV1().Pods(namespace).Get(t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &corev1.Pod{}
	}
	check(t, err)
	return pod
}

func metric(t testing.TB, pod, name string) float64 {
	t.Helper()
	return dbsuite.Metric(t, getPod(t, pod).Status.PodIP, name)
}

// life changes whenever a pod, its container or the node's process restarts.
func life(t testing.TB, name string) string {
	t.Helper()
	pod := getPod(t, name)
	if len(pod.Status.ContainerStatuses) == 0 {
		t.Fatalf("%s does not run", name)
	}
	return fmt.Sprint(name, "=", pod.UID, "/", pod.Status.ContainerStatuses[0].RestartCount, "/", metric(t, name, "ndb_process_restarts_total"))
}

// lives is the life of each pod of a type.
func (c cluster) lives(t testing.TB, of node.Type) string {
	t.Helper()
	var all []string
	for _, pod := range c.pods(t, of) {
		all = append(all, life(t, pod.Name))
	}
	return strings.Join(all, " ")
}

// undisturbed fails if a node that ran before a change has restarted after it.
func (c cluster) undisturbed(t *testing.T, change func()) {
	t.Helper()
	before := strings.Fields(c.lives(t, ""))
	change()
	after := strings.Fields(c.lives(t, ""))
	if len(before) == 0 || slices.ContainsFunc(before, func(life string) bool { return !slices.Contains(after, life) }) {
		t.Errorf("a node has restarted: they were\n%v, and are\n%v", before, after)
	}
}

func (c cluster) uids(t testing.TB, of node.Type) map[string]types.UID {
	t.Helper()
	found := map[string]types.UID{}
	for _, pod := range c.pods(t, of) {
		found[pod.Name] = pod.UID
	}
	return found
}

// awaitSuccessor waits until another pod of that name is Ready.
func awaitSuccessor(t testing.TB, old *corev1.Pod) {
	t.Helper()
	suite.Eventually(t, func() error {
		if pod := getPod(t, old.Name); pod.UID == old.UID || !podhealth.Ready(pod) {
			return fmt.Errorf("%s has no successor that is Ready: %s", old.Name, podhealth.TroubleOf(pod).Message)
		}
		return nil
	})
}

// replace deletes a pod, as a user would, and waits for the next.
func replace(t testing.TB, name string) {
	t.Helper()
	old := getPod(t, name)
	suite.Kubectl(t, "delete", "pod", name, "--wait=false")
	awaitSuccessor(t, old)
}

// nudge has the kubelet bring a pod's Secrets up to date now, and not within a minute.
func nudge(t testing.TB, pod string) {
	t.Helper()
	suite.Kubectl(t, "annotate", "pod", pod, "--overwrite", "test/nudge="+rand.Text())
}

func putSecret(t testing.TB, name string, data map[string]string) {
	t.Helper()
	text, err := json.Marshal(data)
	check(t, err)
	suite.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: %s}`, name, text)
}
