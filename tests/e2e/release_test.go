//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/tools/catalog"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// The release that the tests share, and what it brings.
const (
	release         = "bitflow"
	namespace       = "bitflow"
	chart           = "../../charts/bitflow"
	otherTag        = "e2e"
	collectorSource = "collector-" + testbed.NodeName
)

// services are those that install turns on.
var services = catalog.All.With("discovery", "workflows", "history").Names()

func install(ctx context.Context) error {
	// The last release is installed with the same file, and has no history.
	_, err := tryHelm(ctx, "install", release, chart, "--create-namespace", "--values=testdata/values.yaml", "--set=history.enabled=true", "--wait")
	return err
}

// tryHelm works in the shared release's namespace, unless the arguments name another.
func tryHelm(ctx context.Context, command string, args ...string) (string, error) {
	args = append([]string{command, "--namespace", namespace, "--timeout", (2 * patience).String()}, args...)
	output, err := bed.Command(ctx, bed.Helm(), args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("helm %v: %w:\n%s", args, err, output)
	}
	return string(output), err
}

func helm(t *testing.T, command string, args ...string) string {
	t.Helper()
	output, err := tryHelm(t.Context(), command, args...)
	check(t, err)
	return output
}

// servicePods returns the pods of one of the shared release's components. Tests can dial their addresses.
func servicePods(t *testing.T, component string) []corev1.Pod {
	t.Helper()
	return podsIn(t, namespace, "bitflow.com/service="+release+"-"+component)
}

// gatewayHost returns the address of the gateway's Service, behind which kube-proxy picks a replica.
func gatewayHost(t *testing.T) string {
	t.Helper()
	service, err := client.CoreV1().Services(namespace).Get(t.Context(), release+"-gateway", metav1.GetOptions{})
	check(t, err)
	return service.Spec.ClusterIP
}
