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
)

// errRefused is an answer that trying again will not change.
var errRefused = errors.New("the server refuses")

var httpClient = &http.Client{Transport: httpTransport(&dialer)}

func httpTransport(dialer *net.Dialer) *http.Transport {
	return &http.Transport{
		DialContext:           dialer.DialContext,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: connectTimeout,
		IdleConnTimeout:       connectTimeout,
	}
}

func get(ctx context.Context, client *http.Client, e Endpoint) (*http.Response, error) {
	target := *e.url
	if e.scheme == schemeList {
		target.Scheme = schemeHTTP
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	if err := authorize(request, e.security.tokenFile); err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	return response, withoutURL(err)
}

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
	response, err := get(lasting, &http.Client{Transport: in.opts.Operator.Authorizing(transport)}, in.Endpoint)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	keep()
	body := bufio.NewReader(response.Body)

	switch list := isList(response, body); {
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
