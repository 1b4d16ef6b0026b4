// Package link is the private protocol of the stand-ins, in the place of NDB's transporters.
//
// Every node holds a connection to each management node, by which that learns where the node listens
// and when it is gone. Everything else is asked of a data node directly, so no answer is stale, and
// data nodes watch each other while no management node is up.
package link

import "time"

// The statuses of a data node, as the MGM protocol spells them.
const (
	NotStarted   = "NOT_STARTED"
	Starting     = "STARTING"
	Started      = "STARTED"
	ShuttingDown = "SHUTTING_DOWN"
)

// Groupless is the group that a started node without one shows.
const Groupless = -256

// Cluster is what all data nodes agree on. Each keeps it on disk.
type Cluster struct {
	// Groups has each node's group. It is empty before the first start.
	Groups     map[int]int
	Replicas   int
	LastBackup int
	// Restore is how far one has come.
	Restore Restore
}

// GroupOf returns a node's group, or [Groupless].
func (c Cluster) GroupOf(id int) int {
	if group, has := c.Groups[id]; has {
		return group
	}
	return Groupless
}

// Restore is the progress of ndb_restore.
type Restore struct {
	// Backup is the one whose tables were made, or 0.
	Backup int
	// Nodes are the backup's nodes whose rows are in.
	Nodes   []int
	Indexed bool
}

// Rows are a data node's data.
type Rows struct {
	Text    string
	Written time.Time
}

// State is what a data node tells of itself.
type State struct {
	ID      int
	Status  string
	Phase   int
	Version string
	// Waiting is set while it is ready to join a cluster, and Member once it holds its group's data.
	Waiting, Member bool
	Cluster         Cluster
	Rows            Rows
	// Peers are the addresses of the data nodes that last answered it.
	Peers map[int]string
	// Clients are the API nodes that have lately called on it.
	Clients []int
	// Config is the text of the config that it runs. Only [GetConfig] fills it.
	Config string `json:",omitempty"`
}
