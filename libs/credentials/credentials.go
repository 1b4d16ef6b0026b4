// Package credentials has the flags with which a program authenticates to an HTTP server, and checks the server.
package credentials

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// Flags name files, which are read for each request, so a Secret may rotate.
type Flags struct {
	tokenFile string
	basicAuth basicAuth
	tls       tlsFiles
}

// AddFlags adds flags that are named after the settings of Prometheus' scrape_config.
func (f *Flags) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.tokenFile, "bearer-token-file", "", "`file` with a bearer token")
	flags.StringVar(&f.basicAuth.Username, "username", "", "`name` for basic authentication")
	flags.StringVar(&f.basicAuth.UsernameFile, "username-file", "", "`file` with the name for basic authentication")
	flags.StringVar(&f.basicAuth.PasswordFile, "password-file", "", "`file` with the password for basic authentication")
	flags.StringVar(&f.tls.CAFile, "ca-file", "", "`file` with the CA certificates to check servers against (default the system's)")
	flags.StringVar(&f.tls.CertFile, "cert-file", "", "`file` with a client certificate")
	flags.StringVar(&f.tls.KeyFile, "key-file", "", "`file` with the client certificate's key")
	flags.StringVar(&f.tls.ServerName, "server-name", "", "`name` that servers' certificates must have (default the host in the URL)")
	flags.BoolVar(&f.tls.InsecureSkipVerify, "insecure-skip-verify", false, "accept any certificate from a server")
}

func (f *Flags) hasUser() bool { return f.basicAuth.Username != "" || f.basicAuth.UsernameFile != "" }

func (f *Flags) check() error {
	switch {
	case f.basicAuth.Username != "" && f.basicAuth.UsernameFile != "":
		return errors.New("give either --username or --username-file")
	case f.basicAuth.PasswordFile != "" && !f.hasUser():
		return errors.New("--password-file needs --username or --username-file")
	case f.tokenFile != "" && f.hasUser():
		return errors.New("give either --bearer-token-file or basic authentication")
	case (f.tls.CertFile == "") != (f.tls.KeyFile == ""):
		return errors.New("--cert-file and --key-file need each other")
	}
	for flag, file := range map[string]string{
		"--bearer-token-file": f.tokenFile, "--username-file": f.basicAuth.UsernameFile, "--password-file": f.basicAuth.PasswordFile,
		"--ca-file": f.tls.CAFile, "--cert-file": f.tls.CertFile, "--key-file": f.tls.KeyFile,
	} {
		if file == "" {
			continue
		}
		if _, err := os.ReadFile(file); err != nil {
			// Without the name, which may be the secret itself, given by mistake.
			return fmt.Errorf("%s: cannot read the file: %w", flag, errors.Unwrap(err))
		}
	}
	return nil
}

// Client returns a client that uses them.
func (f *Flags) Client() (*http.Client, error) {
	t, err := f.Transport(nil)
	return &http.Client{Transport: t}, err
}

// Transport is for a client that chooses the address to connect to.
func (f *Flags) Transport(dial func(ctx context.Context, network, address string) (net.Conn, error)) (http.RoundTripper, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	known := &rotating{Flags: *f, dial: dial}
	if _, err := known.transportNow(); err != nil {
		return nil, err
	}
	anonymous := Flags{tls: tlsFiles{CAFile: f.tls.CAFile, InsecureSkipVerify: f.tls.InsecureSkipVerify}}
	return transport{atTarget: known, elsewhere: &rotating{Flags: anonymous, dial: dial}}, nil
}

// transport keeps credentials from following a redirect away from the target, even to another port or a subdomain.
type transport struct{ atTarget, elsewhere http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Response != nil {
		request = request.Clone(request.Context())
		request.Header.Del("Referer") // It has the target's query, which may hold a token.
	}
	for hop := request; hop.Response != nil; hop = hop.Response.Request {
		if !sameServer(hop.Response.Request.URL, hop.URL) {
			return t.elsewhere.RoundTrip(request)
		}
	}
	return t.atTarget.RoundTrip(request)
}

// sameServer allows for a server that sends its clients on to its port for TLS.
func sameServer(from, to *url.URL) bool {
	return strings.EqualFold(from.Hostname(), to.Hostname()) &&
		(from.Scheme == to.Scheme && portOf(from) == portOf(to) || from.Scheme == "http" && to.Scheme == "https")
}

func portOf(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}
