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

var httpClient = &http.Client{Transport: httpTransport(&dialer)}

func httpTransport(dialer *net.Dialer) *http.Transport {
	return &http.Transport{
		DialContext:           dialer.DialContext,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: connectTimeout,
		IdleConnTimeout:       connectTimeout,
	}
}

func get(ctx context.Context, e Endpoint) (*http.Response, error) {
	target := *e.url
	if e.scheme == schemeList {
		target.Scheme = schemeHTTP
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	if e.token != "" {
		request.Header.Set("Authorization", "Bearer "+e.token)
	}
	response, err := httpClient.Do(request)
	return response, withoutURL(err)
}

// readHTTP reads a stream, or follows a source list: only the reply tells which of the two a URL is.
func (in input) readHTTP(ctx context.Context) error {
	response, err := get(ctx, in.Endpoint)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body := bufio.NewReader(response.Body)

	switch list := isList(response, body); {
	case list && in.listed:
		return errNestedList
	case list:
		_ = response.Body.Close()
		in.followList(ctx)
		return nil
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answered %s", response.Status)
	}

	in.opts.Log.Info("Connected")
	var source io.Reader = body
	if response.ContentLength < 0 && len(response.TransferEncoding) == 0 && !response.Uncompressed {
		source = abrupt{body} // Nothing but the closing of the connection marks the end of this body.
	}
	if err = in.decode(source); errors.Is(err, io.EOF) {
		return errClosed
	}
	return err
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
