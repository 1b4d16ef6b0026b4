// Package plan says what the parts of a K8ssandraCluster should be. It reads and writes nothing.
package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/lifecycle"
	"bitflow.com/bitflow/libs/cassandra/names"
)

// The newest releases that are tested. Only new clusters get them.
const (
	newestVersion         = "5.0.9"
	newestStargateVersion = "4.1.10"
)

// Parts is one datacenter, and what runs beside it. Those that are off are nil.
type Parts struct {
	Datacenter *cassandra.CassandraDatacenter
	Reaper     *api.ReaperSpec
	Stargate   *api.StargateOptions
}

// Cluster is what a K8ssandraCluster's spec comes to.
type Cluster struct {
	Version  string
	Parts    []Parts
	Warnings []string
}

// ClusterName returns Cassandra's name for a cluster.
func ClusterName(k *api.K8ssandraCluster) cassandra.Name {
	return cmp.Or(k.Spec.Cassandra.ClusterName, cassandra.Name(k.Name))
}

// NamesOf returns that from which the names of a cluster's objects come.
func NamesOf(k *api.K8ssandraCluster) names.Cluster {
	return names.Cluster(names.Clean(string(ClusterName(k))))
}

// MedusaOf returns a cluster's settings for backups with their defaults, or why it has none.
func MedusaOf(k *api.K8ssandraCluster) (*api.Medusa, error) {
	medusa := k.Spec.Medusa.DeepCopy()
	if medusa == nil || !ptr.Deref(medusa.Enabled, true) {
		return nil, fmt.Errorf("spec.medusa of K8ssandraCluster %s is off", k.Name)
	} else if medusa.StorageProperties == nil {
		return nil, fmt.Errorf("spec.medusa of K8ssandraCluster %s has no storageProperties, so there is nowhere to keep backups", k.Name)
	}
	medusa.StorageProperties.Prefix = cmp.Or(medusa.StorageProperties.Prefix, k.Namespace+"."+string(NamesOf(k)))
	return medusa, nil
}

// overlay merges a datacenter's options over the cluster's: maps by key, and lists as wholes.
func overlay[T any](cluster, datacenter *T) (*T, error) {
	if cluster == nil || datacenter == nil {
		return cmp.Or(datacenter, cluster), nil
	}
	base, baseErr := json.Marshal(cluster)
	over, overErr := json.Marshal(datacenter)
	merged, err := jsonpatch.MergePatch(base, over)
	result := new(T)
	return result, errors.Join(baseErr, overErr, err, json.Unmarshal(merged, result))
}

// Expand works out the parts. running is the version that the cluster has been given before, if any.
func Expand(k *api.K8ssandraCluster, running string) (c Cluster, _ error) {
	k = k.DeepCopy()
	newest := newestVersion
	for _, template := range k.Spec.Cassandra.Datacenters {
		options, optionsErr := overlay(&k.Spec.Cassandra.DatacenterOptions, &template.DatacenterOptions)
		reaper, reaperErr := overlay(k.Spec.Reaper, template.Reaper)
		stargate, stargateErr := overlay(k.Spec.Stargate, template.Stargate)
		if err := errors.Join(optionsErr, reaperErr, stargateErr); err != nil {
			return c, fmt.Errorf("datacenter %s: %w", template.Name, err)
		}
		parts := Parts{Datacenter: datacenter(k, template, options)}
		if reaper != nil && ptr.Deref(reaper.Enabled, true) {
			parts.Reaper = reaper.ReaperSpec.DeepCopy()
		}
		if stargate != nil && ptr.Deref(stargate.Enabled, true) {
			parts.Stargate, newest = &stargate.StargateOptions, newestStargateVersion
		}
		c.Parts = append(c.Parts, parts)
	}
	c.Version = cmp.Or(string(k.Spec.Cassandra.Version), running, newest)
	for _, parts := range c.Parts {
		parts.Datacenter.Spec.ServerVersion = cassandra.Version(c.Version)
		c.manageKeyspaces(parts.Datacenter)
	}
	if _, err := MedusaOf(k); err != nil && k.Spec.Medusa != nil && ptr.Deref(k.Spec.Medusa.Enabled, true) {
		c.Warnings = append(c.Warnings, err.Error())
	}
	slices.Sort(c.Warnings)
	c.Warnings = slices.Compact(c.Warnings)
	return c, nil
}

