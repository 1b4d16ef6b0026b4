package alert

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"alertmanager://a":                             "[http://a:9093/api/v2/alerts]",
		"Alertmanager://a:1,[::1], b:2,a:1/pre/":       "[http://a:1/pre/api/v2/alerts http://[::1]:9093/pre/api/v2/alerts http://b:2/pre/api/v2/alerts]",
		"alertmanager+https://u:s%2C,t@a,b:1/x":        "[https://u:s,,t@a/x/api/v2/alerts https://u:s,,t@b:1/x/api/v2/alerts]",
		"alertmanager://a:1/api/v2/alerts":             "[http://a:1/api/v2/alerts]",
		"alertmanager://":                              "expected alertmanager://HOST:PORT",
		"alertmanager://a,":                            "expected alertmanager://HOST:PORT",
		"alertmanager://u:secret/1@a":                  "must be percent-encoded",
		"alertmanager://u:1/secret@a":                  "must be percent-encoded",
		"alertmanager://a?token=secret":                "expected alertmanager://HOST:PORT",
		"alertmanager://a:0":                           "a port from 1 to 65535",
		"alertmanager://http://a:9093":                 "write the scheme once",
		"alertmanager://a:9093,alertmanager://b:9093/": "write the scheme once",
		"alertmanager+tls://a":                         "or alertmanager+https://",
	} {
		urls, err := ParseAddress(text)
		got := fmt.Sprint(urls)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestReplicasBehindAName(t *testing.T) {
	for found, want := range map[string]string{
		"":                                      "[invalid IP]",
		"::1 127.0.0.1 127.0.0.1":               "[invalid IP]",
		"::ffff:127.0.0.1 127.0.0.2":            "[127.0.0.1 127.0.0.2]",
		"fd00::1 fd00::2 127.0.0.1 127.0.0.2":   "[fd00::1 fd00::2]",
		"127.0.0.1 127.0.0.2 127.0.0.3 fd00::1": "[127.0.0.1 127.0.0.2 127.0.0.3]",
	} {
		var addresses []netip.Addr
		for text := range strings.FieldsSeq(found) {
			addresses = append(addresses, netip.MustParseAddr(text))
		}
		if got := fmt.Sprint(replicasAt(addresses)); got != want {
			t.Errorf("%q gives %s, want %s", found, got, want)
		}
	}
}

func TestDashboardLinks(t *testing.T) {
	for _, tc := range []struct{ given, variable, value, want string }{
		{"https://d.example/dashboard/", "BITFLOW_AGENT_URL", "http://gateway:8888", "https://d.example/dashboard/"},
		{"", "BITFLOW_AGENT_URL", "http://gateway:8888", "http://gateway:8888/dashboard/"},
		{"", "BITFLOW_DATA_SOURCE", "http://gateway:8888/dataSources/pod", "http://gateway:8888/dashboard/"},
		{"", "BITFLOW_DATA_SOURCE", "tcp://detect:9000", ""},
	} {
		d, err := FindDashboard(tc.given, func(name string) string { return map[string]string{tc.variable: tc.value}[name] })
		if got := d.Link("0f", "a"); got != tc.want || err != nil {
			t.Errorf("%+v gives %q, %v", tc, got, err)
		}
	}
}

func TestALinkOpensItsIncident(t *testing.T) {
	d := Dashboard{url: "https://d.example/", namespace: "shop"}
	for source, want := range map[string]string{
		"db-1":             "https://d.example/#incident=a%26b&namespace=shop&source=db-1",
		"tcp://detect:900": "https://d.example/#incident=a%26b&namespace=shop",
	} {
		if got := d.Link("a&b", source); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
