//go:build linux

package localcluster_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func (f *fixture) testProjection(t *testing.T) {
	f.apply(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: projected}, data: {a: "first ", b: unlisted}}`)
	f.applyPod(t, "projected", `
  automountServiceAccountToken: false
  volumes:
  - name: all
    projected:
      sources:
      - configMap: {name: projected, items: [{key: a, path: deep/a}]}
      - downwardAPI: {items: [{path: role, fieldRef: {fieldPath: "metadata.labels['role']"}}]}
      - serviceAccountToken: {audience: somebody, path: token}
  containers:
  - name: main
    image: any
    command: [sh, -c, 'cd "$0"; echo $(cat token) $(ls) $(cat deep/a role) ${KUBECONFIG-none}; exec sleep 600', /all]
    volumeMounts: [{name: all, mountPath: /all}]`)
	token, _, _ := strings.Cut(f.waitForLog(t, "projected", " deep role token first test none\n"), " ")

	client, err := kubernetes.NewForConfig(f.RESTConfig())
	check(t, err)
	for audience, want := range map[string]string{"somebody": "projected", "another": ""} {
		review, err := client.AuthenticationV1().TokenReviews().Create(t.Context(), &authenticationv1.TokenReview{
			Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}},
		}, metav1.CreateOptions{})
		check(t, err)
		if got := strings.Join(review.Status.User.Extra["authentication.kubernetes.io/pod-name"], ","); got != want {
			t.Errorf("for the audience %s, the token is that of pod %q, want %q", audience, got, want)
		}
	}
}

func (f *fixture) testLiveness(t *testing.T) {
	site := t.TempDir()
	for name, failures := range map[string]string{"lives": "600", "never-starts": "1"} {
		f.applyPod(t, name, `
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: any
    command: [sh, -c, "trap '' TERM; exec sleep 600"]
    startupProbe: {periodSeconds: 1, failureThreshold: `+failures+`, exec: {command: [test, -e, "`+filepath.Join(site, name)+`"]}}
    livenessProbe: {periodSeconds: 1, failureThreshold: 1, exec: {command: [test, -e, "`+filepath.Join(site, name)+`"]}}`)
	}
	restarted := func(pod *corev1.Pod) bool {
		return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].RestartCount > 0
	}

	// That takes longer than the other's liveness probe would have, had it not waited for the start.
	f.waitForPod(t, "never-starts", restarted)
	if pod := f.waitForPod(t, "lives", inPhase(corev1.PodRunning)); ready(pod) || restarted(pod) || *pod.Status.ContainerStatuses[0].Started {
		t.Errorf("got %v, want a container that has yet to start", &pod.Status)
	}
	check(t, os.WriteFile(filepath.Join(site, "lives"), nil, 0o600))
	f.waitForPod(t, "lives", ready)
	check(t, os.Remove(filepath.Join(site, "lives")))
	f.waitForPod(t, "lives", restarted)
}
