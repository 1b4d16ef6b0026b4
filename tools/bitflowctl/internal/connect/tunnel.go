package connect

import (
	"context"
	"fmt"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/operator/tunnel"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

const securePort = 8443

// tunnel connects to a ready replica through a port-forward of its own, so that a new connection
// outlives the last one's pod. The API server's proxy for Services would drop the token.
func (s *Session) tunnel(ctx context.Context, gateway *corev1.Service) (net.Conn, error) {
	pods, err := s.Kubernetes.CoreV1().Pods(gateway.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(gateway.Spec.Selector)})
	if err != nil {
		return nil, fmt.Errorf("find the gateway's pods: %w", err)
	}
	ready := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil && podstate.Read(&pod).Ready() })
	if ready < 0 {
		return nil, exit.Unreachable.Errorf("no pod of Service %s/%s is ready", gateway.Namespace, gateway.Name)
	}
	pod := pods.Items[ready].Name

	connection, err := tunnel.Dial(ctx, s.Config, gateway.Namespace, pod, securePort)
	if err != nil {
		return nil, exit.Unreachable.Errorf("%w", err)
	}
	return connection, nil
}
