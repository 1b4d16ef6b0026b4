package v1alpha1

import "bitflow.com/bitflow/libs/api/database"

// SQLNodes run mysqld. The fields of Servers describe those of the Service NAME-mysqld.
//
// +kubebuilder:validation:XValidation:rule="!has(self.replication) || self.replicas > 0",message="replication runs on the first of the SQL nodes that mysqld.replicas counts, so that cannot be 0"
type SQLNodes struct {
	Servers `json:",inline"`
	// Groups are further SQL nodes, each with the Service NAME-mysqld-GROUP. A group takes the config and the settings of pods that it leaves out from the fields beside this one.
	//
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Groups []ServerGroup `json:"groups,omitempty"`
	// +kubebuilder:default={spec: {resources: {requests: {storage: "10Gi"}}}}
	VolumeClaimTemplate ClaimTemplate `json:"volumeClaimTemplate,omitzero"`

	// SSLSecret has tls.crt and tls.key, and may have ca.crt. By default NAME-tls is generated. A change of its content restarts nothing.
	SSLSecret *database.Reference `json:"sslSecret,omitempty"`
	// RootPasswordSecret has the key password. By default NAME-root is generated.
	RootPasswordSecret *database.Reference `json:"rootPasswordSecret,omitempty"`
	// RootHost is from where root may log in. By default it is %, which is anywhere.
	//
	// +kubebuilder:validation:MaxLength=255
	RootHost string `json:"rootHost,omitempty"`
	// +kubebuilder:validation:MaxItems=200
	Users []User `json:"users,omitempty"`
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	Roles []Role `json:"roles,omitempty"`
	// InitScripts are ConfigMaps. Their keys that end with .sql run once on each new SQL node, in order, before it takes clients.
	//
	// +kubebuilder:validation:MaxItems=16
	InitScripts []database.Reference `json:"initScripts,omitempty"`

	// Binlog has every SQL node log the cluster's changes, so that another cluster can replicate from it.
	Binlog      bool         `json:"binlog,omitempty"`
	Replication *Replication `json:"replication,omitempty"`
}

// Servers are SQL nodes that are alike.
type Servers struct {
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Replicas *int32 `json:"replicas,omitempty"`
	// MaxReplicas reserves node ids. Scaling beyond those that are reserved restarts every node in turn. By default there are two to spare.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MaxReplicas int32 `json:"maxReplicas,omitempty"`
	// Config is the section [mysqld] of my.cnf.
	Config Settings `json:"config,omitempty"`
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	ServiceType string `json:"serviceType,omitempty"`
	Pods        `json:",inline"`
}

// ServerGroup is SQL nodes with a Service of their own.
type ServerGroup struct {
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self != 'default'",message="default is the name of the SQL nodes that are in no group"
	Name    string `json:"name"`
	Servers `json:",inline"`
}

// User is an account on every SQL node. One that is taken out of the list is dropped.
type User struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!(self in ['root', 'bitflow-agent'] || self.startsWith('mysql.'))",message="this name is reserved; root's password is in rootPasswordSecret"
	Name string `json:"name"`
	// Host is from where it may log in. By default it is %, which is anywhere.
	//
	// +kubebuilder:validation:MaxLength=255
	Host string `json:"host,omitempty"`
	// PasswordSecret has the key password.
	PasswordSecret database.Reference `json:"passwordSecret"`
	// +kubebuilder:validation:MaxItems=50
	Grants []Grant `json:"grants,omitempty"`
	// Roles are among those that the spec declares. They are active from login.
	//
	// +kubebuilder:validation:MaxItems=50
	Roles []string `json:"roles,omitempty"`
}

// Role is a set of grants for several users.
type Role struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!(self in ['root', 'bitflow-agent'] || self.startsWith('mysql.'))",message="this name is reserved"
	Name string `json:"name"`
	// +kubebuilder:validation:MaxItems=50
	Grants []Grant `json:"grants,omitempty"`
}

// Grant gives privileges on everything, on a database, or on one of its tables.
//
// +kubebuilder:validation:XValidation:rule="!has(self.table) || has(self.database)",message="a table needs its database"
type Grant struct {
	// Privileges are such as SELECT, ALL or REPLICATION SLAVE.
	//
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z][A-Za-z_ ]{0,63}$`
	Privileges []string `json:"privileges"`
	// Database is a name, and no pattern.
	//
	// +kubebuilder:validation:MaxLength=64
	Database string `json:"database,omitempty"`
	// +kubebuilder:validation:MaxLength=64
	Table string `json:"table,omitempty"`
}

// Replication is a channel from the SQL nodes of another cluster.
type Replication struct {
	// Sources are those nodes, each by its own name and not by a Service's. If one fails, the next goes on from the last epoch.
	//
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	Sources []Source `json:"sources"`
	// Secret has the keys username and password. If it has ca.crt, the sources' certificates are checked against that.
	Secret database.Reference `json:"secret"`
}

// Source is an SQL node of another cluster.
type Source struct {
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._:A-Za-z0-9]+$`
	Host string `json:"host"`
	// +kubebuilder:default=3306
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// ReplicationStatus is how the channel is doing.
type ReplicationStatus struct {
	Source  string `json:"source,omitempty"`
	Running bool   `json:"running"`
	// LagSeconds is missing while it is not known.
	LagSeconds *int64 `json:"lagSeconds,omitempty"`
	Error      string `json:"error,omitempty"`
}
