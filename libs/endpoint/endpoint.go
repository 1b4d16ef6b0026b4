// Package endpoint carries streams between steps: over TCP and HTTP, through files
// and standard streams, and from whatever a source list currently names.
//
// It is internal to Bitflow: its API may change.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/stream"
)

// Options are the settings that inputs and outputs share. The zero value is usable.
type Options struct {
	// Log hears about connections and dropped samples.
	Log *zap.Logger
	// BindAddress is where a server listens if its endpoint has no host. Empty means every address.
	BindAddress string
	// Dialect is how to read CSV that is ambiguous.
	Dialect stream.Dialect
	// Live makes an output drop a sample rather than wait, for a producer that cannot be paused.
	Live bool
	// Consumer names the reader to producers, which keep its place under that name while it restarts.
	Consumer string
	// Settle, if set, returns once the results of the samples that were handled so far have been passed on.
	// Only then are those samples confirmed to their producers, which so count what a crash has lost.
	Settle func(context.Context) error
	// Secure, if set, is [Inlet.Secured] for a step that holds more than its output does.
	Secure func(ctx context.Context, urgent <-chan struct{}, mark func()) error
	// Operator is asked for the credentials of a source.
	Operator Operator
	// Links, if set, hears of every connection.
	Links *Links
	// Started, if set, is called once Links has the inputs that are read at once.
	Started func()
	Following
}

// about returns options whose log names the endpoint.
func (o Options) about(role string, e Endpoint) Options {
	if o.Log == nil {
		o.Log = zap.NewNop()
	}
	o.Log = o.Log.With(zap.Stringer(role, e))
	return o
}

const (
	schemeTCP    = "tcp"
	schemeListen = "listen"
	schemeHTTP   = "http"
	schemeHTTPS  = "https"
	schemeList   = "dynamic"
	schemeFile   = "file"
	schemeStd    = "std"
)

// Endpoint is where a stream comes from or goes to.
type Endpoint struct {
	scheme   string
	format   stream.Format // what an output writes
	path     string        // of a file
	url      *url.URL      // of a network endpoint
	name     string        // safe to show
	alias    string        // the name of the source, if known
	security security
	source   Source // of a registered protocol's input
	sink     Sink   // of its output
}

var (
	formatPrefixes = map[string]stream.Format{"csv": stream.CSV, "bin": stream.Binary, "json": stream.JSON, "influx": stream.Influx}
	hostAndPort    = regexp.MustCompile(`^([\w.-]*|\[[\w:.%]+\]):\d+$`)
	// withWildcard is a URL up to its query, if a # in it is MQTT's wildcard, and not the start of parameters.
	withWildcard = regexp.MustCompile(`^[^?#]*#[^?=]*(\?|$)`)
	secretKey    = regexp.MustCompile(`(?i)((?:^|&)[^&=]*(?:pass|pwd|secret|token|key|auth|sig)[^&=]*=)[^&]*`)
)

// ParseInput reads the endpoint of an input. HOST:PORT is dialled, any other plain text is a file, and "-" is standard input.
func ParseInput(text string) (Endpoint, error) {
	e, err := parse(text)
	switch protocol, registered := protocols[e.scheme]; {
	case err != nil:
	case registered && protocol.Input == nil:
		err = fmt.Errorf("%s can only be an output", e)
	case registered:
		e.source, err = protocol.Input(e.address())
		err = e.blame(err)
	case e.url != nil && e.scheme != schemeListen && e.url.Hostname() == "":
		err = fmt.Errorf("%s has no host to dial; to accept senders, use listen://", e)
	}
	return e, err
}

func (e Endpoint) address() Address {
	plain := *e.url
	plain.User = nil
	return Address{URL: &plain, Format: e.format, TLS: e.security.tls}
}

// blame names e in an error, unless that is nil.
func (e Endpoint) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", e, err)
}

// ParseOutput reads the endpoint of an output. A plain path is a file, and "-" is standard output.
func ParseOutput(text string) (Endpoint, error) {
	e, err := parse(text)
	switch protocol, registered := protocols[e.scheme]; {
	case err != nil:
	case e.scheme == schemeHTTPS && e.security.certFile == "":
		err = fmt.Errorf("%s can only be an input, unless it has #cert_file=…&key_file=… to serve with", e)
	case e.scheme == schemeList, registered && protocol.Output == nil:
		err = fmt.Errorf("%s can only be an input", e)
	case registered:
		e.sink, err = protocol.Output(e.address())
		err = e.blame(err)
	case e.scheme == schemeTCP && e.url.Hostname() == "":
		err = fmt.Errorf("%s has no host to dial; to serve clients, use listen://", e)
	case e.isHTTP() && slices.ContainsFunc(securityParameters, e.url.Query().Has):
		err = fmt.Errorf("%s: in an HTTP URL, the parameters for TLS and credentials follow a #, not a ?", e)
	case e.isHTTP() && (e.url.Port() == "" || e.url.User != nil):
		err = fmt.Errorf("%s: a server needs a port and takes no password, as in http://:7000/data", e)
	}
	return e, err
}

