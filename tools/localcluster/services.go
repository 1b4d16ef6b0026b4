package localcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"bitflow.com/bitflow/tools/catalog"
	"bitflow.com/bitflow/tools/localcluster/internal/controlplane"
	"bitflow.com/bitflow/tools/localcluster/internal/host"
	"bitflow.com/bitflow/tools/localcluster/internal/programs"
	"bitflow.com/bitflow/tools/localcluster/internal/supervisor"
)

const (
	gateway      = "bitflow-gateway"
	podManager   = "bitflow-pod-manager"
	history      = "bitflow-history"
	serviceGrace = 5 * time.Second
)

// A replica is one process of a service.
type replica struct {
	name, service string
	namespace     string
	analysis      bool
	grpc, metrics netip.AddrPort
	http, https   netip.AddrPort // gateways only
}

func (c *Cluster) replica(name string) *replica {
	if i := slices.IndexFunc(c.replicas, func(r replica) bool { return r.name == name }); i >= 0 {
		return &c.replicas[i]
	}
	return nil
}

// Install starts the services of a further installation, in a namespace that exists. The names of
// its processes start with that of the namespace and a dash. No other call may overlap this one.
func (c *Cluster) Install(ctx context.Context, namespace string) error {
	return c.startServices(ctx, namespace, namespace+"-")
}

func (c *Cluster) startServices(ctx context.Context, namespace, prefix string) error {
	replicas, err := c.reserveReplicas(namespace, prefix)
	if err != nil {
		return err
	}
	c.replicas = append(c.replicas, replicas...)

	kubeconfig := c.dir.state(prefix + "services.kubeconfig")
	if err := c.plane.WriteKubeconfig(kubeconfig, controlplane.Services, c.via(programs.APIServer, c.plane.Address())); err != nil {
		return err
	}
	analysis := append([]string{
		"--select", "operator=" + prefix + "bitflow",
		"--advertise-url", "http://" + c.replica(prefix+gateway).http.String(),
	}, c.peerArgs(replicas)...)

	var stage []supervisor.Program
	for _, r := range replicas {
		args := []string{"--kubeconfig", kubeconfig}
		if r.analysis {
			args = append(args, analysis...)
		}
		stage = append(stage, c.serviceProgram(r, args))
	}
	return c.services.Run(ctx, stage...)
}

func (c *Cluster) reserveReplicas(namespace, prefix string) (replicas []replica, err error) {
	for _, listed := range catalog.All.With(c.config.Enable...) {
		service := listed.Program()
		for n := 1; n == 1 || n <= c.config.Replicas && !listed.Single; n++ {
			r := replica{name: prefix + service, service: service, namespace: namespace, analysis: listed.Analysis}
			if n > 1 {
				r.name += fmt.Sprint("-", n)
			}
			addresses := []*netip.AddrPort{&r.grpc, &r.metrics}
			if service == gateway {
				addresses = append(addresses, &r.http, &r.https)
			}
			if err := c.ports.Reserve(addresses...); err != nil {
				return nil, err
			}
			if service == gateway && c.config.RealNode.IsValid() {
				r.http = netip.AddrPortFrom(c.config.RealNode, r.http.Port())
			}
			replicas = append(replicas, r)
		}
	}
	return replicas, nil
}

// peerArgs tells a service where the others are: --matcher A,B and so on.
func (c *Cluster) peerArgs(replicas []replica) []string {
	var args []string
	for _, service := range catalog.All.With(c.config.Enable...).Where(func(s catalog.Service) bool { return s.Called }) {
		var addresses []string
		for _, r := range replicas {
			if r.service == service.Program() {
				addresses = append(addresses, c.via(r.service, r.grpc.String()))
			}
		}
		args = append(args, "--"+service.Name, strings.Join(addresses, ","))
	}
	return args
}

func (c *Cluster) serviceProgram(r replica, sharedArgs []string) supervisor.Program {
	own := []string{"--grpc-listen", r.grpc.String(), "--metrics-listen", r.metrics.String()}
	if r.service == gateway {
		own = append(own, "--listen", r.http.String(), "--secure-listen", r.https.String())
	}
	if r.service == podManager {
		own = append(own, "--own-image", podManager)
	}
	if r.service == history && c.config.ArgsOf[history] == nil {
		own = append(own, "--dir", c.dir.state(r.name), "--max-size", "1Gi")
	}
	if r.http.Addr().IsLoopback() {
		own = append(own, "--loopback-only", "--stream-ranges", "127.0.0.0/8,::1/128")
	}
	return supervisor.Program{
		Name: r.name,
		Path: filepath.Join(c.config.BinDir, r.service),
		Args: slices.Concat(sharedArgs, own, c.config.ServiceArgs, c.config.ArgsOf[r.service]),
		Env: slices.Concat(
			[]string{"WATCH_NAMESPACE=" + r.namespace, "CONFIG_MAP=" + ConfigMap, "POD_NAME=" + r.name},
			supervisor.Inherit("STATISTICS", "GORACE", "GOCOVERDIR"),
			c.config.ServiceEnv,
		),
		Grace: serviceGrace,
		Ready: supervisor.Answers(&http.Transport{}, "http://"+r.metrics.String()+"/readyz"),
	}
}

// noteGateway tells bitflowctl where the gateway is, as there is no pod to forward a port to.
func (c *Cluster) noteGateway() error {
	config, err := clientcmd.LoadFromFile(c.Kubeconfig())
	if err != nil {
		return err
	}
	note, _ := json.Marshal(Gateway{GRPC: c.GRPCAddress(gateway), HTTP: c.replica(gateway).http.String()}) // strings only
	for _, cluster := range config.Clusters {
		cluster.Extensions[GatewayExtension] = &runtime.Unknown{Raw: note, ContentType: runtime.ContentTypeJSON}
	}
	text, err := clientcmd.Write(*config)
	if err != nil {
		return err
	}
	return host.WriteFile(c.Kubeconfig(), string(text))
}

func (c *Cluster) via(target, address string) string {
	if c.config.Via == nil {
		return address
	}
	return c.config.Via(target, address)
}
