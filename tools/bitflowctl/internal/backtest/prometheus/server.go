package prometheus

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

const (
	// patience is more than the two minutes after which Prometheus gives a query up, and says so.
	patience = 150 * time.Second
	// maxReply bounds memory where far more series appear than the chunks before had.
	maxReply = 64 << 20
	// maxWarnings bounds what is passed on from a server that warns of each series.
	maxWarnings = 20
)

type server struct {
	api     v1.API
	address string
	warn    func(string)
	warned  map[string]bool
}

// Address is the URL without what may be secret.
func (h *History) Address() string {
	u, err := url.Parse(h.URL)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func (h *History) connect() (*server, error) {
	if u, err := url.Parse(h.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("--prometheus: want a URL such as http://localhost:9090")
	}
	authenticated, err := h.Access.Client()
	if err != nil {
		return nil, err
	}
	client, err := api.NewClient(api.Config{Address: h.URL, Client: &http.Client{
		Transport: bounded{authenticated.Transport}, Timeout: patience,
		// A redirect mostly leads to a login page.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	return &server{api: v1.NewAPI(client), address: h.Address(), warn: h.Warn, warned: map[string]bool{}}, err
}

type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
	}
	return response, err
}

// evaluate makes a range query.
func (s *server) evaluate(ctx context.Context, query string, start, end time.Time, step time.Duration) (model.Matrix, error) {
	return s.matrix(s.api.QueryRange(ctx, query, v1.Range{Start: start, End: end, Step: step}))
}

// raw returns samples as they are stored.
func (s *server) raw(ctx context.Context, selector string, length time.Duration, end time.Time) (model.Matrix, error) {
	return s.matrix(s.api.Query(ctx, fmt.Sprintf("%s[%v]", selector, model.Duration(max(length, time.Millisecond))), end))
}

func (s *server) matrix(value model.Value, warnings v1.Warnings, infos v1.Infos, err error) (model.Matrix, error) {
	for _, warning := range append(warnings, infos...) {
		if len(s.warned) < maxWarnings && !s.warned[warning] {
			s.warned[warning] = true
			s.warn("Prometheus says: " + warning)
		}
	}
	matrix, ok := value.(model.Matrix)
	if err == nil && !ok {
		err = &v1.Error{Type: v1.ErrBadResponse, Msg: "it holds no series over time"}
	}
	return matrix, err
}

// mayBeTooMuch reports whether asking for less might help. Prometheus, Thanos and Mimir each word their limits
// differently, so this goes by the kind of error. One that has another cause comes back for a single step, and is shown then.
func mayBeTooMuch(err error) bool {
	if refusal, ok := errors.AsType[*v1.Error](err); ok {
		return refusal.Type == v1.ErrExec || refusal.Type == v1.ErrTimeout || refusal.Type == v1.ErrServer
	}
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	return tooLong
}

// explain says what went wrong, and gives it its exit code.
func (s *server) explain(q query, err error) error {
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return fmt.Errorf("the query %s gives more than %d MiB for a single step; ask for fewer series: %w", q.text, maxReply>>20, err)
	}
	refusal, answered := errors.AsType[*v1.Error](err)
	if !answered {
		if withURL, ok := errors.AsType[*url.Error](err); ok { // Its query may hold a secret.
			err = withURL.Err
		}
		return exit.Unreachable.Errorf("cannot read from %s: %w", s.address, err)
	}
	// The client tells the status only in its message.
	switch status := strings.TrimPrefix(refusal.Msg, "client error: "); {
	case status == "401", status == "403":
		return exit.Denied.Errorf("%s refuses access with status %s; check the token, or the user and the password", s.address, status)
	case status == "404", refusal.Type == v1.ErrBadResponse:
		return fmt.Errorf("%s does not answer as Prometheus does; give the URL that comes before /api/v1 (%s)", s.address, shortened(refusal.Msg))
	case refusal.Type == v1.ErrBadData:
		return exit.Usage.Errorf("Prometheus refuses the query %s: %s", q.text, refusal.Msg)
	case refusal.Detail != "":
		return fmt.Errorf("the query %s failed: %w: %s", q.text, err, shortened(refusal.Detail))
	default:
		return fmt.Errorf("the query %s failed: %w", q.text, err)
	}
}

// shortened makes one line of what may be a proxy's whole page.
func shortened(text string) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(text), " "))
}
