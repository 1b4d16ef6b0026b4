package endpoint_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/fixture"
)

func anySize(int) error { return nil }

func TestTailStopsAtASampleThatIsRefusedForItsSize(t *testing.T) {
	p, tooLarge, samples := produce(t, "listen://:0", endpoint.Options{}), errors.New("too large"), 0
	background(t, func(ctx context.Context) (err error) {
		for n := range 200 {
			err = errors.Join(err, p.Write(ctx, bulky(n)))
		}
		return errors.Join(err, p.Write(ctx, fixture.WideSample(20_000)))
	})
	err := endpoint.Tail(t.Context(), p.address(t), endpoint.Tailing{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Admit: func(size int) error {
		if size > 1<<20 {
			return tooLarge
		}
		return nil
	}}, func(*stream.Sample) error { samples++; return nil })
	if samples != 200 || !errors.Is(err, tooLarge) {
		t.Errorf("got %d samples and %v", samples, err)
	}
}

func TestTailReadsOnlyAStreamInTheAllowedRanges(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch r.URL.Path {
		case "/samples":
			_, _ = io.WriteString(w, "time,tags,load\n2020-01-01 00:00:00,,1\n2020-01-01 00:00:01,,2\n")
		case "/redirect":
			http.Redirect(w, r, "/samples", http.StatusFound)
		case "/list":
			fmt.Fprintf(w, "[%q]\n", "http://"+r.Host+"/samples")
		default:
			_, _ = io.WriteString(w, "time,tags,secret\nsecret,secret,secret\n")
		}
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	_, port, _ := strings.Cut(address, ":")
	here, elsewhere := []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}

	for name, test := range map[string]struct {
		source            string
		allowed           []netip.Prefix
		samples, requests int32
		want              string
	}{
		"a stream":                        {server.URL + "/samples", here, 2, 1, "closed by the other side"},
		"no range":                        {server.URL + "/samples", nil, 0, 0, endpoint.ErrNotAllowed.Error()},
		"another range":                   {server.URL + "/samples", elsewhere, 0, 0, endpoint.ErrNotAllowed.Error()},
		"another range, over TCP":         {address, elsewhere, 0, 0, endpoint.ErrNotAllowed.Error()},
		"a name that leads out of range":  {"http://localhost:" + port + "/samples", elsewhere, 0, 0, endpoint.ErrNotAllowed.Error()},
		"an IPv4 address written as IPv6": {"http://[::ffff:127.0.0.1]:" + port + "/samples", elsewhere, 0, 0, endpoint.ErrNotAllowed.Error()},
		"a redirect":                      {server.URL + "/redirect", here, 0, 1, "status 302"},
		"a source list":                   {server.URL + "/list", here, 0, 1, endpoint.ErrNoStream.Error()},
		"some other service":              {server.URL + "/other", here, 0, 1, endpoint.ErrNoStream.Error()},
		"a file":                          {"file://tail_test.go", here, 0, 0, endpoint.ErrNoStream.Error()},
		"a port to listen on":             {"listen://127.0.0.1:0", here, 0, 0, endpoint.ErrNoStream.Error()},
	} {
		requests.Store(0)
		var samples int32
		err := endpoint.Tail(t.Context(), test.source, endpoint.Tailing{Allowed: test.allowed, Admit: anySize}, func(*stream.Sample) error { samples++; return nil })
		if samples != test.samples || requests.Load() != test.requests || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %d samples, %d requests and %q; want %d, %d and %q", name, samples, requests.Load(), err, test.samples, test.requests, test.want)
		}
	}

	enough := errors.New("enough")
	if err := endpoint.Tail(t.Context(), server.URL+"/samples", endpoint.Tailing{Allowed: here, Admit: anySize}, func(*stream.Sample) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("got %v, want the handler's error", err)
	}
}
