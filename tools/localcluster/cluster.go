// Package localcluster runs Bitflow on one Linux machine, without root or containers: a real etcd,
// API server, controller manager and kube-scheduler, the services as separate processes, and a
// simulated kubelet for every node. It serves `bitflowctl local up` and the integration tests, and
// is not a public API. docs/local-cluster.md says what is real and what is not.
package localcluster

import (
	"net/netip"
	"os"
	"sync"

	"k8s.io/client-go/rest"

	"bitflow.com/bitflow/tools/localcluster/internal/controlplane"
	"bitflow.com/bitflow/tools/localcluster/internal/host"
	"bitflow.com/bitflow/tools/localcluster/internal/node"
	"bitflow.com/bitflow/tools/localcluster/internal/sandbox"
	"bitflow.com/bitflow/tools/localcluster/internal/supervisor"
)

const (
	// Namespace is the namespace that the services watch.
	Namespace = "default"
	// ConfigMap holds the services' settings.
	ConfigMap = "bitflow-config"
	// ServiceUser is the name under which the services appear in the audit log.
	ServiceUser = string(controlplane.Services)
)

// Annotations on a Node that inject a fault.
const (
	// KubeletAnnotation set to KubeletStopped loses the node: its Lease is not renewed, its pods'
	// status is not written, and their deletion is not finished.
	KubeletAnnotation = node.KubeletAnnotation
	KubeletStopped    = node.KubeletStopped
	// ResizeAnnotation set to ResizeIgnore leaves every resize on the node in progress.
	ResizeAnnotation = node.ResizeAnnotation
	ResizeIgnore     = node.ResizeIgnore
)

// GatewayExtension is the extension of the kubeconfig's cluster that holds a [Gateway].
const GatewayExtension = "bitflow.com/gateway"

// Gateway is where the first gateway listens.
type Gateway struct {
	GRPC string `json:"grpc"`
	HTTP string `json:"http"`
}

// Config describes a cluster.
type Config struct {
	// Dir holds the cluster's state, kubeconfig, logs/, pids/ and gateway-url. A later run in the
	// same folder finds the objects of this one, except for its pods.
	Dir string
	// BinDir holds bitflow-etcd, the services, and the programs that stand in for images.
	BinDir string
	// Nodes are the names of the nodes to create.
	Nodes []string
	// Simulate reports pods as running without executing anything.
	Simulate bool
	// NoKubelets leaves nodes and the status of pods to the caller.
	NoKubelets bool
	// RealNode, if set, is the address of a node whose kubelet the caller runs. No kubelet is then
	// simulated, and the API server and the gateway listen there in place of loopback. The gateway
	// asks for no credentials, so the address belongs in a network namespace of the caller's own.
	RealNode netip.Addr
	// Replicas is the number of processes of each service; 0 means 1.
	Replicas int
	// Enable has the switches of the optional services to start, as the catalog names them.
	Enable []string
	// NoServices starts only Kubernetes, the CRDs and the nodes.
	NoServices bool
	// ServiceArgs and ServiceEnv are appended to those of every service.
	ServiceArgs, ServiceEnv []string
	// ArgsOf has more for single services, by the names of their binaries.
	ArgsOf map[string][]string
	// Via, if set, returns the address that services dial in place of a real one, so that a test
	// can put a TCP proxy between. It is called once per address, and target is "kube-apiserver"
	// or a service's binary name.
	Via func(target, address string) string
	// Progress, if set, is told of each stage of the start and, until Stop returns, of each process
	// that dies. Calls do not overlap.
	Progress func(message string)
}

// A Process is one of the cluster's programs. Unless stopped, it is restarted on the same ports
// whenever it dies.
type Process = supervisor.Process

// A Cluster is a running local cluster. Its methods are safe for concurrent use.
type Cluster struct {
	config  Config
	dir     *clusterDir
	kubectl string
	ports   host.Ports
	plane   *controlplane.Plane

	kubernetes, services supervisor.Supervisor
	replicas             []replica

	agent    *node.Agent
	agentLog *os.File

	progressMu sync.Mutex
	stopOnce   sync.Once
}

// Stop ends every process, and returns once they are gone. It may be called more than once.
func (c *Cluster) Stop() {
	c.stopOnce.Do(func() {
		_ = os.Remove(c.dir.gatewayURL())

		// The services need the API server to give up their Leases, so Kubernetes goes last.
		var stopping sync.WaitGroup
		stopping.Go(c.services.Stop)
		if c.agent != nil {
			stopping.Go(c.agent.Stop)
		}
		stopping.Wait()
		c.kubernetes.Stop()

		_ = c.agentLog.Close()
		c.ports.Release()
		c.dir.release()
	})
}

// RESTConfig returns a new configuration for the administrator, with no client rate limit.
func (c *Cluster) RESTConfig() *rest.Config { return c.plane.RESTConfig(controlplane.Admin) }

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.dir.kubeconfig() }

// Kubectl returns the path of a kubectl that suits the cluster's version.
func (c *Cluster) Kubectl() string { return c.kubectl }

// KubeletKeyPair returns the files of a certificate that the API server trusts in a real kubelet,
// and presents to it.
func (c *Cluster) KubeletKeyPair() (cert, key string) { return c.plane.KubeletKeyPair() }

// AuditLog returns the path of the API server's record of writes: a JSON audit event per line,
// Leases left out.
func (c *Cluster) AuditLog() string { return c.dir.logs("audit.log") }

// GatewayURL returns the URL of the first gateway, or "" if the services do not run.
func (c *Cluster) GatewayURL() string {
	if r := c.replica(gateway); r != nil {
		return "http://" + r.http.String()
	}
	return ""
}

// SecureAddress returns where the first gateway serves TLS, if the services were given -tls-secret.
func (c *Cluster) SecureAddress() string { return c.replica(gateway).https.String() }

// GRPCAddress returns where a service's process serves gRPC, or "" if there is no such process.
func (c *Cluster) GRPCAddress(process string) string {
	if r := c.replica(process); r != nil {
		return r.grpc.String()
	}
	return ""
}

// MetricsAddress returns where a service's process serves metrics and health, or "" if there is
// no such process.
func (c *Cluster) MetricsAddress(process string) string {
	if r := c.replica(process); r != nil {
		return r.metrics.String()
	}
	return ""
}

// PodLog returns the path of a container's log. The file appears when the container first starts,
// and is appended to by its restarts and by later pods of the same name.
func (c *Cluster) PodLog(namespace, pod, container string) string {
	return sandbox.LogFile(c.dir.podLogs(), namespace, pod, container)
}

// Process returns the process of that name, or nil: "etcd", "kube-apiserver",
// "kube-controller-manager", "kube-scheduler", a service such as "bitflow-matcher", or a further
// replica such as "bitflow-matcher-2".
func (c *Cluster) Process(name string) *Process {
	if process := c.kubernetes.Process(name); process != nil {
		return process
	}
	return c.services.Process(name)
}

func (c *Cluster) progress(message string) {
	if c.config.Progress == nil {
		return
	}
	c.progressMu.Lock()
	defer c.progressMu.Unlock()
	c.config.Progress(message)
}
