package service

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"

	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/util/rand"
)

// Config is what the flags and variables of every service say.
type Config struct {
	// Name starts the names of the installation's Leases and Services.
	Name string
	// Namespace is the operator's own. WatchNamespace is the one it serves, or empty for all.
	Namespace, WatchNamespace string
	// Replica tells this process from the service's other replicas.
	Replica    string
	Kubeconfig string

	// TLSSecret holds the certificate of all services, and IssueTLS has this one fill and renew it.
	TLSSecret string
	IssueTLS  bool

	GRPCListen, MetricsListen string

	Workers    int
	Statistics bool
	Profiling  bool
	LogLevel   zapcore.Level
}

// Identity tells the installation from any other in the cluster.
func (c *Config) Identity() string { return c.Namespace + "/" + c.Name }

// InstallationName is Config.Name, for the defaults of a service's own flags.
func InstallationName(getenv func(string) string) string {
	return cmp.Or(getenv("OPERATOR_NAME"), "bitflow")
}

// Ignore accepts those of these flags that the service does not define. Users give one set of flags
// to all the services that took it when they were released.
func Ignore(flags *flag.FlagSet, names ...string) {
	for _, name := range names {
		if flags.Lookup(name) == nil {
			flags.String(name, "", "has no effect on this service")
		}
	}
}

func readConfig(flags *flag.FlagSet, args []string, getenv func(string) string) (*Config, error) {
	c := &Config{
		Name:           InstallationName(getenv),
		WatchNamespace: getenv("WATCH_NAMESPACE"),
		Replica:        cmp.Or(getenv("POD_NAME"), "replica-"+rand.String(8)),
		Statistics:     cmp.Or(getenv("STATISTICS"), getenv("RECORD_STATISTICS")) != "",
	}
	c.Namespace = cmp.Or(getenv("POD_NAMESPACE"), c.WatchNamespace, serviceAccountNamespace(), "default")

	flags.StringVar(&c.Kubeconfig, "kubeconfig", "", "`file` with the cluster's credentials (default $KUBECONFIG, or the pod's own)")
	flags.StringVar(&c.GRPCListen, "grpc-listen", ":9090", "`address` of the gRPC server")
	flags.StringVar(&c.MetricsListen, "metrics-listen", ":8080", "`address` of /metrics, /healthz and /readyz")
	flags.StringVar(&c.TLSSecret, "tls-secret", "", "`name` of the Secret with tls.crt, tls.key and ca.crt; turns on mTLS, and the checking of the gateway's callers")
	flags.BoolVar(&c.IssueTLS, "tls-issue", false, "fill that Secret, and renew its certificate")
	flags.BoolVar(&c.Profiling, "profiling", false, "serve Go's profiles under /debug/pprof/, beside the metrics")
	debug := flags.Bool("v", false, "log debug messages too")
	quiet := flags.Bool("q", false, "log only warnings and errors")
	quieter := flags.Bool("qq", false, "log only errors")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}

	switch {
	case *debug:
		c.LogLevel = zapcore.DebugLevel
	case *quieter:
		c.LogLevel = zapcore.ErrorLevel
	case *quiet:
		c.LogLevel = zapcore.WarnLevel
	}
	if c.IssueTLS && c.TLSSecret == "" {
		return nil, errors.New("-tls-issue needs -tls-secret")
	}
	workers := cmp.Or(getenv("CONCURRENT_RECONCILE"), "1")
	var err error
	if c.Workers, err = strconv.Atoi(workers); err != nil || c.Workers < 1 {
		return nil, fmt.Errorf("CONCURRENT_RECONCILE: %q is not a whole number from 1", workers)
	}
	return c, nil
}

func serviceAccountNamespace() string {
	namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	return strings.TrimSpace(string(namespace))
}
