package service

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
)

const (
	// Calls go to the replicas that are synced.
	serviceConfig = `{"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}`
	// Names are looked up this often, and after a lost connection as soon as resolveAtMost has passed.
	resolveEvery, resolveAtMost = 10 * time.Second, 500 * time.Millisecond
)

// LargeReply lifts gRPC's limit of 4 MiB for a unary reply. Streams are sent in chunks instead.
var LargeReply = grpc.MaxCallRecvMsgSize(256 << 20)

// Dial connects to another service, given the addresses of its replicas separated by commas, or
// one name for all of them. It does not wait for the service to be there, and may be called at any time.
func (s *Service) Dial(addresses string, defaults ...grpc.CallOption) (*grpc.ClientConn, error) {
	connection, err := grpc.NewClient("replicas:///bitflow",
		grpc.WithResolvers(replicas(addresses)),
		grpc.WithTransportCredentials(s.credentials),
		grpc.WithNoProxy(),
		grpc.WithDefaultServiceConfig(serviceConfig),
		grpc.WithDefaultCallOptions(defaults...),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingEvery, Timeout: pingTimeout, PermitWithoutStream: true}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: pingTimeout,
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", addresses, err)
	}
	return connection, nil
}

// Resolve returns the replicas behind what Dial takes. It fails only if it finds none.
func Resolve(ctx context.Context, addresses string) (found []string, err error) {
	for address := range strings.SplitSeq(addresses, ",") {
		var host, port string
		var ips []string
		if host, port, err = net.SplitHostPort(address); err == nil {
			ips, err = net.DefaultResolver.LookupHost(ctx, host)
		}
		for _, ip := range ips {
			found = append(found, net.JoinHostPort(ip, port))
		}
	}
	if len(found) == 0 {
		return nil, err
	}
	slices.Sort(found)
	return found, nil
}

// replicas stands in for gRPC's own resolver, which looks a name up only after a failure, and then
// waits for 30 s to 2 min. An upgrade replaces every replica in less.
type replicas string

func (replicas) Scheme() string { return "replicas" }

func (r replicas) Build(_ resolver.Target, client resolver.ClientConn, _ resolver.BuildOptions) (resolver.Resolver, error) {
	ctx, cancel := context.WithCancel(context.Background())
	l := &lookup{stop: cancel, again: make(chan struct{}, 1)}
	go l.run(ctx, string(r), client)
	return l, nil
}

type lookup struct {
	stop  context.CancelFunc
	again chan struct{}
}

func (l *lookup) run(ctx context.Context, addresses string, client resolver.ClientConn) {
	for ctx.Err() == nil {
		if found, err := Resolve(ctx, addresses); err != nil {
			client.ReportError(err) // connections that work are kept
			Nudge(l.again)
		} else {
			var state resolver.State
			for _, address := range found {
				state.Addresses = append(state.Addresses, resolver.Address{Addr: address})
			}
			_ = client.UpdateState(state) // it refuses only an empty list
		}
		Pause(ctx, resolveAtMost)
		select {
		case <-l.again:
		case <-time.After(resolveEvery):
		case <-ctx.Done():
		}
	}
}

func (l *lookup) ResolveNow(resolver.ResolveNowOptions) { Nudge(l.again) }

func (l *lookup) Close() { l.stop() }
