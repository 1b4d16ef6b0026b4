package endpoint_test

import (
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/endpoint"
)

func TestNamesHoldNoSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"tcp://[::1]:9000":                       "tcp://[::1]:9000",
		"CSV+tcp://h:1":                          "csv+tcp://h:1",
		"h:9000":                                 "tcp://h:9000",
		"[::1]:9000":                             "tcp://[::1]:9000",
		"http://me:secret@h:1/data":              "http://h:1/data",
		"http://h/data?host=a&api_key=s&token=s": "http://h/data?host=a&api_key=xxxxx&token=xxxxx",
		"file://my data/100%.csv":                "file://my data/100%.csv",
		"data.csv":                               "file://data.csv",
		"-":                                      "std://-",
	} {
		if got, err := endpoint.ParseInput(text); err != nil || got.String() != want {
			t.Errorf("ParseInput(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestBadEndpointsSayWhatToChange(t *testing.T) {
	for _, tc := range []struct {
		parse      func(string) (endpoint.Endpoint, error)
		text, want string
	}{
		{endpoint.ParseInput, "udp://h:1", `unknown scheme "udp"`},
		{endpoint.ParseInput, "xml+tcp://h:1", `unknown format "xml"`},
		{endpoint.ParseInput, "tcp://h", "needs a port"},
		{endpoint.ParseInput, "tcp://h:70000", "needs a port"},
		{endpoint.ParseInput, "tcp://:9000", "use listen://"},
		{endpoint.ParseInput, "file://", "no name"},
		{endpoint.ParseInput, "std://in", "std://-"},
		{endpoint.ParseInput, "http://me:hunter2/@h/", "percent-encoded"},
		{endpoint.ParseOutput, "tcp://:9000", "use listen://"},
		{endpoint.ParseOutput, "http://h/data", "needs a port"},
		{endpoint.ParseOutput, "dynamic://h:1/dataSources/p", "only be an input"},
	} {
		_, err := tc.parse(tc.text)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: error = %v, want %q", tc.text, err, tc.want)
		}
	}
}

func TestClientURL(t *testing.T) {
	for output, want := range map[string]string{
		"listen://:9000":        "tcp://[::1]:9000",
		"bin+http://:7000/data": "http://[::1]:7000/data",
		"listen://:0":           "",
		"out.csv":               "",
	} {
		if got, err := must(endpoint.ParseOutput(output)).ClientURL("::1"); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", output, got, err, want)
		}
	}
}
