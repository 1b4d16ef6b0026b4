// Package node is what the manager and the agent in an NDB pod agree on, besides their gRPC service. Running
// pods and users' volumes hold all of it, so none of it can change.
package node

import (
	"fmt"
	"strings"

	"bitflow.com/bitflow/libs/database/agent"
)

// Type is a kind of node. It also names its container.
type Type string

// The types.
const (
	Management Type = "mgmd"
	Data       Type = "ndbd"
	SQL        Type = "mysqld"
)

// The ports of a pod, besides those of package agent.
const (
	MGMPort  = 1186
	DataPort = 2202
	SQLPort  = 3306
)

// Node ids. Those of management and data nodes follow their pods' ordinals.
const (
	FirstManagementID = 1
	FirstDataID       = 3
	// RestoreID is kept for ndb_restore.
	RestoreID  = 147
	FirstAPIID = 148
	LastID     = 255
)

// The paths of a pod.
const (
	Agent = agent.Dir + "/bitflow-ndb-agent"
	// VolumeDir is a claim, except for a management node.
	VolumeDir = "/var/lib/ndb"
	// DataDir is that of config.ini and of my.cnf. The agent creates it.
	DataDir = VolumeDir + "/data"
	// ConfigFile is in a management node's pod, from the ConfigMap.
	ConfigFile = "/etc/bitflow/config/config.ini"
	// InitDir has a numbered folder for each ConfigMap with init scripts.
	InitDir = "/etc/bitflow/init"
)

// The variables of the agent's container, besides agent.ConfigVariable.
const (
	// PodVariable is the pod's name, which ends with its ordinal.
	PodVariable = "POD_NAME"
	// IDsVariable has the node id of each ordinal, as JSON. It is apart from Config, as it grows without a restart.
	IDsVariable = "BITFLOW_NODE_IDS"
)

// Config is how to run the nodes of one StatefulSet.
type Config struct {
	Cluster string `json:"cluster"`
	Type    Type   `json:"type"`
	// Domain follows the pod's name in its DNS name.
	Domain string `json:"domain"`
	// Managers are the DNS names of the management nodes.
	Managers []string `json:"managers"`

	// Generation is the lowest that a management node may start with, as the kubelet's copy of a ConfigMap can
	// be behind, and the lowest with which a data node may make its files.
	Generation int64 `json:"generation,omitempty"`

	// Layout stands for the settings that a data node's files depend on. With another one, it needs --initial.
	Layout     string `json:"layout,omitempty"`
	Redundancy int32  `json:"redundancy,omitempty"`

	// Group is an SQL node's server group, and Settings are the user's, for the section [mysqld] of my.cnf.
	Group    string            `json:"group,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
	Binlog   bool              `json:"binlog,omitempty"`
	// ServerIDBase plus the node id is the server_id.
	ServerIDBase uint32 `json:"serverIDBase,omitempty"`
}

// ConnectString leads to the management nodes.
func ConnectString(managers []string) string {
	port := fmt.Sprint(":", MGMPort)
	return strings.Join(managers, port+",") + port
}

// ReservedSettings are those of my.cnf that the agent sets, and that users cannot. They are written with dashes, and hold with a prefix such as skip- too.
var ReservedSettings = []string{
	"datadir", "socket", "pid-file", "port", "user", "init-file", "bind-address", "skip-networking", "skip-grant-tables", "server-id",
	"ndbcluster", "ndb-nodeid", "ndb-connectstring", "ndb-cluster-connection-pool", "ndb-cluster-connection-pool-nodeids",
	"log-bin", "ndb-log-bin", "relay-log", "log-error", "ssl-ca", "ssl-cert", "ssl-key",
	"super-read-only", "replica-start", "binlog-format", "log-bin-index", "relay-log-index", "ndb-log-binlog-index", "gtid-mode",
	"ndb-mgmd-host", "daemonize", "initialize", "initialize-insecure",
}
