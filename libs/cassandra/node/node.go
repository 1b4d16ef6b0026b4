// Package node is what the managers and the agent in a Cassandra pod agree on, besides their gRPC service. Running
// pods and users' volumes hold all of it, so none of it can change.
package node

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// The ports of a pod.
const (
	InternodePort = 7000
	JMXPort       = 7199
	AgentPort     = 7070
	CQLPort       = 9042
	// MetricsPort also has the readiness probe.
	MetricsPort = 9103
)

// The folders of a pod.
const (
	DataDir = "/var/lib/cassandra"
	// AgentDir gets the agent from the init container.
	AgentDir = "/opt/bitflow"
	Agent    = AgentDir + "/bitflow-cassandra-agent"
	// ScratchDir is the only other one that can be written.
	ScratchDir = "/tmp"

	// These hold Secrets.
	IdentityDir = "/etc/bitflow/identity"
	TLSDir      = "/etc/bitflow/tls"
	JMXDir      = "/etc/bitflow/jmx"
	LoginDir    = "/etc/bitflow/login"
	StorageDir  = "/etc/bitflow/storage"
)

// The keys of those Secrets.
const (
	KeyAuthority   = "ca.crt"
	KeyCertificate = "tls.crt"
	KeyPrivate     = "tls.key"
	KeyUsername    = "username"
	KeyPassword    = "password"
	KeyJMXUsers    = "jmxremote.password"
	KeyCredentials = "credentials"
)

// The names in the certificates of the two ends of a call.
const (
	AgentName   = "agent"
	ManagerName = "manager"
)

// The marks that the agent acts on. It only stores the others.
const (
	// MarkClosed keeps the CQL port closed.
	MarkClosed = "closed"
	// MarkRebuilding keeps the pod from being Ready, as it has yet to get its datacenter's data.
	MarkRebuilding = "rebuilding"
	// MarkRescue has the next start ask for no login, and serve CQL on loopback alone.
	MarkRescue = "rescue"
)

// The variables of the agent's container.
const (
	ConfigVariable  = "BITFLOW_CONFIG"
	RestoreVariable = "BITFLOW_RESTORE"
	AddressVariable = "POD_IP"
)

// Config is how to run one node.
type Config struct {
	Cluster    string `json:"cluster"`
	Datacenter string `json:"datacenter"`
	Rack       string `json:"rack"`
	Version    string `json:"version"`
	// Seeds are resolved in turn until one list gives another node.
	Seeds      [][]string     `json:"seeds"`
	Settings   map[string]any `json:"settings"`
	JVMOptions []string       `json:"jvmOptions"`
	NodeTLS    bool           `json:"nodeTLS,omitempty"`
	ClientTLS  bool           `json:"clientTLS,omitempty"`
}

// Release returns the major and minor number of a version. Those that are supported compare as text.
func Release(version string) string { return version[:min(len(version), len("5.0"))] }

// MutualTLS returns the configuration for either end of a call, which accepts only a peer with that name.
func MutualTLS(authority, certificate, key []byte, peer string) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("read the certificate: %w", err)
	}
	trusted := x509.NewCertPool()
	if !trusted.AppendCertsFromPEM(authority) {
		return nil, errors.New(KeyAuthority + " holds no certificate")
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"}, Certificates: []tls.Certificate{pair},
		ServerName: peer, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		// The nodes' own certificate is from the same authority, and must give no orders.
		VerifyConnection: func(state tls.ConnectionState) error { return state.PeerCertificates[0].VerifyHostname(peer) },
	}, nil
}
