// Package controlplane configures etcd and the Kubernetes control plane for one machine: on
// loopback, authenticated, and tuned to start fast.
package controlplane

import (
	"crypto/tls"
	_ "embed"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
	"bitflow.com/bitflow/tools/localcluster/internal/programs"
	"bitflow.com/bitflow/tools/localcluster/internal/supervisor"
)

//go:embed audit-policy.yaml
var auditPolicy []byte

// Files in the control plane's folder.
const (
	certFile                    = "tls.crt"
	keyFile                     = "tls.key"
	tokenFile                   = "tokens.csv"
	auditPolicyFile             = "audit-policy.yaml"
	controllerManagerKubeconfig = "controller-manager.kubeconfig"
	schedulerKubeconfig         = "scheduler.kubeconfig"
)

// The first address of this range is the API server's own Service.
var serviceRange = netip.MustParsePrefix("10.96.0.0/16")

// Config says where the control plane's programs and files are.
type Config struct {
	Dir        string // etcd's data, which is kept between runs, and the credentials, which are not
	AuditLog   string
	Etcd       string
	Kubernetes programs.Paths
	// Node, if set, is the address of a real node. The API server listens there, within reach of pods.
	Node netip.Addr
}

// A Plane describes the control plane's programs, and how to reach them. It runs nothing itself.
type Plane struct {
	config      Config
	credentials *credentials

	etcd, etcdPeer, apiServer, controllerManager, scheduler netip.AddrPort
}

