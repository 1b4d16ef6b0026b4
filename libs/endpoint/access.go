package endpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// secretKept is how long a source's Secret is used before the gateway is asked again.
const secretKept = 10 * time.Second

// Access makes an endpoint's connections, with the TLS and the credentials that its URL or its source's Secret gives.
// It reads their files for each connection and request, so they may rotate. Its methods may be called from any goroutine.
type Access struct {
	endpoint Endpoint
	opts     Options

	mu      sync.Mutex
	secret  Credentials
	fetched time.Time
}

func (e Endpoint) access(opts Options) *Access { return &Access{endpoint: e, opts: opts} }

// Credentials are a user with a password, or a token, or neither.
type Credentials struct{ Username, Password, Token string }

// Authorization returns the value of that HTTP header, or "" for no credentials.
func (c Credentials) Authorization() string {
	switch {
	case c.Token != "":
		return "Bearer " + c.Token
	case c != Credentials{}:
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password))
	}
	return ""
}

func credentialsIn(authorization string) (c Credentials) {
	switch kind, value, _ := strings.Cut(authorization, " "); strings.ToLower(kind) {
	case "bearer":
		c.Token = value
	case "basic":
		pair, _ := base64.StdEncoding.DecodeString(value) // What is broken matches nothing.
		c.Username, c.Password, _ = strings.Cut(string(pair), ":")
	}
	return c
}

func (s security) credentials() (c Credentials, err error) {
	var errs [3]error
	c.Username, errs[0] = secretFile{"username_file", s.usernameFile}.line(s.username)
	c.Password, errs[1] = secretFile{"password_file", s.passwordFile}.line(s.password)
	c.Token, errs[2] = secretFile{"token_file", s.tokenFile}.line("")
	return c, errors.Join(errs[:]...)
}

// Credentials returns those that hold now.
func (a *Access) Credentials(ctx context.Context) (Credentials, error) {
	own, err := a.endpoint.security.credentials()
	if err != nil || own != (Credentials{}) || !a.endpoint.security.ofSource || a.opts.Operator.URL == "" {
		return own, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.fetched) < secretKept {
		return a.secret, nil
	}
	header, err := a.opts.Operator.credentialsFor(ctx, a.endpoint.url)
	if err != nil && a.fetched.IsZero() {
		return Credentials{}, fmt.Errorf("ask for the source's Secret: %w", err)
	}
	if err == nil { // Otherwise the last ones stay, so that streams outlast the operator.
		a.secret = credentialsIn(header)
	}
	a.fetched = time.Now()
	return a.secret, nil
}

// ErrUnauthorized is Admit's error for wrong credentials. Any other means that they cannot be checked now.
var ErrUnauthorized = errors.New("the credentials are missing or wrong")

// Admit checks the Authorization header of a request to a server. Without credentials of its own, it admits all.
func (a *Access) Admit(ctx context.Context, authorization string) error {
	wanted, err := a.Credentials(ctx)
	if err != nil || wanted == (Credentials{}) {
		return err
	}
	want, got := sha256.Sum256([]byte(wanted.Authorization())), sha256.Sum256([]byte(credentialsIn(authorization).Authorization()))
	if subtle.ConstantTimeCompare(want[:], got[:]) == 0 {
		return ErrUnauthorized
	}
	return nil
}

// Guard answers the requests that Admit does not admit.
func (a *Access) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch err := a.Admit(r.Context(), r.Header.Get("Authorization")); {
		case errors.Is(err, ErrUnauthorized):
			w.Header().Set("WWW-Authenticate", `Basic realm="bitflow", Bearer`)
			http.Error(w, "The credentials are missing or wrong", http.StatusUnauthorized)
		case err != nil:
			a.opts.Log.Warn("Cannot check credentials: " + err.Error())
			http.Error(w, "Credentials cannot be checked now", http.StatusServiceUnavailable)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// tlsConfig reads the files. ca_file is what the other side is checked against, whichever side that is.
func (s security) tlsConfig(protocols []string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: s.serverName, NextProtos: protocols}
	if s.caFile != "" {
		authorities, err := secretFile{"ca_file", s.caFile}.read()
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(withoutBOM(authorities)) {
			return nil, errors.New("ca_file holds no PEM certificate")
		}
		config.ClientCAs, config.ClientAuth = config.RootCAs, tls.RequireAndVerifyClientCert
	}
	if s.certFile != "" {
		cert, certErr := secretFile{"cert_file", s.certFile}.read()
		key, keyErr := secretFile{"key_file", s.keyFile}.read()
		pair, err := tls.X509KeyPair(withoutBOM(cert), withoutBOM(key))
		if err = cmp.Or(certErr, keyErr, err); err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func withoutBOM(text []byte) []byte { return []byte(strings.TrimPrefix(string(text), "\ufeff")) }

// ClientTLS is for a library that starts TLS itself. It returns nil if the endpoint has none. Call it for each connection.
func (a *Access) ClientTLS(host string, protocols ...string) (*tls.Config, error) {
	if !a.endpoint.security.tls {
		return nil, nil //nolint:nilnil // as libraries take it
	}
	config, err := a.endpoint.security.tlsConfig(protocols)
	if err == nil {
		config.ServerName = cmp.Or(config.ServerName, host)
	}
	return config, err
}

// Dial connects to HOST:PORT, and completes the TLS handshake if the endpoint has TLS. The protocols are for ALPN, such as h2.
func (a *Access) Dial(ctx context.Context, address string, protocols ...string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address) // The dialer meets the same error.
	config, err := a.ClientTLS(host, protocols...)
	if err != nil {
		return nil, err
	} else if config == nil {
		return Dial(ctx, address)
	}
	return (&tls.Dialer{NetDialer: &dialer, Config: config}).DialContext(ctx, "tcp", address)
}

// Listen opens the URL's port, on its host or else on the bind address. If the endpoint has TLS, so do the
// connections, which are then *tls.Conn. The protocols are for ALPN. The caller checks credentials, with Admit or Guard.
func (a *Access) Listen(ctx context.Context, protocols ...string) (net.Listener, error) {
	s := a.endpoint.security
	if s.tls && s.certFile == "" {
		return nil, errors.New("a server with TLS needs cert_file and key_file")
	}
	if s.ofSource && !s.hasParameters && a.opts.Operator.URL == "" {
		a.opts.Log.Warn("Admitting every sender. If the source has a secretName, that takes agent: true in the step")
	}
	if _, err := s.tlsConfig(protocols); err != nil {
		return nil, err
	}
	if _, err := s.credentials(); err != nil {
		return nil, err
	}
	listener, err := listen(ctx, a.endpoint, a.opts)
	if err != nil || !s.tls {
		return listener, err
	}
	return tls.NewListener(listener, &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return s.tlsConfig(protocols) },
	}), nil
}

// Client returns an HTTP client that sends the credentials, and follows no redirect, which could lead them elsewhere.
// Give it https URLs if [Address.TLS] is set. It has no timeout but that of connecting.
func (a *Access) Client() *http.Client {
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return a.Dial(ctx, address) }
	return &http.Client{
		Transport:     credentialed{&http.Transport{DialContext: dial, DialTLSContext: dial, IdleConnTimeout: 90 * time.Second}, a},
		CheckRedirect: noRedirect,
	}
}

type credentialed struct {
	*http.Transport
	access *Access
}

func (c credentialed) RoundTrip(request *http.Request) (*http.Response, error) {
	credentials, err := c.access.Credentials(request.Context())
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	if header := credentials.Authorization(); header != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", header)
	}
	return c.Transport.RoundTrip(request)
}
