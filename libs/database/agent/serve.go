package agent

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// The names in the certificates of the two ends of a call.
const (
	Name        = "agent"
	ManagerName = "manager"
)

// MutualTLS returns the configuration for either end of a call, which accepts only a peer with that name.
func MutualTLS(authority, certificate, key []byte, peer string) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("read the certificate: %w", err)
	}
	trusted := x509.NewCertPool()
	if !trusted.AppendCertsFromPEM(authority) {
		return nil, errors.New(KeyAuthority + " holds no certificate")
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"}, Certificates: []tls.Certificate{pair},
		ServerName: peer, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		// The nodes' own certificate is from the same authority, and must give no orders.
		VerifyConnection: func(state tls.ConnectionState) error { return state.PeerCertificates[0].VerifyHostname(peer) },
	}, nil
}

// ReadTLS returns the files of a folder that holds a certificate.
func ReadTLS(dir string) (authority, certificate, key []byte, err error) {
	authority, authorityErr := os.ReadFile(dir + "/" + KeyAuthority)
	certificate, certificateErr := os.ReadFile(dir + "/" + KeyCertificate)
	key, err = os.ReadFile(dir + "/" + KeyPrivate)
	return authority, certificate, key, errors.Join(authorityErr, certificateErr, err)
}

// ServeManager answers the cluster's manager, and no one else, until the context ends.
func ServeManager(ctx context.Context, service *grpc.ServiceDesc, implementation any) error {
	listener, err := net.Listen("tcp", fmt.Sprint(":", Port))
	if err != nil {
		return err
	}
	// The files are read for each connection, so that a new authority needs no restart.
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		authority, certificate, key, err := ReadTLS(IdentityDir)
		if err != nil {
			return nil, err
		}
		return MutualTLS(authority, certificate, key, ManagerName)
	}})))
	server.RegisterService(service, implementation)
	context.AfterFunc(ctx, server.Stop)
	if err := server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// ServeMetrics answers Prometheus and the readiness probe until the context ends.
func ServeMetrics(ctx context.Context, metrics prometheus.Gatherer, ready func() bool) error {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 4, DisableCompression: true}))
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "the node does not serve", http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Addr: fmt.Sprint(":", MetricsPort), Handler: routes, ReadHeaderTimeout: 5 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
