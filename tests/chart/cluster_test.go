//go:build linux

package chart

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"slices"

	"bitflow.com/bitflow/tools/localcluster"
	"bitflow.com/bitflow/tools/testbin"
)

// cluster is a real control plane without nodes, so its pods stay pending.
type cluster struct {
	*localcluster.Cluster
	client kubernetes.Interface
}

func TestOnARealAPIServer(t *testing.T) {
	bin, err := testbin.Dir("bitflow-etcd")
	check(t, err)
	started, err := localcluster.Start(t.Context(), localcluster.Config{Dir: t.TempDir(), BinDir: bin, Simulate: true, NoServices: true})
	check(t, err)
	t.Cleanup(started.Stop)
	c := cluster{started, kubernetes.NewForConfigOrDie(started.RESTConfig())}

	c.kubectl(t, "", "create", "namespace", "served")
	for namespace, values := range map[string]string{
		"own":  "monitoring: {dashboards: {enabled: true}}\n" + turnOn(databases...),
		"away": "{crds: {install: false}, watchNamespace: served, tls: {existingSecret: mine}, ownership: pod}",
		"all":  "{crds: {install: false}, allNamespaces: true, collector: {enabled: true}, discovery: {enabled: true}, workflows: {enabled: true}}",
	} {
		c.kubectl(t, "", "create", "namespace", namespace)
		// The local cluster has brought the CRDs.
		runHelm(t, values, "install", "bitflow", "--namespace", namespace, "--take-ownership", "--kubeconfig", c.Kubeconfig())
	}

	t.Run("the release record leaves room", c.testRecordSize)
	t.Run("the services and hooks are restricted", c.testPodSecurity)
	t.Run("each account has only its own rights", c.testRights)
	t.Run("an overlay's images reach the pods that services start", c.testOverlay)
	t.Run("each database's kustomize base applies", c.testDatabaseBases)
	t.Run("each OLM bundle installs", c.testBundles)
	t.Run("the CRDs of another operator are not overwritten", c.testForeignCRDs)
	t.Run("the cleanup removes only its installation's work", c.testCleanup)
}

func (c cluster) testRecordSize(t *testing.T) {
	record, err := c.client.CoreV1().Secrets("own").Get(t.Context(), "sh.helm.release.v1.bitflow.v1", metav1.GetOptions{})
	check(t, err)
	size := len(record.Data["release"])
	if t.Logf("it has %d KiB", size>>10); size == 0 || size > 512<<10 {
		t.Error("want at most half of the 1 MiB that a Secret holds")
	}
}

func (c cluster) testForeignCRDs(t *testing.T) {
	for _, database := range databases {
		crd := crdsOf(t, database)[0]
		// This is how one looks that no Helm release owns.
		c.kubectl(t, "", "annotate", "customresourcedefinition", crd, "meta.helm.sh/release-name-", "meta.helm.sh/release-namespace-")
		output, err := tryHelm(t, noAnalysis+turnOn(database), "upgrade", "bitflow", "--install", "--namespace=served", "--kubeconfig", c.Kubeconfig())
		if err == nil || !strings.Contains(output, "cannot be imported") {
			t.Errorf("%s: got %v:\n%s", database, err, output)
		}
	}
}

func (c cluster) testOverlay(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(filepath.Join(dir, "base"), os.DirFS("../../deploy/kustomize")))
	check(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(`
resources: [base/operator-with-workflows]
components: [base/components/discovery]
images:
  - {name: bitflow.local/bitflow-pod-manager, newName: mine.example/pods, newTag: v2}
  - {name: bitflow.local/bitflow-workflow-runtime, newName: mine.example/runtime, newTag: v2}`), 0o600))
	rendered := parse(t, c.kubectl(t, "", "kustomize", dir))
	get[appsv1.Deployment](t, rendered, "Deployment/bitflow-system/bitflow-discovery")
	gateway := get[appsv1.Deployment](t, rendered, "Deployment/bitflow-system/bitflow-gateway").Spec.Template.Spec.Containers[0]
	if !slices.Contains(gateway.Args, "-workflow-manager=bitflow-workflow-manager:9090") {
		t.Errorf("the gateway is not told of the workflow manager: %q", gateway.Args)
	}
	for service, want := range map[string]string{"pod-manager": "mine.example/pods:v2", "workflow-manager": "mine.example/runtime:v2"} {
		pod := get[appsv1.Deployment](t, rendered, "Deployment/bitflow-system/bitflow-"+service).Spec.Template
		if got := pod.Annotations["bitflow.com/pod-image"]; got != want {
			t.Errorf("the %s would start %q, want %q", service, got, want)
		}
	}
}

func (c cluster) testPodSecurity(t *testing.T) {
	c.kubectl(t, `{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/warn: restricted}}}`, "create", "--filename=-")
	c.kubectl(t, "", "create", "serviceaccount", "bitflow-viewer", "--namespace=strict") // for the test's pod
	for collector, wantWarnings := range map[bool]int{false: 0, true: 1} {
		manifests := runHelm(t, fmt.Sprintf("{crds: {install: false}, workflows: {enabled: true}, collector: {enabled: %t}}", collector), "template", "bitflow", "--namespace=strict")
		output := c.kubectl(t, manifests, "apply", "--dry-run=server", "--filename=-")
		if got := strings.Count(output, "would violate PodSecurity"); got != wantWarnings {
			t.Errorf("with collector.enabled=%t, got %d warnings, want %d:\n%s", collector, got, wantWarnings, output)
		}
	}
}

