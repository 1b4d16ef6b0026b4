package analysis

import (
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func read(args, env string) (*Config, error) {
	variables := map[string]string{}
	for entry := range strings.FieldsSeq(env) {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	flags := flag.NewFlagSet("test", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	getenv := func(name string) string { return variables[name] }
	config := newConfig(flags, getenv)
	if err := flags.Parse(strings.Fields(args)); err != nil {
		return nil, err
	}
	return config, config.complete("ns", getenv)
}

func TestConfig(t *testing.T) {
	const labelled = "BITFLOW_ID_LABELS=a=b "
	labels := func(c *Config) any { return c.Labels }
	url := func(c *Config) any { return c.GatewayURL }
	for name, test := range map[string]struct {
		args, env string
		field     func(*Config) any
		want      any
	}{
		"flags take one dash or two":                   {"-select x=1 --select y=2", labelled, labels, map[string]string{"x": "1", "y": "2"}},
		"select falls back to its variable":            {"", "BITFLOW_ID_LABELS=a=b,c=d", labels, map[string]string{"a": "b", "c": "d"}},
		"and to that variable's later name":            {"", "POD_ID_LABELS=a=b", labels, map[string]string{"a": "b"}},
		"an advertised URL comes first":                {"-advertise-url http://x -gateway-service g", labelled + "POD_IP=10.0.0.1", url, "http://x"},
		"then the gateway's Service":                   {"-gateway-service g", labelled + "POD_IP=10.0.0.1", url, "http://g.ns.svc:8888"},
		"then the pod's address":                       {"", labelled + "POD_IP=fd00::1 API_LISTEN_PORT=81", url, "http://[fd00::1]:81"},
		"the operator's name finds its peers":          {"", labelled + "OPERATOR_NAME=edge", func(c *Config) any { return c.Matcher }, "edge-matcher:9090"},
		"the gateway's flag for workflows is accepted": {"-workflow-manager w:1", labelled, labels, map[string]string{"a": "b"}},
		"a comma in an extra value is its own":         {"-extra-env A=b,c", labelled, func(c *Config) any { return c.ExtraEnv }, map[string]string{"A": "b,c"}},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := read(test.args, test.env)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, test.field(config)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestABadConfigNamesWhatToChange(t *testing.T) {
	for _, test := range []struct{ args, env, want string }{
		{"", "", "-select or BITFLOW_ID_LABELS is required"},
		{"-select a=b!", "", "-select"},
		{"-select a=b -pod-prefix Up", "", "-pod-prefix"},
		{"-select a=b -ownership nobody", "", "-ownership"},
		{"-select a=b -advertise-url gateway", "", "-advertise-url"},
		{"-select a=b -extra-env A", "", "NAME=value"},
		{"-select a=b", "API_LISTEN_PORT=http", "API_LISTEN_PORT"},
	} {
		if _, err := read(test.args, test.env); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %s: got %v, want an error with %q", test.env, test.args, err, test.want)
		}
	}
}
