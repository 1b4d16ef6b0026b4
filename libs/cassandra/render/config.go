package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
)

const (
	mebibyte = 1 << 20
	// maxDefaultHeap keeps Java's pointers compressed.
	maxDefaultHeap = 31 << 30
	minHeap        = 128 * mebibyte
)

// Reserved is the settings that the agent makes, or that the pod's ports and the manager's operations rely on.
var Reserved = strings.Fields(`cluster_name endpoint_snitch seed_provider listen_address listen_interface rpc_address rpc_interface
	broadcast_address broadcast_rpc_address data_file_directories commitlog_directory hints_directory saved_caches_directory cdc_raw_directory
	storage_port native_transport_port start_native_transport initial_token auto_bootstrap server_encryption_options client_encryption_options`)

// AsksForLogin reports whether a datacenter's clients have to log in.
func AsksForLogin(dc *api.CassandraDatacenter) bool {
	return !bytes.Contains(dc.Spec.Config.CassandraYaml["authenticator"].Raw, []byte("AllowAllAuthenticator"))
}

func configOf(dc *api.CassandraDatacenter, rack string) (node.Config, error) {
	name := names.Of(dc)
	config := node.Config{
		Cluster: string(dc.Spec.ClusterName), Datacenter: name.Name, Rack: rack, Version: string(dc.Spec.ServerVersion),
		// It takes a manager to label seeds. If none is left, as after a stop without one, any pod will do.
		Seeds:   [][]string{append([]string{name.Cluster.SeedService()}, dc.Spec.AdditionalSeeds...), {name.AllPodsService()}},
		NodeTLS: dc.Spec.TLS.Nodes, ClientTLS: dc.Spec.TLS.Clients,
	}
	var err error
	if config.Settings, err = settingsOf(dc); err != nil {
		return config, err
	}
	config.JVMOptions, err = jvmOptionsOf(dc)
	return config, err
}

// balanceTokens evens out the nodes' shares. Cassandra refuses that with two racks, which cannot hold three replicas evenly.
func balanceTokens(dc *api.CassandraDatacenter, settings map[string]any) {
	const setting = "allocate_tokens_for_local_replication_factor"
	_, given := dc.Spec.Config.CassandraYaml[setting]
	if _, other := settings["allocate_tokens_for_keyspace"]; !given && !other && len(dc.Spec.Racks) != 2 {
		settings[setting] = 3
	}
}

func settingsOf(dc *api.CassandraDatacenter) (map[string]any, error) {
	given := dc.Spec.Config.CassandraYaml
	settings := map[string]any{"partitioner": "org.apache.cassandra.dht.Murmur3Partitioner", "commitlog_sync": "periodic", "num_tokens": 16}
	// A node with a failing disk would otherwise run on, and look healthy.
	settings["disk_failure_policy"], settings["commit_failure_policy"] = "die", "die"
	// Cassandra refuses a period with another mode, or under both of its names.
	if _, ok := given["commitlog_sync_period"]; !ok && !slices.ContainsFunc([]string{"batch", "group"}, func(mode string) bool {
		return bytes.Contains(given["commitlog_sync"].Raw, []byte(mode))
	}) {
		settings["commitlog_sync_period_in_ms"] = 10000
	}
	if AsksForLogin(dc) {
		settings["authenticator"], settings["authorizer"] = "PasswordAuthenticator", "CassandraAuthorizer"
	}
	if node.Release(string(dc.Spec.ServerVersion)) != "4.0" {
		// A node that replaces another would otherwise number its files alike, and overwrite that one's in the backups.
		settings["uuid_sstable_identifiers_enabled"] = true
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(Reserved, key) {
			return nil, fmt.Errorf("the setting %s of cassandra.yaml is made by Bitflow: remove it", key)
		}
		settings[key] = json.RawMessage(given[key].Raw)
		if given[key].Raw == nil {
			delete(settings, key)
		}
	}
	return settings, nil
}

func resourcesOf(dc *api.CassandraDatacenter) corev1.ResourceRequirements {
	given := dc.Spec.Resources
	if len(given.Limits)+len(given.Requests) > 0 {
		return given
	}
	memory := int64(2 << 30)
	if heap, err := Bytes(dc.Spec.Config.JVMServerOptions.MaxHeapSize); err == nil {
		memory = max(memory, 2*heap)
	}
	quantity := *resource.NewQuantity(memory, resource.BinarySI)
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: quantity},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: quantity},
	}
}

func jvmOptionsOf(dc *api.CassandraDatacenter) ([]string, error) {
	given, resources := dc.Spec.Config.JVMServerOptions, resourcesOf(dc)
	limit := resources.Limits.Memory().Value()
	heap, err := Bytes(given.MaxHeapSize)
	initial, initialErr := Bytes(given.InitialHeapSize)
	heap = cmp.Or(heap, initial, min(cmp.Or(limit, resources.Requests.Memory().Value(), 2<<30)/2, maxDefaultHeap))
	initial = cmp.Or(initial, heap)
	switch {
	case cmp.Or(err, initialErr) != nil:
		return nil, cmp.Or(err, initialErr)
	case heap < minHeap:
		return nil, fmt.Errorf("a heap of %d bytes is too small for Cassandra: give at least 128M, with its unit", heap)
	case initial > heap:
		return nil, fmt.Errorf("the initial heap of %d MiB is above the maximum of %d MiB", initial/mebibyte, heap/mebibyte)
	case limit > 0 && heap >= limit:
		return nil, fmt.Errorf("a heap of %d MiB does not fit in the memory limit of %d MiB: allow twice the heap", heap/mebibyte, limit/mebibyte)
	}
	options := []string{fmt.Sprintf("-Xms%dm", initial/mebibyte), fmt.Sprintf("-Xmx%dm", heap/mebibyte)}
	if !slices.ContainsFunc(given.AdditionalJVMOpts, choosesCollector.MatchString) {
		options = append(options, "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=300", "-XX:+ParallelRefProcEnabled")
	}
	return append(options, given.AdditionalJVMOpts...), nil
}

var (
	choosesCollector = regexp.MustCompile(`^-XX:\+Use\w+GC$`)
	heapSize         = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?)(?:([kKmMgG])i?)?$`)
)

// Bytes reads a heap's size as Java does, for which 512M and 512m are both 512 MiB. No size is 0.
func Bytes(size *intstr.IntOrString) (int64, error) {
	if size == nil {
		return 0, nil
	}
	match := heapSize.FindStringSubmatch(size.String())
	if match == nil {
		return 0, fmt.Errorf("the heap size %q is not one such as 512M or 8Gi", size)
	}
	number, _ := strconv.ParseFloat(match[1], 64) // the pattern has checked it
	unit := map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}[strings.ToLower(match[2])]
	return int64(min(number*unit, math.MaxInt64/4)), nil
}
