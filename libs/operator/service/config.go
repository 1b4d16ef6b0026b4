package service

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/util/rand"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/settings"
)

// Config is what flags and variables say. Every service takes all of them, so that one set
// configures an installation.
type Config struct {
	// Name starts the names of the installation's Leases and Services.
	Name string
	// Namespace is the operator's own. WatchNamespace is the one it serves, or empty for all.
	Namespace, WatchNamespace string
	// Replica tells this process from the service's other replicas.
	Replica string
	// ConfigMap holds the settings.
	ConfigMap  string
	Kubeconfig string

	installation.Installation
	// OwnedByPod makes pods own what steps otherwise would, in the operator's own namespace.
	OwnedByPod bool
	APIPort    string

	// TLSSecret holds the certificate of all services, and IssueTLS has this one fill and renew it.
	TLSSecret string
	IssueTLS  bool
	// ServiceAccounts are the installation's own.
	ServiceAccounts []string

	GRPCListen, MetricsListen string
	// Each of these is one or more gRPC addresses, separated by commas.
	Matcher, Scheduler, PodManager, PipelineManager, Coordinator string
	// WorkflowManager is the same, or empty if workflows are off.
	WorkflowManager string

	Workers    int
	Statistics bool
	Profiling  bool
	LogLevel   zapcore.Level
}

// Identity tells the installation from any other in the cluster.
func (c *Config) Identity() string { return c.Namespace + "/" + c.Name }

func readConfig(flags *flag.FlagSet, args []string, getenv func(string) string) (*Config, error) {
	c := &Config{
		Name:           cmp.Or(getenv("OPERATOR_NAME"), "bitflow"),
		WatchNamespace: getenv("WATCH_NAMESPACE"),
		Replica:        cmp.Or(getenv("POD_NAME"), "replica-"+rand.String(8)),
		ConfigMap:      cmp.Or(getenv("CONFIG_MAP"), "bitflow-config"),
		APIPort:        cmp.Or(getenv("API_LISTEN_PORT"), "8888"),
		Statistics:     cmp.Or(getenv("STATISTICS"), getenv("RECORD_STATISTICS")) != "",
	}
	c.Namespace = cmp.Or(getenv("POD_NAMESPACE"), c.WatchNamespace, serviceAccountNamespace(), "default")

	c.AddFlags(flags)
	flags.StringVar(&c.Kubeconfig, "kubeconfig", "", "`file` with the cluster's credentials (default $KUBECONFIG, or the pod's own)")
	flags.StringVar(&c.GRPCListen, "grpc-listen", ":9090", "`address` of the gRPC server")
	flags.StringVar(&c.MetricsListen, "metrics-listen", ":8080", "`address` of /metrics, /healthz and /readyz")
	for name, target := range map[string]*string{
		"matcher": &c.Matcher, "scheduler": &c.Scheduler, "pod-manager": &c.PodManager, "pipeline-manager": &c.PipelineManager,
		"coordinator": &c.Coordinator,
	} {
		flags.StringVar(target, name, c.Name+"-"+name+":9090", "gRPC `addresses` of the "+name+", separated by commas")
	}
	flags.StringVar(&c.WorkflowManager, "workflow-manager", "", "gRPC `addresses` of the workflow-manager, separated by commas; none if workflows are off")
	flags.StringVar(&c.TLSSecret, "tls-secret", "", "`name` of the Secret with tls.crt, tls.key and ca.crt; turns on mTLS, and the checking of the gateway's callers")
	flags.BoolVar(&c.IssueTLS, "tls-issue", false, "fill that Secret, and renew its certificate")
	flags.Func("service-accounts", "`names` of the installation's ServiceAccounts, separated by commas, which no step may use", func(list string) error {
		c.ServiceAccounts = append(c.ServiceAccounts, strings.Split(list, ",")...)
		return nil
	})
	gatewayService := flags.String("gateway-service", "", "`name` of the gateway's Service, from which list URLs are built")
	ownership := flags.String("ownership", "step", "`owner` of pods and outputs: step, or pod for the pod manager's pod and the producer")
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
	if c.OwnedByPod = *ownership == "pod"; !c.OwnedByPod && *ownership != "step" {
		return nil, fmt.Errorf("-ownership: %q is neither step nor pod", *ownership)
	}
	if c.IssueTLS && c.TLSSecret == "" {
		return nil, errors.New("-tls-issue needs -tls-secret")
	}
	if err := c.readEnvironment(getenv, *gatewayService); err != nil {
		return nil, err
	}
	return c, c.Check()
}

func (c *Config) readEnvironment(getenv func(string) string, gatewayService string) (err error) {
	if len(c.Labels) == 0 {
		if c.Labels, err = settings.ParsePairs(cmp.Or(getenv("BITFLOW_ID_LABELS"), getenv("POD_ID_LABELS"))); err != nil {
			return fmt.Errorf("BITFLOW_ID_LABELS: %w", err)
		}
	}
	if len(c.Labels) == 0 {
		return errors.New("-select or BITFLOW_ID_LABELS is required, as in -select operator=bitflow")
	}
	workers := cmp.Or(getenv("CONCURRENT_RECONCILE"), "1")
	if c.Workers, err = strconv.Atoi(workers); err != nil || c.Workers < 1 {
		return fmt.Errorf("CONCURRENT_RECONCILE: %q is not a whole number from 1", workers)
	}
	if _, err := strconv.ParseUint(c.APIPort, 10, 16); err != nil {
		return fmt.Errorf("API_LISTEN_PORT: %q is not a port", c.APIPort)
	}
	host := getenv("POD_IP")
	if gatewayService != "" {
		host = gatewayService + "." + c.Namespace + ".svc"
	}
	if c.GatewayURL == "" && host != "" {
		c.GatewayURL = "http://" + net.JoinHostPort(host, c.APIPort)
	}
	return nil
}

func serviceAccountNamespace() string {
	namespace, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	return strings.TrimSpace(string(namespace))
}
