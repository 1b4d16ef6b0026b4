package push

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/version"
)

// TenantHeader is how Mimir, Cortex and others tell their tenants apart.
const TenantHeader = "X-Scope-OrgID"

var tenantName = regexp.MustCompile(`^[!-~]+$`)

// Target is where an output sends to.
type Target struct {
	URL    url.URL
	Tenant string
}

// ParseOutput reads an output's address. The parameters that are also allowed are left to the caller.
func ParseOutput(address endpoint.Address, defaultPath string, also ...string) (Target, url.Values, error) {
	query, err := address.Parameters(append(also, "tenant")...)
	switch {
	case err != nil:
	case address.URL.Hostname() == "":
		err = errors.New("it has no host to send to")
	case query.Has("tenant") && !tenantName.MatchString(query.Get("tenant")):
		err = errors.New("tenant is ASCII, without spaces")
	}
	u := url.URL{Scheme: "http", Host: address.URL.Host, Path: cmp.Or(address.URL.Path, defaultPath), RawPath: address.URL.RawPath}
	if address.TLS {
		u.Scheme = "https"
	}
	return Target{u, query.Get("tenant")}, query, err
}

// UserAgent is what requests say of their sender.
func UserAgent() string { return "bitflow/" + version.String() }

// Client posts to a target.
type Client struct {
	target Target
	out    *endpoint.Outlet
	client *http.Client
}

// NewClient returns a client with the TLS and the credentials of the output.
func NewClient(target Target, out *endpoint.Outlet) *Client {
	return &Client{target, out, out.Client()}
}

// Answer is what a receiver has said.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Post returns an error only if there was no answer.
func (c *Client) Post(ctx context.Context, header http.Header, body []byte) (Answer, error) {
	const maxAnswer = 64 << 10
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.target.URL.String(), bytes.NewReader(body))
	if err != nil {
		return Answer{}, err
	}
	request.Header = header
	header.Set("User-Agent", UserAgent())
	if c.target.Tenant != "" {
		header.Set(TenantHeader, c.target.Tenant)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return Answer{}, errors.Unwrap(err) // The log names the endpoint already.
	}
	defer response.Body.Close()
	c.out.Sent(len(body))
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // The status says enough without it.
	return Answer{response.StatusCode, response.Header, text}, nil
}

// Close ends the connections.
func (c *Client) Close() { c.client.CloseIdleConnections() }

// Failure returns the error for an answer that is no success, with what it said and whether the protocol allows another try.
func (a Answer) Failure(said string, retry bool) error {
	err := fmt.Errorf("status %d: %.300q", a.Status, said)
	if !retry {
		return Final{err}
	}
	if pause := a.pause(time.Now()); pause > 0 {
		return endpoint.RetryAfter(err, pause)
	}
	return err
}

func (a Answer) pause(now time.Time) time.Duration {
	text := a.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if until, err := http.ParseTime(text); err == nil {
		return until.Sub(now)
	}
	return 0
}