func parse(text string) (Endpoint, error) {
	scheme, rest, hasScheme := strings.Cut(text, "://")
	switch {
	case hasScheme:
		scheme = strings.ToLower(scheme)
	case hostAndPort.MatchString(text):
		scheme, rest = schemeTCP, text
	case text == "-":
		scheme, rest = schemeStd, text
	default:
		scheme, rest = schemeFile, text
	}

	e := Endpoint{scheme: scheme, name: scheme + "://" + rest}
	if err := e.cutPrefix(); err != nil {
		return Endpoint{}, err
	}
	switch e.scheme {
	case schemeFile:
		e.path = rest
		if rest == "" {
			return Endpoint{}, errors.New("the file has no name")
		}
	case schemeStd:
		if rest != "-" {
			return Endpoint{}, errors.New("the standard streams are written std://-")
		}
	default:
		if err := e.parseAddress(scheme, rest); err != nil {
			return Endpoint{}, err
		}
	}
	if e.format == 0 {
		e.format = e.defaultFormat()
	}
	// This is here, and not with the callers, so that none can forget it.
	if NamesSource(text, os.Getenv(envSource)) {
		return e.OfSource(os.Getenv)
	}
	return e, nil
}

// NamesSource reports whether an endpoint was made from the URL of the pod's source, and is not just a longer address, as that of
// another topic is. A URL with parameters always counts, since whoever wrote it could name a file in them.
func NamesSource(text, source string) bool {
	_, after, found := strings.Cut(text, source)
	return source != "" && found && (after == "" || strings.ContainsAny(source+after[:1], "?#"))
}

// schemes returns those that this program knows.
func schemes() []string {
	own := []string{schemeTCP, schemeListen, schemeHTTP, schemeHTTPS, schemeList, schemeFile, schemeStd}
	return append(own, slices.Sorted(maps.Keys(protocols))...)
}

// cutPrefix takes the format off the scheme.
func (e *Endpoint) cutPrefix() error {
	known := schemes()
	if slices.Contains(known, e.scheme) {
		return nil
	}
	prefix, plain, _ := strings.Cut(e.scheme, "+")
	format := formatPrefixes[prefix]
	switch protocol, registered := protocols[plain]; {
	case !slices.Contains(known, plain):
		return fmt.Errorf("unknown scheme %q: this program has %s", e.scheme, strings.Join(known, ", "))
	case format == 0:
		return fmt.Errorf("unknown format %q: use csv+, bin+, json+ or influx+", prefix)
	case registered && protocol.Format == 0:
		return fmt.Errorf("%s:// has a format of its own, and takes no %s+", plain, prefix)
	}
	e.scheme, e.format = plain, format
	return nil
}

func (e *Endpoint) parseAddress(writtenScheme, rest string) (err error) {
	if _, registered := protocols[e.scheme]; registered {
		rest = withWildcard.ReplaceAllStringFunc(rest, strings.NewReplacer("#", "%23").Replace)
	}
	if e.url, err = url.Parse(e.scheme + "://" + rest); err != nil {
		if strings.Contains(rest, "@") { // The cause may quote a piece of the password.
			return fmt.Errorf("the %s address is no valid URL; a password must be percent-encoded", e.scheme)
		}
		return fmt.Errorf("the %s address is no valid URL: %w", e.scheme, withoutURL(err))
	}
	shown := *e.url
	shown.Scheme, shown.User, shown.Fragment = writtenScheme, nil, ""
	err = e.cutSecurity()
	shown.RawQuery = secretKey.ReplaceAllString(e.url.RawQuery, "${1}xxxxx")
	e.name = shown.String()
	if err != nil {
		return e.blame(err)
	}

	port := e.url.Port()
	if port == "" && e.scheme != schemeTCP && e.scheme != schemeListen {
		return nil
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%s needs a port from 0 to 65535", e)
	}
	return nil
}

// withoutURL returns the cause of an error whose own text would show a URL with its secrets.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

func (e Endpoint) defaultFormat() stream.Format {
	if protocol, registered := protocols[e.scheme]; registered {
		return protocol.Format
	}
	if e.scheme == schemeTCP || e.scheme == schemeListen || strings.EqualFold(filepath.Ext(e.path), ".bin") {
		return stream.Binary
	}
	return stream.CSV
}

// String returns the endpoint without user, password or secret query values.
func (e Endpoint) String() string { return e.name }

// Named returns e with the name of the source that it is, for its origin and its link.
func (e Endpoint) Named(source string) Endpoint {
	e.alias = source
	return e
}

// WithTokenFile returns e with a bearer token for its HTTP requests.
func (e Endpoint) WithTokenFile(path string) Endpoint {
	e.security.tokenFile = path
	return e
}

// Local reports whether e is a file or a standard stream. Only such an input has an end.
func (e Endpoint) Local() bool { return e.url == nil }

// Acknowledges reports whether e, as an output, has a receiver that acknowledges samples and keeps them.
func (e Endpoint) Acknowledges() bool { return e.sink != nil }

// Serves reports whether e, as an output, waits for clients.
func (e Endpoint) Serves() bool { return e.scheme == schemeListen || e.isHTTP() }

// ClientURL returns the input with which others read the server output e, if they reach its host at address.
func (e Endpoint) ClientURL(address string) (string, error) {
	if !e.Serves() || e.url.Port() == "0" {
		return "", fmt.Errorf("%s is not a server with a fixed port, such as listen://:9000", e)
	}
	client := url.URL{Scheme: schemeTCP, Host: net.JoinHostPort(address, e.url.Port())}
	if e.isHTTP() {
		client.Scheme, client.Path = e.httpScheme(), e.url.Path
	} else if e.security.tls {
		client.RawQuery = "tls=true"
	}
	if e.format == stream.Influx { // No reader detects it.
		client.Scheme = "influx+" + client.Scheme
	}
	return client.String(), nil
}

// Host returns the host that the server e listens on, or "" if it listens on every address.
func (e Endpoint) Host(opts Options) string {
	if e.url == nil {
		return ""
	}
	if host := e.url.Hostname(); host != "" {
		return host
	}
	return opts.BindAddress
}
