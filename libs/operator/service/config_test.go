package service

import (
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap/zapcore"
)

func read(args, env string) (*Config, error) {
	variables := map[string]string{}
	for entry := range strings.FieldsSeq(env) {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	flags := flag.NewFlagSet("test", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return readConfig(flags, strings.Fields(args), func(name string) string { return variables[name] })
}

func TestConfig(t *testing.T) {
	level := func(c *Config) any { return c.LogLevel }
	for name, test := range map[string]struct {
		args, env string
		field     func(*Config) any
		want      any
	}{
		"-v logs debug messages":             {"-v", "", level, zapcore.DebugLevel},
		"-q logs from warnings up":           {"-q", "", level, zapcore.WarnLevel},
		"-qq logs only errors":               {"-qq", "", level, zapcore.ErrorLevel},
		"the operator lives where it serves": {"", "WATCH_NAMESPACE=ns OPERATOR_NAME=edge", func(c *Config) any { return c.Identity() }, "ns/edge"},
		"statistics go by their later name":  {"", "RECORD_STATISTICS=x", func(c *Config) any { return c.Statistics }, true},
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
		{"-tls-issue", "", "-tls-secret"},
		{"stray", "", `"stray"`},
		{"", "CONCURRENT_RECONCILE=0", "CONCURRENT_RECONCILE"},
	} {
		if _, err := read(test.args, test.env); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %s: got %v, want an error with %q", test.env, test.args, err, test.want)
		}
	}
}