// New reserves the control plane's ports and writes its files.
func New(config Config, ports *host.Ports) (*Plane, error) {
	credentials, err := newCredentials(config.Node)
	if err != nil {
		return nil, fmt.Errorf("make credentials: %w", err)
	}
	p := &Plane{config: config, credentials: credentials}
	if err := ports.Reserve(&p.etcd, &p.etcdPeer, &p.apiServer, &p.controllerManager, &p.scheduler); err != nil {
		return nil, err
	}
	if config.Node.IsValid() {
		p.apiServer = netip.AddrPortFrom(config.Node, p.apiServer.Port())
	}

	for name, content := range map[string][]byte{
		certFile:        credentials.certPEM,
		keyFile:         credentials.keyPEM,
		tokenFile:       credentials.tokenFile(),
		auditPolicyFile: auditPolicy,
	} {
		if err := os.WriteFile(p.file(name), content, 0o600); err != nil {
			return nil, err
		}
	}
	for name, user := range map[string]User{controllerManagerKubeconfig: controllerManager, schedulerKubeconfig: scheduler} {
		if err := p.WriteKubeconfig(p.file(name), user, p.Address()); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Address returns the API server's host and port.
func (p *Plane) Address() string { return p.apiServer.String() }

// RESTConfig returns a client configuration for user, without a rate limit.
func (p *Plane) RESTConfig(user User) *rest.Config {
	return &rest.Config{
		Host:            httpsURL(p.apiServer),
		BearerToken:     p.credentials.tokens[user],
		TLSClientConfig: rest.TLSClientConfig{CAData: p.credentials.certPEM},
		QPS:             -1,
	}
}

// KubeletTLS returns the configuration of a server that the API server trusts, and that admits nobody else.
func (p *Plane) KubeletTLS() *tls.Config { return p.credentials.tls.Clone() }

// KubeletKeyPair returns the files with which a real kubelet does the same. The certificate is its own authority.
func (p *Plane) KubeletKeyPair() (cert, key string) { return p.file(certFile), p.file(keyFile) }

// Etcd is the first program to start.
func (p *Plane) Etcd() supervisor.Program {
	return supervisor.Program{
		Name:  "etcd",
		Path:  p.config.Etcd,
		Grace: 3 * time.Second,
		Ready: supervisor.Answers(p.transport(), httpsURL(p.etcd)+"/readyz"),
		Args: []string{
			"--data-dir=" + p.file("etcd"),
			"--listen-client-urls=" + httpsURL(p.etcd),
			"--advertise-client-urls=" + httpsURL(p.etcd),
			"--listen-peer-urls=" + httpsURL(p.etcdPeer),
			"--initial-advertise-peer-urls=" + httpsURL(p.etcdPeer),
			"--initial-cluster=default=" + httpsURL(p.etcdPeer),
			"--client-cert-auth",
			"--cert-file=" + p.file(certFile),
			"--key-file=" + p.file(keyFile),
			"--trusted-ca-file=" + p.file(certFile),
			"--peer-client-cert-auth",
			"--peer-cert-file=" + p.file(certFile),
			"--peer-key-file=" + p.file(keyFile),
			"--peer-trusted-ca-file=" + p.file(certFile),
			"--unsafe-no-fsync",
			// A lone member still waits out an election before it serves.
			"--heartbeat-interval=25",
			"--election-timeout=250",
			"--log-level=warn",
		},
	}
}

// APIServer needs etcd.
func (p *Plane) APIServer() supervisor.Program {
	endpoints := "lease"
	if p.apiServer.Addr().IsLoopback() {
		// Endpoints may not hold a loopback address, not even the API server's own.
		endpoints = "none"
	}
	return p.kubernetes(programs.APIServer, p.apiServer, "/readyz",
		"--etcd-servers="+httpsURL(p.etcd),
		"--etcd-cafile="+p.file(certFile),
		"--etcd-certfile="+p.file(certFile),
		"--etcd-keyfile="+p.file(keyFile),
		"--token-auth-file="+p.file(tokenFile),
		"--authorization-mode=RBAC",
		"--client-ca-file="+p.file(certFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+p.file(certFile),
		"--service-account-signing-key-file="+p.file(keyFile),
		"--kubelet-certificate-authority="+p.file(certFile),
		"--kubelet-client-certificate="+p.file(certFile),
		"--kubelet-client-key="+p.file(keyFile),
		"--kubelet-preferred-address-types=InternalIP",
		"--service-cluster-ip-range="+serviceRange.String(),
		"--advertise-address="+p.apiServer.Addr().String(),
		"--endpoint-reconciler-type="+endpoints,
		"--allow-privileged",
		// By default a collection is deleted one object at a time, such as the pods of an earlier run.
		"--delete-collection-workers=16",
		"--audit-policy-file="+p.file(auditPolicyFile),
		"--audit-log-path="+p.config.AuditLog,
		"--audit-log-maxsize=100",
		"--audit-log-maxbackup=1",
	)
}

// ControllerManager should start after the CRDs are served: its garbage collector looks for new
// kinds only every 30 seconds.
func (p *Plane) ControllerManager() supervisor.Program {
	return p.controller(programs.ControllerManager, p.controllerManager, "/healthz", controllerManagerKubeconfig,
		"--service-account-private-key-file="+p.file(keyFile),
		"--root-ca-file="+p.file(certFile),
		// By default it creates a folder under /usr.
		"--flex-volume-plugin-dir="+p.file("volume-plugins"),
	)
}

// Scheduler is kube-scheduler. It needs the API server.
func (p *Plane) Scheduler() supervisor.Program {
	// It can miss that a claim was bound in the same moment, as ours are, and would try that pod again only after five minutes.
	return p.controller(programs.Scheduler, p.scheduler, "/readyz", schedulerKubeconfig, "--pod-max-in-unschedulable-pods-duration=10s")
}

func (p *Plane) controller(name string, address netip.AddrPort, readyPath, kubeconfig string, args ...string) supervisor.Program {
	return p.kubernetes(name, address, readyPath, append(args,
		"--kubeconfig="+p.file(kubeconfig),
		"--leader-elect=false",
		"--kube-api-qps=10000",
		"--kube-api-burst=10000",
	)...)
}

// kubernetes describes a program that keeps all its state in etcd, and so needs no time to stop.
func (p *Plane) kubernetes(name string, address netip.AddrPort, readyPath string, args ...string) supervisor.Program {
	client := p.transport()
	if name == programs.APIServer {
		client = transport.NewBearerAuthRoundTripper(p.credentials.tokens[Admin], client)
	}
	return supervisor.Program{
		Name:  name,
		Path:  p.config.Kubernetes[name],
		Ready: supervisor.Answers(client, httpsURL(address)+readyPath),
		Args: append(args,
			"--bind-address="+address.Addr().String(),
			"--secure-port="+strconv.Itoa(int(address.Port())),
			"--tls-cert-file="+p.file(certFile),
			"--tls-private-key-file="+p.file(keyFile),
		),
	}
}

func (p *Plane) transport() http.RoundTripper {
	return &http.Transport{TLSClientConfig: p.credentials.tls.Clone()}
}

func (p *Plane) file(name string) string { return filepath.Join(p.config.Dir, name) }

func httpsURL(address netip.AddrPort) string { return "https://" + address.String() }
