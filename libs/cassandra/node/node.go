// Package node is what the managers and the agent in a Cassandra pod agree on, besides their gRPC service. Running
// pods and users' volumes hold all of it, so none of it can change.
package node

import "bitflow.com/bitflow/libs/database/agent"

// The ports of a pod, besides those of package agent.
const (
	InternodePort = 7000
	JMXPort       = 7199
	CQLPort       = 9042
)

// The paths of a pod.
const (
	DataDir = "/var/lib/cassandra"
	Agent   = agent.Dir + "/bitflow-cassandra-agent"

	// These hold Secrets.
	JMXDir   = "/etc/bitflow/jmx"
	LoginDir = "/etc/bitflow/login"
)

// KeyJMXUsers is that of the JMX Secret.
const KeyJMXUsers = "jmxremote.password"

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
	RestoreVariable = "BITFLOW_RESTORE"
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
