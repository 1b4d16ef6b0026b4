// Package analysis starts the services of the analysis operator, with the flags, kinds and watches
// that they share. The packages below it hold their decisions.
package analysis

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/settings"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
)

// Service is one of those services.
type Service struct {
	*service.Service
	*Config
}

// Config is what their flags and variables say. Each takes all of them, so that one set configures
// an installation.
type Config struct {
	installation.Installation
	// ConfigMap holds the settings.
	ConfigMap string
	// OwnedByPod makes pods own what steps otherwise would, in the operator's own namespace.
	OwnedByPod bool
	APIPort    string
	// ServiceAccounts are the installation's own.
	ServiceAccounts []string
	// Each of these is one or more gRPC addresses, separated by commas.
	Matcher, Scheduler, PodManager, PipelineManager, Coordinator string

	gatewayService, ownership string
}

// Main is service.Main for one of them. Flags of its own are those in flags, which may be nil.
func Main(name string, flags *flag.FlagSet, setup func(*Service) error) {
	flags = cmp.Or(flags, &flag.FlagSet{})
	config := newConfig(flags, os.Getenv)
	service.Main(service.Program{
		Name: name, Flags: flags,
		Check: func(shared *service.Config) error { return config.complete(shared.Namespace, os.Getenv) },
		Setup: func(s *service.Service) error {
			s.Use(apiv1.GroupVersion, apiv1.AddToScheme,
				service.Kinds{apiv1.SourceKind: "bitflow-sources", apiv1.StepKind: "bitflow-steps", apiv1.RegionKind: "bitflow-regions"}, nil)
			s.Use(corev1.SchemeGroupVersion, corev1.AddToScheme, service.Kinds{
				"Pod": "pods", "Service": "services", "ConfigMap": "configmaps", "LimitRange": "limitranges", "PersistentVolumeClaim": "persistentvolumeclaims",
			}, service.Kinds{"Node": "nodes"})
			return setup(&Service{s, config})
		},
	})
}

func newConfig(flags *flag.FlagSet, getenv func(string) string) *Config {
	c := &Config{ConfigMap: cmp.Or(getenv("CONFIG_MAP"), "bitflow-config"), APIPort: cmp.Or(getenv("API_LISTEN_PORT"), "8888")}
	c.AddFlags(flags)
	for name, target := range map[string]*string{
		"matcher": &c.Matcher, "scheduler": &c.Scheduler, "pod-manager": &c.PodManager, "pipeline-manager": &c.PipelineManager,
		"coordinator": &c.Coordinator,
	} {
		flags.StringVar(target, name, service.InstallationName(getenv)+"-"+name+":9090", "gRPC `addresses` of the "+name+", separated by commas")
	}
	service.Ignore(flags, "workflow-manager", "history")
	flags.Func("service-accounts", "`names` of the installation's ServiceAccounts, separated by commas, which no step may use", func(list string) error {
		c.ServiceAccounts = append(c.ServiceAccounts, strings.Split(list, ",")...)
		return nil
	})
	flags.StringVar(&c.gatewayService, "gateway-service", "", "`name` of the gateway's Service, from which list URLs are built")
	flags.StringVar(&c.ownership, "ownership", "step", "`owner` of pods and outputs: step, or pod for the pod manager's pod and the producer")
	return c
}

// complete checks the parsed flags, and fills in from variables what they leave open.
func (c *Config) complete(namespace string, getenv func(string) string) (err error) {
	c.OwnedByPod = c.ownership == "pod"
	if !c.OwnedByPod && c.ownership != "step" {
		return fmt.Errorf("-ownership: %q is neither step nor pod", c.ownership)
	}
	if len(c.Labels) == 0 {
		if c.Labels, err = settings.ParsePairs(cmp.Or(getenv("BITFLOW_ID_LABELS"), getenv("POD_ID_LABELS"))); err != nil {
			return fmt.Errorf("BITFLOW_ID_LABELS: %w", err)
		}
	}
	if len(c.Labels) == 0 {
		return errors.New("-select or BITFLOW_ID_LABELS is required, as in -select operator=bitflow")
	}
	if _, err := strconv.ParseUint(c.APIPort, 10, 16); err != nil {
		return fmt.Errorf("API_LISTEN_PORT: %q is not a port", c.APIPort)
	}
	host := getenv("POD_IP")
	if c.gatewayService != "" {
		host = c.gatewayService + "." + namespace + ".svc"
	}
	if c.GatewayURL == "" && host != "" {
		c.GatewayURL = "http://" + net.JoinHostPort(host, c.APIPort)
	}
	return c.Check()
}