// manageKeyspaces gives a datacenter the replicas of the keyspaces of all Reapers and Stargates, wherever those run.
func (c *Cluster) manageKeyspaces(dc *cassandra.CassandraDatacenter) {
	managed, name := map[string]int32{}, string(dc.Spec.DatacenterName)
	for _, parts := range c.Parts {
		if parts.Stargate != nil {
			managed[StargateKeyspace] = lifecycle.DefaultReplicas
		}
		if parts.Reaper == nil {
			continue
		}
		keyspace, asked := ReaperKeyspace(parts.Reaper), parts.Reaper.ServerConfig.CassandraBackend.Replication.NetworkTopology
		managed[keyspace] = max(managed[keyspace], cmp.Or(int32(asked[name]), lifecycle.DefaultReplicas))
		if int32(asked[name]) > dc.Spec.Size {
			c.Warnings = append(c.Warnings, fmt.Sprintf("keyspace %s gets %d replicas in datacenter %s, and not %d, as there are no more nodes", keyspace, dc.Spec.Size, name, asked[name]))
		}
		for other := range asked {
			if !slices.ContainsFunc(c.Parts, func(p Parts) bool { return string(p.Datacenter.Spec.DatacenterName) == other }) {
				c.Warnings = append(c.Warnings, fmt.Sprintf("keyspace %s gets no replicas in %s, as the cluster has no such datacenter", keyspace, other))
			}
		}
	}
	dc.Spec.ManagedKeyspaces = managed
}

// datacenter leaves the object's name to the caller, who knows which are taken.
func datacenter(k *api.K8ssandraCluster, template api.DatacenterTemplate, options *api.DatacenterOptions) *cassandra.CassandraDatacenter {
	given := k.Spec.Cassandra
	spec := cassandra.DatacenterSpec{
		ClusterName: ClusterName(k), DatacenterName: template.Name, ServerType: "cassandra", ServerImage: options.ServerImage,
		Size: template.Size, Racks: options.Racks, Stopped: template.Stopped, RebuildKeyspaces: template.RebuildKeyspaces,
		Resources: options.Resources, Tolerations: options.Tolerations, PodTemplateSpec: options.PodTemplateSpec,
		AllowMultipleNodesPerWorker: ptr.Deref(options.SoftPodAntiAffinity, true),
		TLS:                         given.TLS, Users: given.Users, AdditionalSeeds: given.AdditionalSeeds,
		SuperuserSecretName: ptr.Deref(given.SuperuserSecretRef, database.Reference{}).Name,
		Config: cassandra.Config{CassandraYaml: options.Config.CassandraYaml, JVMServerOptions: cassandra.JVMServerOptions{
			MaxHeapSize: options.Config.JVMOptions.HeapSize, AdditionalJVMOpts: options.Config.JVMOptions.AdditionalOptions,
		}},
	}
	spec.StorageConfig.CassandraDataVolumeClaimSpec.Resources.Requests.Storage = "5Gi"
	spec.StorageConfig = ptr.Deref(options.StorageConfig, spec.StorageConfig)
	if !ptr.Deref(given.Auth.Enabled, true) {
		if spec.Config.CassandraYaml == nil {
			spec.Config.CassandraYaml = map[string]apiextensionsv1.JSON{}
		}
		spec.Config.CassandraYaml["authenticator"] = apiextensionsv1.JSON{Raw: []byte(`"AllowAllAuthenticator"`)}
	}
	return &cassandra.CassandraDatacenter{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Labels: labelsOf(NamesOf(k), "datacenter")}, Spec: spec}
}

func labelsOf(cluster names.Cluster, part string) map[string]string {
	return map[string]string{names.LabelPart: part, cassandra.LabelCluster: string(cluster)}
}