// That the rights suffice is for tests/e2e to show.
func (c cluster) testRights(t *testing.T) {
	for _, tc := range []struct {
		account, request string // NAMESPACE:COMPONENT, and VERB RESOURCE NAMESPACE [NAME]
		want             bool
	}{
		{"own:datacenter-manager", "delete pods own", true},
		{"own:datacenter-manager", "get secrets served", false},
		{"own:k8ssandra-manager", "delete persistentvolumeclaims own", false},
		{"own:ndb-manager", "update ndbs.mysql.oracle.com/status own", true},
		{"own:ndb-manager", "list leases.coordination.k8s.io own bitflow-ndb", true},
		{"own:ndb-manager", "delete ndbs.mysql.oracle.com own", false},
		{"own:ndb-manager", "get secrets served", false},
		{"own:pod-manager", "create pods own", true},
		{"own:pod-manager", "create pods served", false},
		{"away:pod-manager", "create pods served", true},
		{"away:pod-manager", "create pods away", false},
		{"away:pod-manager", "get pods away", true},
		{"all:pod-manager", "create pods served", true},
		{"all:pod-manager", "get secrets own bitflow-tls", false},
		{"all:pod-manager", "delete bitflow-sources.bitflow.com served", false},
		{"all:pipeline-manager", "delete bitflow-sources.bitflow.com served", true},
		{"all:pipeline-manager", "delete pods served", false},
		{"all:scheduler", "patch pods/resize served", true},
		{"all:scheduler", "patch pods served", false},
		{"all:gateway", "list bitflow-steps.bitflow.com all", false},
		{"all:gateway", "get secrets all bitflow-tls", true},
		{"all:gateway", "update secrets all bitflow-tls", false},
		{"all:gateway", "get secrets own bitflow-tls", false},
		{"all:gateway", "update leases.coordination.k8s.io all bitflow-matcher", false},
		{"all:matcher", "update secrets all bitflow-tls", true},
		{"all:matcher", "list secrets all", false},
		{"all:matcher", "update bitflow-steps.bitflow.com served", false},
		{"away:matcher", "get secrets away mine", true},
		{"away:matcher", "update secrets away mine", false},
		{"all:discovery", "list services served", true},
		{"all:discovery", "delete pods served", false},
		{"own:discovery", "list pods own", false},
		{"away:coordinator", "update bitflow-regions.bitflow.com/status served", true},
		{"away:coordinator", "delete pods served", false},
		{"all:workflow-manager", "create deployments.apps served", true},
		{"all:workflow-manager", "delete workflowruntimes.serverless.tass.io served", true}, // to adopt one, on OpenShift
		{"all:workflow-manager", "update workflows.serverless.tass.io served", false},
		{"all:workflow-manager", "list secrets served", false},
		{"own:workflow-manager", "create deployments.apps own", false},
		{"all:invoker", "create workflows.serverless.tass.io/invoke served", true},
		{"all:invoker", "create workflows.serverless.tass.io served", false},
		{"all:viewer", "create workflows.serverless.tass.io/invoke served", false},
		{"all:collector", "create bitflow-sources.bitflow.com all", true},
		{"all:collector", "create bitflow-sources.bitflow.com served", false},
		{"away:viewer", "list bitflow-steps.bitflow.com served", true},
		{"away:viewer", "update bitflow-steps.bitflow.com served", false},
		{"away:viewer", "list bitflow-steps.bitflow.com own", false},
	} {
		namespace, component, _ := strings.Cut(tc.account, ":")
		words := append(strings.Fields(tc.request), "")
		request := &authorizationv1.ResourceAttributes{Verb: words[0], Namespace: words[2], Name: words[3]}
		request.Resource, request.Subresource, _ = strings.Cut(words[1], "/")
		request.Resource, request.Group, _ = strings.Cut(request.Resource, ".")
		review, err := c.client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:" + namespace + ":bitflow-" + component, ResourceAttributes: request},
		}, metav1.CreateOptions{})
		if check(t, err); review.Status.Allowed != tc.want {
			t.Errorf("%s may %s: %t, want %t", tc.account, tc.request, review.Status.Allowed, tc.want)
		}
	}

	c.kubectl(t, "", "create", "rolebinding", "ada", "--namespace=own", "--role=bitflow-viewer-token", "--user=ada")
	c.kubectl(t, "", "create", "rolebinding", "bob", "--namespace=own", "--clusterrole=admin", "--user=bob")
	eventually(t, func() error {
		if _, err := c.tryKubectl(t, "", "create", "token", "bitflow-viewer", "--namespace=own", "--as=ada"); err != nil {
			return err
		}
		_, err := c.tryKubectl(t, "", "auth", "can-i", "create", "bitflow-steps", "--namespace=own", "--as=bob")
		return err
	})
	for _, database := range databases {
		for _, resource := range crdsOf(t, database) {
			c.eventuallyKubectl(t, "", "auth", "can-i", "create", resource, "--namespace=own", "--as=bob")
		}
	}
	if _, err := c.tryKubectl(t, "", "create", "token", "bitflow-matcher", "--namespace=own", "--as=ada"); err == nil {
		t.Error("whoever may borrow the viewer's account gets the matcher's too")
	}
}

func (c cluster) tryKubectl(t *testing.T, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), c.Kubectl(), append([]string{"--kubeconfig", c.Kubeconfig(), "--cache-dir="}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args, err, output)
	}
	return string(output), err
}

func (c cluster) kubectl(t *testing.T, input string, args ...string) string {
	t.Helper()
	output, err := c.tryKubectl(t, input, args...)
	check(t, err)
	return output
}

func (c cluster) eventuallyKubectl(t *testing.T, input string, args ...string) {
	t.Helper()
	eventually(t, func() error {
		_, err := c.tryKubectl(t, input, args...)
		return err
	})
}

// eventually fails the test with the last error, if attempt does not succeed in time.
func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	var last error
	_ = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	check(t, last)
}
