package credentials

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Prometheus' config package does what this file does. But it links html/template, with which the linker keeps every
// exported method of the whole program, and that costs each step several MiB of memory.

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

type basicAuth struct{ Username, UsernameFile, PasswordFile string }

type tlsFiles struct {
	CAFile, CertFile, KeyFile, ServerName string
	InsecureSkipVerify                    bool
}

// rotating reads its files for each request, and makes new connections once the certificates have changed.
type rotating struct {
	Flags
	dial dialFunc

	mu      sync.Mutex
	pems    [][]byte
	current *http.Transport
}

func (r *rotating) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := r.transportNow()
	if err == nil && request.Header.Get("Authorization") == "" {
		request = request.Clone(request.Context())
		err = r.authorize(request)
	}
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return transport.RoundTrip(request)
}

func (r *rotating) authorize(request *http.Request) error {
	secrets, err := readAll(r.tokenFile, r.basicAuth.UsernameFile, r.basicAuth.PasswordFile)
	if err != nil {
		return err
	}
	line := func(i int) string { return strings.TrimSpace(string(secrets[i])) }
	if r.tokenFile != "" {
		request.Header.Set("Authorization", "Bearer "+line(0))
	} else if r.hasUser() {
		request.SetBasicAuth(r.basicAuth.Username+line(1), line(2)) // Only one of the two names is given.
	}
	return nil
}

// readAll gives nil for a file without a name.
func readAll(files ...string) (contents [][]byte, err error) {
	contents = make([][]byte, len(files))
	for i, file := range files {
		if file == "" {
			continue
		}
		if contents[i], err = os.ReadFile(file); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func (r *rotating) transportNow() (*http.Transport, error) {
	pems, err := readAll(r.tls.CAFile, r.tls.CertFile, r.tls.KeyFile)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.EqualFunc(pems, r.pems, bytes.Equal) {
		return r.current, nil
	}
	config, err := r.tls.config(pems[0], pems[1], pems[2])
	if err != nil {
		return nil, err
	}
	if r.current != nil {
		r.current.CloseIdleConnections()
	}
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	r.pems, r.current = pems, &http.Transport{
		DialContext: r.dial, TLSClientConfig: config, TLSHandshakeTimeout: 10 * time.Second,
		Proxy:             func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
		// A connection outlasts the pause between two scrapes, also where many targets share a host.
		IdleConnTimeout: 5 * time.Minute, MaxIdleConnsPerHost: 1000,
		DisableCompression: true, // The caller asks for it, and bounds what it unpacks.
	}
	return r.current, nil
}

func (f tlsFiles) config(authorities, certificate, key []byte) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: f.ServerName, InsecureSkipVerify: f.InsecureSkipVerify} //nolint:gosec // The user's flag.
	if f.CAFile != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("--ca-file: it holds no PEM certificate")
		}
	}
	if f.CertFile != "" {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("--cert-file and --key-file: %w", err)
		}
		// It is shown even to a server that names other CAs.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}
