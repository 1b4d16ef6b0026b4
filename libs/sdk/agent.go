package sdk

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk/internal/peer"
	"bitflow.com/bitflow/libs/sdk/internal/relay"
)

// hintGap keeps a flood of datagrams from becoming a flood of requests.
const hintGap = 50 * time.Millisecond

// startAgent serves health and metrics, and keeps in touch with the operator, until the result is called.
func (p *process) startAgent(running context.Context) (stop func(), err error) {
	host := p.Getenv(envBindAddress)
	lasting := context.WithoutCancel(running) // The agent is needed until the last checkpoint.
	listener, err := endpoint.Listen(lasting, net.JoinHostPort(host, agentPort))
	if err != nil {
		return nil, fmt.Errorf("start the agent: %w", err)
	}
	hints, err := net.ListenPacket("udp", net.JoinHostPort(host, hintPort))
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("start the agent: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /livez", &p.health)
	routes.Handle("GET /metrics", promhttp.HandlerFor(p.metrics.registry, promhttp.HandlerOpts{}))
	routes.Handle("GET "+relay.Path, &p.relay)
	routes.HandleFunc("POST "+peer.Path, p.servePeer)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: requestTimeout, IdleTimeout: time.Minute, ErrorLog: zap.NewStdLog(p.Log)}

	ctx, cancel := context.WithCancel(lasting)
	var tasks sync.WaitGroup
	tasks.Go(func() { _ = server.Serve(listener) }) // If it fails, so does the liveness probe.
	tasks.Go(func() { p.receiveHints(hints) })
	tasks.Go(func() { p.health.watch(ctx, running, p.StuckAfter) })
	tasks.Go(func() { p.health.keepFile(ctx, cmp.Or(p.Getenv(envHealthFile), "/tmp/healthy"), p.Log) })
	if p.gateway != "" {
		gateway := newGateway(p.settings)
		p.peers = &peer.Network{Pod: p.pod, Port: agentPort, Locate: gateway.locatePeers}
		tasks.Go(func() { p.reportConnectivity(ctx, gateway) })
		tasks.Go(func() { p.region.sync(ctx, gateway, &p.hints) })
		context.AfterFunc(ctx, gateway.client.CloseIdleConnections)
	}
	return func() {
		cancel()
		_, _ = server.Close(), hints.Close()
		tasks.Wait()
	}, nil
}

// receiveHints never looks into a datagram: anyone can send one, and it may be late.
func (p *process) receiveHints(conn net.PacketConn) {
	for ignored := make([]byte, 1); ; time.Sleep(hintGap) {
		if _, _, err := conn.ReadFrom(ignored); err != nil {
			return
		}
		p.hints.fire()
	}
}
