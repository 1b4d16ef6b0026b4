package connect

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

const securePort = "8443"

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

	target := s.Kubernetes.CoreV1().RESTClient().Post().Namespace(gateway.Namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	dialer, err := upgradingDialer(s.Config, target)
	if err != nil {
		return nil, err
	}
	stop, listening, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	forward := &forwarded{stop: sync.OnceFunc(func() { close(stop) })}
	forwarder, err := portforward.NewOnAddressesForStreaming(dialer, []string{"127.0.0.1"}, []string{":" + securePort}, stop, listening, io.Discard, io.Discard)
	if err != nil {
		return nil, err
	}
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case <-listening:
		ports, _ := forwarder.GetPorts() // it fails only before it listens
		forward.Conn, err = (&net.Dialer{}).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", ports[0].Local))
	case err = <-ended:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		forward.stop()
		return nil, exit.Unreachable.Errorf("forward a port to pod %s/%s: %w", gateway.Namespace, pod, err)
	}
	return forward, nil
}

// upgradingDialer tries a WebSocket first, as kubectl does. Many proxies pass that, and not SPDY.
func upgradingDialer(config *rest.Config, target *url.URL) (httpstream.Dialer, error) {
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	webSocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(target, config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, target)
	return portforward.NewFallbackDialerForStreaming(webSocket, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}), nil
}

type forwarded struct {
	net.Conn
	stop func()
}

func (f *forwarded) Close() error {
	defer f.stop()
	return f.Conn.Close()
}
