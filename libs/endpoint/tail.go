package endpoint

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"bitflow.com/bitflow/libs/loopback"
	"bitflow.com/bitflow/libs/stream"
)

// Why Tail does not read a source.
var (
	ErrNotAllowed = errors.New("its address is outside the allowed ranges")
	ErrNoStream   = errors.New("it is no stream of samples over tcp or http")
)

// Tailing says how to read a source on someone's behalf.
type Tailing struct {
	// Allowed are the ranges that may be dialled.
	Allowed []netip.Prefix
	// Observe asks the producer to keep its samples for its consumers, and to show only those that pass.
	Observe bool
	// Authorization is that header of an HTTP request, if it needs one.
	Authorization string
	// Admit hears how many bytes a sample has taken so far with its header, as it arrives, and may refuse it.
	Admit func(size int) error
}

// Tail reads a source on behalf of someone who cannot reach it, until the stream or ctx ends. It
// connects once, and only into the allowed ranges. It follows no redirect and no source list, and its
// errors quote nothing that the other side has sent.
func Tail(ctx context.Context, source string, how Tailing, handle func(*stream.Sample) error) error {
	e, err := tailable(source)
	if err != nil {
		return err
	}
	body, err := openWithin(ctx, e, how)
	if err != nil {
		return err
	}
	defer closeWith(ctx, body)()

	buffered := bufio.NewReader(abrupt{body})
	switch first, _ := buffered.Peek(1); {
	case string(first) == "[" && e.format != stream.JSON:
		return ErrNoStream // a source list, which would pass for a header
	case string(first) == wordChallenge[:1]:
		if start, _ := buffered.Peek(len(greeting)); strings.HasPrefix(wordChallenge, string(start)) {
			return untailable("it demands credentials, which tail gives only over HTTP; tail the output of a step that reads it")
		}
	}
	metered := &meter{source: buffered, admit: how.Admit}
	reader := stream.NewReader(metered)
	reader.Format = e.format
	for sample := new(stream.Sample); err == nil; {
		if err = reader.Read(sample); err == nil {
			metered.size, err = 0, handle(sample)
		} else if metered.refusal != nil {
			err = metered.refusal
		} else if _, broken := errors.AsType[*net.OpError](err); broken || errors.Is(err, errClosed) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errClosed
		} else {
			err = ErrNoStream
		}
	}
	return err
}

// untailable is a kind of ErrNoStream that says more.
type untailable string

func (u untailable) Error() string      { return string(u) }
func (untailable) Is(target error) bool { return target == ErrNoStream }

// tailable goes by the scheme's name, as the program that tails has registered no protocol.
func tailable(source string) (Endpoint, error) {
	const instead = "; tail the output of a step that reads it"
	scheme, _, _ := strings.Cut(strings.ToLower(source), "://")
	for word := range strings.SplitSeq(scheme, "+") {
		switch word {
		case "nats", "kafka", "mqtt":
			return Endpoint{}, untailable("it is on a broker, where reading could take messages from their consumers" + instead)
		case "remote-write", "otlp":
			return Endpoint{}, untailable("its samples are pushed to the step that listens for them" + instead)
		}
	}
	e, err := ParseInput(source)
	switch {
	case err != nil, !slices.Contains([]string{schemeTCP, schemeHTTP, schemeHTTPS}, e.scheme):
		return e, ErrNoStream
	case len(e.security.files()) > 0:
		return e, untailable("its URL names files, which only the pods that read it have" + instead)
	}
	return e, nil
}

// meter counts the bytes that are read for one sample.
type meter struct {
	source  io.Reader
	admit   func(size int) error
	size    int
	refusal error
}

func (m *meter) Read(p []byte) (int, error) {
	m.refusal = m.admit(m.size)
	if m.refusal != nil {
		return 0, m.refusal
	}
	n, err := m.source.Read(p[:min(len(p), 64<<10)]) // More would count the samples that follow.
	m.size += n
	return n, err
}

func openWithin(ctx context.Context, e Endpoint, how Tailing) (io.ReadCloser, error) {
	allowed := how.Allowed
	// Even looking a name up reaches out, and where nothing beyond loopback is allowed it can do no good.
	beyond := slices.ContainsFunc(allowed, func(r netip.Prefix) bool { return !r.Addr().IsLoopback() })
	if !beyond && !loopback.IsHost(e.url.Host) {
		return nil, ErrNotAllowed
	}
	guarded := dialer
	// This sees the very address that is dialled, so a name cannot resolve to another after the check.
	guarded.Control = func(_, address string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); err != nil || !within(target.Addr(), allowed) {
			return ErrNotAllowed
		}
		return nil
	}
	encrypted := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: e.security.serverName}
	if e.scheme == schemeTCP {
		dial := guarded.DialContext
		if e.security.tls {
			dial = (&tls.Dialer{NetDialer: &guarded, Config: encrypted}).DialContext
		}
		conn, err := dial(ctx, "tcp", e.url.Host)
		if _, unreached := errors.AsType[*net.OpError](err); err != nil && !unreached {
			return nil, errors.New("the TLS handshake with it failed")
		}
		if err == nil && how.Observe {
			_, _ = fmt.Fprintln(conn, wordObserve) // The first read meets the same error.
		}
		return conn, err
	}

	target := *e.url
	target.Scheme = e.httpScheme()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, ErrNoStream
	}
	if how.Observe {
		request.Header.Set(observeHeader, "true")
	}
	if how.Authorization != "" {
		request.Header.Set("Authorization", how.Authorization)
	}
	transport := httpTransport(&guarded)
	transport.DisableKeepAlives, transport.TLSClientConfig = true, encrypted
	client := &http.Client{Transport: transport, CheckRedirect: noRedirect}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return nil, failed
	} else if err != nil {
		return nil, errors.New("it gave no valid HTTP reply")
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("it answered with status %d", response.StatusCode), response.Body.Close())
	}
	return response.Body, nil
}

// within never admits 0.0.0.0, which is dialled as this machine.
func within(address netip.Addr, ranges []netip.Prefix) bool {
	address = address.Unmap()
	return !address.IsUnspecified() && slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) })
}
