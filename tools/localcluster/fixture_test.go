//go:build linux

package localcluster_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"bitflow.com/bitflow/tools/localcluster"
	"bitflow.com/bitflow/tools/testbin"
)

// webServer is the name under which the test binary serves as a pod's program.
const webServer = "web-server"

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == webServer {
		address := net.JoinHostPort(os.Getenv("BITFLOW_BIND_ADDRESS"), "8080")
		fmt.Println(http.ListenAndServe(address, http.FileServer(http.Dir(os.Args[1]))))
		os.Exit(1)
	}
	m.Run()
}

func binDir(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a cluster")
	}
	built, err := testbin.Dir("bitflow-etcd")
	check(t, err)
	self, err := os.Executable()
	check(t, err)
	dir := t.TempDir()
	check(t, os.Symlink(filepath.Join(built, "bitflow-etcd"), filepath.Join(dir, "bitflow-etcd")))
	check(t, os.Symlink(self, filepath.Join(dir, webServer)))
	return dir
}

type fixture struct {
	*localcluster.Cluster
	config localcluster.Config
	core   typedcorev1.CoreV1Interface
	pods   typedcorev1.PodInterface
}

func start(t *testing.T, config localcluster.Config) *fixture {
	t.Helper()
	config.Progress = func(message string) { t.Log(message) }
	cluster, err := localcluster.Start(t.Context(), config)
	check(t, err)
	t.Cleanup(cluster.Stop)
	client, err := kubernetes.NewForConfig(cluster.RESTConfig())
	check(t, err)
	return &fixture{Cluster: cluster, config: config, core: client.CoreV1(), pods: client.CoreV1().Pods(localcluster.Namespace)}
}

func (f *fixture) kubectlCommand(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), f.Kubectl(), args...)
	cmd.Env = []string{"KUBECONFIG=" + f.Kubeconfig(), "HOME=" + f.config.Dir}
	return cmd
}

func (f *fixture) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	output, err := f.kubectlCommand(t, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (f *fixture) apply(t *testing.T, manifest string) {
	t.Helper()
	cmd := f.kubectlCommand(t, "create", "--validate=false", "-f", "-")
	cmd.Stdin = strings.NewReader(manifest)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("kubectl create: %v\n%s", err, output)
	}
}

// applyPod creates a pod from the YAML of its spec.
func (f *fixture) applyPod(t *testing.T, name, spec string) {
	t.Helper()
	f.apply(t, "apiVersion: v1\nkind: Pod\nmetadata: {name: "+name+", labels: {role: test}}\nspec:"+spec)
}

func (f *fixture) waitForPod(t *testing.T, name string, holds func(*corev1.Pod) bool) *corev1.Pod {
	t.Helper()
	var pod *corev1.Pod
	eventually(t, func() (err error) {
		if pod, err = f.pods.Get(t.Context(), name, metav1.GetOptions{}); err == nil && !holds(pod) {
			err = fmt.Errorf("pod %s has the status %v", name, &pod.Status)
		}
		return err
	})
	return pod
}

func (f *fixture) waitUntilGone(t *testing.T, name string) {
	t.Helper()
	eventually(t, func() error {
		if _, err := f.pods.Get(t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(fmt.Errorf("pod %s is still there", name), err)
		}
		return nil
	})
}

// waitForLog returns the log of the pod's container "main" once it holds text.
func (f *fixture) waitForLog(t *testing.T, pod, text string) string {
	t.Helper()
	var log []byte
	eventually(t, func() (err error) {
		if log, err = os.ReadFile(f.PodLog(localcluster.Namespace, pod, "main")); err == nil && !strings.Contains(string(log), text) {
			err = fmt.Errorf("the log of %s lacks %q:\n%s", pod, text, log)
		}
		return err
	})
	return string(log)
}

func hasCondition(kind corev1.PodConditionType) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == kind {
				return condition.Status == corev1.ConditionTrue
			}
		}
		return false
	}
}

var ready = hasCondition(corev1.PodReady)

func inPhase(phase corev1.PodPhase) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return pod.Status.Phase == phase }
}

func waitingFor(reason string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool {
		containers := pod.Status.ContainerStatuses
		return len(containers) > 0 && containers[0].State.Waiting != nil && containers[0].State.Waiting.Reason == reason
	}
}

// waitUntilNoProcess waits until no process has text in its arguments or environment.
func waitUntilNoProcess(t *testing.T, text string) {
	t.Helper()
	eventually(t, func() error {
		processes, err := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			args, _ := os.ReadFile(process + "/cmdline")
			env, _ := os.ReadFile(process + "/environ")
			if strings.Contains(string(args)+string(env), text) {
				return fmt.Errorf("%s is still running: %q", process, args)
			}
		}
		return err
	})
}

func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for tick := time.Tick(25 * time.Millisecond); ; <-tick {
		if err := attempt(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one that says %q", err, text)
	}
}
