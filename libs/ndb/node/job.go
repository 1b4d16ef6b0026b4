package node

// What a Job does.
const (
	// JobUpload copies one data node's part of a backup from its volume to the bucket.
	JobUpload = "upload"
	// JobRestore checks that a backup is whole, and then runs ndb_restore's steps.
	JobRestore = "restore"
	// JobPurge deletes a backup from the bucket.
	JobPurge = "purge"
)

// Job is the order for a pod that moves a backup.
type Job struct {
	Action string `json:"action"`
	Bucket Bucket `json:"bucket"`
	// Backup is its name in the bucket.
	Backup string `json:"backup"`
	// ID is NDB's. An upload never overwrites a backup of the same name with another id, and a purge spares it. A restore reads it from the bucket.
	ID uint32 `json:"id,omitempty"`
	// Node is the data node whose volume an upload has, and Nodes are all that have a part of the backup.
	Node  int32   `json:"node,omitempty"`
	Nodes []int32 `json:"nodes,omitempty"`
	// Managers are the DNS names of the management nodes of the cluster that a restore fills.
	Managers []string `json:"managers,omitempty"`
}

// Bucket is a folder in S3.
type Bucket struct {
	// Endpoint is a host, with or without a port.
	Endpoint string `json:"endpoint"`
	Insecure bool   `json:"insecure,omitempty"`
	Region   string `json:"region,omitempty"`
	Name     string `json:"name"`
	Prefix   string `json:"prefix"`
	// CredentialsFile is in AWS's format. Without one, the pod's own identity is used.
	CredentialsFile string `json:"credentialsFile,omitempty"`
}
