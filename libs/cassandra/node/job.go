package node

// What a Job does.
const (
	JobUpload   = "upload"
	JobDownload = "download"
	JobPurge    = "purge"
)

// Job is the order for a pod that runs Medusa.
type Job struct {
	Action string `json:"action"`
	Backup string `json:"backup"`
	// Storage is the section of that name in medusa.ini.
	Storage map[string]string `json:"storage"`
	// Pod is the node whose volume the Job has, and Host its DNS name.
	Pod  string `json:"pod,omitempty"`
	Host string `json:"host,omitempty"`

	// Mode is full or differential. A backup of the same name that began before Created, a Unix time, is another one.
	Mode      string `json:"mode,omitempty"`
	Created   int64  `json:"created,omitempty"`
	ClientTLS bool   `json:"clientTLS,omitempty"`

	// Restore names the download. The others describe the datacenter that is to start with it.
	Restore    string   `json:"restore,omitempty"`
	Pods       []string `json:"pods,omitempty"`
	Datacenter string   `json:"datacenter,omitempty"`
	Version    string   `json:"version,omitempty"`
}
