// Package tunnel reaches a pod from outside the cluster, through the API server.
package tunnel

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"

	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// Dial connects to a pod's port through a port-forward, which ends with the connection.
func Dial(ctx context.Context, config *rest.Config, namespace, pod string, port int) (net.Conn, error) {
	client, err := core.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	target := client.RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	dialer, err := upgradingDialer(config, target)
	if err != nil {
		return nil, err
	}
	stop, listening, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	forward := &forwarded{stop: sync.OnceFunc(func() { close(stop) })}
	forwarder, err := portforward.NewOnAddressesForStreaming(dialer, []string{"127.0.0.1"}, []string{fmt.Sprint(":", port)}, stop, listening, io.Discard, io.Discard)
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
		return nil, fmt.Errorf("forward a port to pod %s/%s: %w", namespace, pod, err)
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
