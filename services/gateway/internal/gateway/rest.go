package gateway

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/genproto/googleapis/api/httpbody"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"bitflow.com/bitflow/libs/loopback"
	"bitflow.com/bitflow/libs/workflow/trigger"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/gateway/internal/dashboard"
)

// callerKey carries a REST caller's address to the gRPC server, whose peer is the gateway itself.
const callerKey = "bitflow-caller"

func (o *Options) restHandler(self *grpc.ClientConn, g *gateway) (http.Handler, error) {
	routes := runtime.NewServeMux(
		runtime.WithIncomingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithOutgoingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithMetadata(func(_ context.Context, request *http.Request) metadata.MD {
			return metadata.Pairs(callerKey, callerOf(request, o.trustedProxies))
		}),
		runtime.WithForwardResponseRewriter(asExistingClientsExpect),
		runtime.WithForwardResponseOption(setStatus),
	)
	if err := pb.RegisterGatewayServiceHandler(context.Background(), routes, self); err != nil {
		return nil, err
	}
	watches, err := g.newWatches(routes, o.history)
	if err != nil {
		return nil, err
	}
	fallible := func(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
		return func(w http.ResponseWriter, request *http.Request) {
			if err := serve(w, request); err != nil {
				runtime.HTTPError(request.Context(), routes, &runtime.JSONPb{}, w, request, err)
			}
		}
	}
	identified := func(page http.Handler) http.Handler {
		return fallible(func(w http.ResponseWriter, request *http.Request) error {
			if g.access != nil {
				if _, err := g.access.identify(request.Context(), request.Header.Get("Authorization")); err != nil {
					return err
				}
			}
			page.ServeHTTP(w, request)
			return nil
		})
	}
	mux := http.NewServeMux()
	mux.Handle("/", routes)
	mux.Handle("GET /{$}", http.RedirectHandler(dashboard.Path, http.StatusFound))
	mux.Handle("GET "+dashboard.Path, identified(dashboard.Handler()))
	mux.Handle("GET /v1/openapi.json", identified(http.HandlerFunc(serveOpenAPI)))
	mux.Handle("GET /v1/watch", identified(watches))

	// These have larger limits, and the trigger refuses in a shape of its own.
	all, invoke := http.NewServeMux(), newForwarder(g)
	all.Handle("POST /v1/pods/{pod}/history", fallible(g.record))
	all.Handle("/", limited(mux))
	all.Handle(trigger.Path+"{$}", invoke)
	all.Handle(strings.TrimSuffix(trigger.Path, "/"), invoke)
	if o.loopbackOnly {
		return loopback.Guard(all), nil
	}
	return all, nil
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, pb.OpenAPI()) // the caller has gone
}

func limited(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if request.ContentLength > maxRequestBytes {
			http.Error(w, fmt.Sprintf("a request may have at most %d bytes", maxRequestBytes), http.StatusRequestEntityTooLarge)
			return
		}
		http.MaxBytesHandler(next, maxRequestBytes).ServeHTTP(w, request)
	})
}

// asExistingClientsExpect makes /ip plain text. Collectors put the body into a URL as it is.
func asExistingClientsExpect(_ context.Context, response proto.Message) (any, error) {
	if ip, ok := response.(*pb.GetIPResponse); ok {
		return &httpbody.HttpBody{ContentType: "text/plain; charset=utf-8", Data: []byte(ip.GetIp())}, nil
	}
	return response, nil
}

// setStatus makes an empty source list a 404. The existing client crashes on an empty 200.
func setStatus(_ context.Context, w http.ResponseWriter, response proto.Message) error {
	if list, ok := response.(interface{ GetUrls() []string }); ok && len(list.GetUrls()) == 0 {
		w.WriteHeader(http.StatusNotFound)
	}
	return nil
}

// callerOf walks back along X-Forwarded-For for as long as the hops are trusted proxies. Whatever
// stands before the first hop that is not was written by the caller.
func callerOf(request *http.Request, proxies []netip.Prefix) string {
	remote, err := netip.ParseAddrPort(request.RemoteAddr)
	if err != nil {
		return ""
	}
	caller := remote.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(request.Header.Values("X-Forwarded-For"), ","), ",")) {
		previous, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(proxies, func(proxy netip.Prefix) bool { return proxy.Contains(caller) }) {
			break
		}
		caller = previous.Unmap()
	}
	return caller.WithZone("").String()
}

func (g *gateway) GetIP(ctx context.Context, _ *pb.GetIPRequest) (*pb.GetIPResponse, error) {
	if callers := metadata.ValueFromIncomingContext(ctx, callerKey); len(callers) > 0 {
		return &pb.GetIPResponse{Ip: callers[0]}, nil
	}
	caller, _ := peer.FromContext(ctx) // a server's context always has one
	ip, _, err := net.SplitHostPort(caller.Addr.String())
	return &pb.GetIPResponse{Ip: ip}, err
}
