package gateway

import (
	"net/http"
	"net/netip"
	"slices"
	"testing"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestOnlyAnOutputsRecordsAreLeftOutOfItsLabels(t *testing.T) {
	source := &pb.SourceStatus{Labels: map[string]string{"host": "h", "bitflow-nodename": "n"}}
	if got := displayLabels(source); !slices.Equal(got, []string{"bitflow-nodename=n", "host=h"}) {
		t.Errorf("a declared source shows %q", got)
	}
	source.Producer = &pb.Producer{Step: "detect"}
	if got := displayLabels(source); !slices.Equal(got, []string{"host=h"}) {
		t.Errorf("an output shows %q", got)
	}
}

func TestPasswordsAreRedacted(t *testing.T) {
	for url, want := range map[string]string{
		"tcp://h:9000":                      "tcp://h:9000",
		"http://user@h:80/x":                "http://user@h:80/x",
		"http://user:secret@h/x":            "http://user:REDACTED@h/x",
		"http://:secret@h":                  "http://:REDACTED@h",
		"http://user:se@c/r%zzet@h/x":       "http://user:REDACTED@h/x",
		"user:secret@h:3306":                "user:REDACTED@h:3306",
		"http://h/?a=1&Password=secret&b=2": "http://h/?a=1&Password=REDACTED&b=2",
		"http://h/?api_key=secret#part":     "http://h/?api_key=REDACTED#part",
	} {
		if got := redact(url); got != want {
			t.Errorf("redact(%q) = %q, want %q", url, got, want)
		}
	}
}

func TestTheCallerIsTheLastHopThatIsNotATrustedProxy(t *testing.T) {
	proxies := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	for name, test := range map[string]struct{ remote, forwarded, want string }{
		"a stranger's header does not count":  {"192.0.2.1:1", "192.0.2.9", "192.0.2.1"},
		"a proxy's does":                      {"10.0.0.1:1", "192.0.2.9", "192.0.2.9"},
		"through two proxies":                 {"10.0.0.1:1", "192.0.2.9, 10.0.0.2", "192.0.2.9"},
		"but not what the caller put in it":   {"10.0.0.1:1", "192.0.2.7, 192.0.2.9", "192.0.2.9"},
		"a header that is no address is left": {"10.0.0.1:1", "<b>", "10.0.0.1"},
		"IPv6 has no brackets and no zone":    {"[fe80::1%eth0]:1", "", "fe80::1"},
	} {
		request := &http.Request{RemoteAddr: test.remote, Header: http.Header{"X-Forwarded-For": {test.forwarded}}}
		if got := callerOf(request, proxies); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
