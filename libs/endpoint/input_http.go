package endpoint

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"bitflow.com/bitflow/libs/stream"
)

// errRefused is an answer that trying again will not change.
var errRefused = errors.New("the server refuses")

var sharedTransport = httpTransport(&dialer)

func httpTransport(dialer *net.Dialer) *http.Transport {
	return &http.Transport{
		DialContext:           dialer.DialContext,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: connectTimeout,
		IdleConnTimeout:       connectTimeout,
	}
}

// get asks for an HTTP endpoint. The operator, if there is one, is asked for credentials that the server demands.
func get(ctx context.Context, transport *http.Transport, e Endpoint, operator Operator) (*http.Response, error) {
	target := *e.url
	target.Scheme = e.httpScheme()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	credentials, err := e.security.credentials()
	if err != nil {
		return nil, err
	}
	// The client itself sends a password that stands in the URL, and does not take it along to another port or a subdomain.
	if header := credentials.Authorization(); header != "" && (e.security.hasParameters || credentials.Token != "") {
		request.Header.Set("Authorization", header)
	}
	client := new(http.Client)
	if e.security.hasParameters {
		transport, client.CheckRedirect = transport.Clone(), noRedirect
		transport.DisableKeepAlives = true
		if transport.TLSClientConfig, err = e.security.tlsConfig(nil); err != nil {
			return nil, err
		}
	}
	client.Transport = operator.Authorizing(transport)
	response, err := client.Do(request)
	return response, withoutURL(err)
}

// noRedirect keeps credentials and client certificates from being led elsewhere.
func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// readHTTP reads a stream, or follows a source list: only the reply tells which of the two a URL is.
func (in input) readHTTP(ctx context.Context) error {
	// The request outlasts ctx, for as long as its connection is drained.
	lasting, cancel := context.WithCancel(in.aborted)
	defer cancel()
	keep := context.AfterFunc(ctx, cancel)
	transport := httpTransport(&dialer)
	defer transport.CloseIdleConnections()
	transport.DialContext = func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(dialing, network, address)
		if err != nil {
			return nil, err
		}
		drained := &drainedConn{Conn: conn}
		drained.reader, drained.release = in.drainAtEnd(ctx, conn)
		return drained, nil
	}
	response, err := get(lasting, transport, in.Endpoint, in.opts.Operator)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	keep()
	body := bufio.NewReader(response.Body)

	switch list := in.format != stream.JSON && isList(response, body); {
	case list && in.listed:
		return errNestedList
	case list:
		_ = response.Body.Close()
		in.followList(ctx)
		return nil
	case response.StatusCode == http.StatusUnauthorized, response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w: it answered %s", errRefused, response.Status)
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered %s", response.Status)
	}

	in.opts.Log.Info("Connected")
	defer in.link.Connect()()
	var source io.Reader = body
	if response.ContentLength < 0 && len(response.TransferEncoding) == 0 && !response.Uncompressed {
		source = abrupt{body} // Nothing but the closing of the connection marks the end of this body.
	}
	if err = in.decode(in.aborted, source, nil); errors.Is(err, io.EOF) {
		return errClosed
	}
	return err
}

// drainedConn is a connection that is read through drainAtEnd.
type drainedConn struct {
	net.Conn
	reader  io.Reader
	release func()
}

func (c *drainedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *drainedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func isList(response *http.Response, body *bufio.Reader) bool {
	ok := response.StatusCode == http.StatusOK
	if !ok && response.StatusCode != http.StatusNotFound {
		return false
	}
	if ok && strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		return true
	}
	first, err := body.Peek(1)
	return err == nil && first[0] == '['
}
