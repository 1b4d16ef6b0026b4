package localcluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"bitflow.com/bitflow/tools/catalog"
	"bitflow.com/bitflow/tools/localcluster/internal/controlplane"
	"bitflow.com/bitflow/tools/localcluster/internal/host"
	"bitflow.com/bitflow/tools/localcluster/internal/node"
	"bitflow.com/bitflow/tools/localcluster/internal/programs"
	"bitflow.com/bitflow/tools/localcluster/internal/sandbox"
	"bitflow.com/bitflow/tools/localcluster/internal/supervisor"
)

const (
	etcdProgram = "bitflow-etcd"
	// startTimeout does not count the installation of Kubernetes, which takes what the network needs.
	startTimeout = 3 * time.Minute
)

// Start starts a cluster and returns once all of it is ready. If it fails, or ctx ends first,
// nothing is left running. From then on ctx has no effect: the cluster runs until [Cluster.Stop].
func Start(ctx context.Context, cfg Config) (*Cluster, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("the local cluster needs Linux, and this is %s: install the Helm chart into a Kubernetes cluster instead (kind, for example)", runtime.GOOS)
	}
	var err error
	if cfg.BinDir, err = filepath.Abs(cfg.BinDir); err != nil {
		return nil, err
	}
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	dir, err := lockDir(cfg.Dir)
	if err != nil {
		return nil, err
	}

	c := &Cluster{config: cfg, dir: dir}
	c.kubernetes = supervisor.Supervisor{LogDir: dir.logs(), PIDDir: dir.pids(), Report: c.progress}
	c.services = c.kubernetes
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (cfg *Config) validate() error {
	if cfg.Dir == "" {
		return errors.New("the cluster needs a folder for its state")
	}
	if cfg.Replicas < 0 {
		return fmt.Errorf("replicas: %d is negative", cfg.Replicas)
	}
	for i, name := range cfg.Nodes {
		if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
			return fmt.Errorf("node name %q: %s", name, problems[0])
		}
		if slices.Contains(cfg.Nodes[:i], name) {
			return fmt.Errorf("node name %q is given twice", name)
		}
	}
	needed := []string{etcdProgram}
	if !cfg.NoServices {
		for _, service := range catalog.All.With(cfg.Enable...) {
			needed = append(needed, service.Program())
		}
	}
	for _, name := range needed {
		if _, err := exec.LookPath(filepath.Join(cfg.BinDir, name)); err != nil {
			return fmt.Errorf("%s holds no program %s: all Bitflow programs belong in one folder, as `make build` and `make install` leave them", cfg.BinDir, name)
		}
	}
	return nil
}

func (c *Cluster) start(ctx context.Context) error {
	paths, err := programs.Find(ctx, c.progress)
	if err != nil {
		return err
	}
	c.kubectl = paths[programs.Kubectl]

	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("the cluster did not start within %s", startTimeout))
	defer cancel()

	c.progress("Starting etcd and the Kubernetes API server")
	if err := c.startAPIServer(ctx, paths); err != nil {
		return err
	}
	admin, err := newAdmin(c.RESTConfig())
	if err != nil {
		return err
	}
	c.progress("Installing the CRDs")
	if err := admin.prepare(ctx, c.config.Nodes, c.config.Enable); err != nil {
		return err
	}

	c.progress("Starting the controller manager, kube-scheduler and the nodes")
	if err := c.startAgent(ctx); err != nil {
		return err
	}
	if err := c.kubernetes.Run(ctx, c.plane.ControllerManager(), c.plane.Scheduler()); err != nil {
		return err
	}
	if err := admin.waitUntilPodsCanRun(ctx); err != nil || c.config.NoServices {
		return err
	}

	c.progress("Starting the Bitflow services")
	if err := c.startServices(ctx, Namespace, ""); err != nil {
		return err
	}
	if err := c.noteGateway(); err != nil {
		return err
	}
	return host.WriteFile(c.dir.gatewayURL(), c.GatewayURL()+"\n")
}

func (c *Cluster) startAPIServer(ctx context.Context, paths programs.Paths) error {
	var err error
	c.plane, err = controlplane.New(controlplane.Config{
		Dir:        c.dir.state(),
		AuditLog:   c.AuditLog(),
		Etcd:       filepath.Join(c.config.BinDir, etcdProgram),
		Kubernetes: paths,
		Node:       c.config.RealNode,
	}, &c.ports)
	if err != nil {
		return err
	}
	if err := c.kubernetes.Run(ctx, c.plane.Etcd()); err != nil {
		return err
	}
	if err := c.kubernetes.Run(ctx, c.plane.APIServer()); err != nil {
		return err
	}
	return c.plane.WriteKubeconfig(c.Kubeconfig(), controlplane.Admin, c.plane.Address())
}

// ReplaceControllerManager stops the controller manager, and starts one with further arguments.
// No other call may overlap this one.
func (c *Cluster) ReplaceControllerManager(ctx context.Context, args ...string) error {
	program := c.plane.ControllerManager()
	program.Args = append(program.Args, args...)
	return c.kubernetes.Replace(ctx, program)
}

func (c *Cluster) startAgent(ctx context.Context) error {
	if c.config.RealNode.IsValid() || c.config.NoKubelets {
		return nil
	}
	restConfig := c.plane.RESTConfig(controlplane.NodeAgent)
	restConfig.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(restConfig)
	if err != nil {
		return err
	}
	var address netip.AddrPort
	if err := c.ports.Reserve(&address); err != nil {
		return err
	}
	if c.agentLog, err = host.OpenLog(c.dir.logs("node-agent.log")); err != nil {
		return err
	}

	config := node.Config{
		Client:    client,
		ClaimsDir: c.dir.state("volumes"),
		Address:   address,
		TLS:       c.plane.KubeletTLS(),
		Log:       logr.FromSlogHandler(slog.NewTextHandler(c.agentLog, nil)),
	}
	if !c.config.Simulate {
		config.Runtime = &sandbox.Runtime{
			Client:     client.CoreV1(),
			BinDir:     c.config.BinDir,
			PodsDir:    c.dir.pods(),
			LogDir:     c.dir.podLogs(),
			Kubeconfig: c.dir.state("pods.kubeconfig"),
			Env:        map[string]string{"GOCACHE": goCache(c.dir)},
			GatewayURL: c.GatewayURL,
		}
		if err := c.plane.WriteKubeconfig(config.Runtime.Kubeconfig, controlplane.Pods, c.plane.Address()); err != nil {
			return err
		}
	}
	c.agent, err = node.Start(ctx, config)
	return err
}

// goCache is the user's own if there is one, so that no pod compiles the standard library again.
func goCache(dir *clusterDir) string {
	if named := os.Getenv("GOCACHE"); filepath.IsAbs(named) {
		return named
	}
	if caches, err := os.UserCacheDir(); err == nil {
		return filepath.Join(caches, "go-build")
	}
	return dir.state("go-build")
}
