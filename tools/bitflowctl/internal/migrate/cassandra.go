package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	k8ssandra "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

// convertCassandra reports whether the object is in one of K8ssandra's older forms, and makes a K8ssandraCluster of it if so.
func (m *migration) convertCassandra(object *manifest.Object) bool {
	from := m.convert(object)
	var cluster fields
	switch kind := object.GetKind(); {
	case kind == "":
		cluster = fromChartValues(from)
	case kind == cassandra.DatacenterKind && len(object.GetOwnerReferences()) > 0:
		from.at("metadata.ownerReferences").todo("this datacenter is made by its owner, and is left out: convert that")
		object.Drop()
		return true
	case kind == cassandra.DatacenterKind:
		cluster = fromDatacenter(from)
	case kind == k8ssandra.ClusterKind && slices.ContainsFunc(from.at("spec.cassandra.datacenters").items(), func(dc old) bool { return dc.at("metadata").value != nil }):
		cluster = fromOperator(from)
	default:
		return false
	}
	from.replaceWith(cluster, k8ssandra.GroupVersion.WithKind(k8ssandra.ClusterKind))
	m.addCluster(cluster, object.Place(""))
	return true
}

// addCluster makes one of the datacenters that were objects of their own.
func (m *migration) addCluster(cluster fields, place string) {
	metadata, spec := cluster["metadata"].(fields), cluster["spec"].(fields)["cassandra"].(fields)
	m.changes = append(m.changes, fmt.Sprintf("%s: this is now K8ssandraCluster %s", place, metadata["name"]))
	for _, earlier := range m.clusters {
		if other := earlier["metadata"].(fields); earlier["kind"] == cluster["kind"] && fmt.Sprint(other["namespace"], "/", other["name"]) == fmt.Sprint(metadata["namespace"], "/", metadata["name"]) {
			into := earlier["spec"].(fields)["cassandra"].(fields)
			into["datacenters"] = append(into["datacenters"].([]fields), spec["datacenters"].([]fields)...)
			for key, value := range spec {
				if key != "datacenters" && fmt.Sprint(into[key]) != fmt.Sprint(value) {
					m.todos = append(m.todos, fmt.Sprintf("%s: its %s is not carried over, as the cluster has that of its first datacenter", place, key))
				}
			}
			return
		}
	}
	m.clusters = append(m.clusters, cluster)
	m.todos = append(m.todos, place+": this gives a new, empty cluster. docs/cassandra-migrating.md says how to move the data, and do not apply it where the old one runs")
}

var supportedVersion = regexp.MustCompile(`^(4\.[01]|5\.0)\.\d+$`)

func version(from old, otherwise any) any {
	given := firstOf(from.text(), otherwise)
	if given != nil && !supportedVersion.MatchString(given.(string)) {
		from.todo("version %s is refused: upgrade the old cluster to 4.0 or later first, and name that version", given)
	}
	return given
}

// withStargate says what the schema would refuse.
func withStargate(stargate old, version any) {
	if text, _ := version.(string); strings.HasPrefix(text, "5") {
		stargate.todo("Stargate is refused beside Cassandra 5: turn it off")
	}
}

func image(from old) any {
	if text, _ := from.text().(string); strings.Contains(text, "cass-management-api") {
		from.todo("this is not carried over: Bitflow runs the official image, with no management API")
		return nil
	}
	return from.text()
}

func storage(from old, to fields) {
	const claim = "storageConfig.cassandraDataVolumeClaimSpec."
	from.carry(to, claim+"storageClassName", claim+"accessModes")
	to.set(claim+"resources.requests.storage", from.at(claim+"resources.requests.storage").text())
}

func cassandraYaml(from old, to fields) {
	given := fields{}
	for _, setting := range from.entries() {
		if slices.Contains(render.Reserved, setting.key) {
			setting.todo("this is not carried over, as Bitflow makes that setting")
		} else {
			given[setting.key], setting.taken[setting.path] = setting.value, true
		}
	}
	to.set("config.cassandraYaml", given)
}

func racks(from old, to fields, labels string) {
	var all []fields
	for _, rack := range from.items() {
		one := fields{"name": rack.at("name").text()}
		rack.carry(one, labels+">nodeAffinityLabels")
		all = append(all, one)
	}
	if all != nil {
		to["racks"] = all
	}
}

func javaOptions(from old, to fields) {
	var options []any
	for _, option := range from.items() {
		if text, _ := option.value.(string); strings.HasPrefix(text, "-Dcassandra.system_distributed_replication") {
			option.take() // The management API read these. Bitflow replicates those keyspaces by itself.
		} else {
			options = append(options, option.take())
		}
	}
	if options != nil {
		to.set("config.jvmOptions.additionalOptions", options)
	}
}

// fromDatacenter reads one of cass-operator's.
func fromDatacenter(from old) fields {
	spec, cluster := from.at("spec"), fields{}
	dc := fields{"name": firstOf(spec.at("datacenterName").text(), from.at("metadata.name").text()), "softPodAntiAffinity": spec.at("allowMultipleNodesPerWorker").take() == true}
	spec.carry(dc, "size", "stopped", "resources", "tolerations", "podTemplateSpec")
	if template := spec.at("podTemplateSpec"); template.value != nil {
		template.todo("this is carried over: remove what it says of containers other than cassandra, unless they are your own")
	}
	dc.set("serverImage", image(spec.at("serverImage")))
	storage(spec, dc)
	racks(spec.at("racks"), dc, "nodeAffinityLabels")
	cassandraYaml(spec.at("config.cassandra-yaml"), dc)
	for _, file := range []string{"config.jvm-options", "config.jvm-server-options"} {
		spec.at(file).carry(dc, "max_heap_size>config.jvmOptions.heapSize")
		if initial := spec.at(file + ".initial_heap_size"); fmt.Sprint(initial.value) == fmt.Sprint(spec.at(file+".max_heap_size").value) {
			initial.take()
		}
		javaOptions(spec.at(file+".additional-jvm-opts"), dc)
	}
	if spec.at("serverType").value == "cassandra" {
		spec.at("serverType").take()
	}
	spec.at("managementApiAuth").take() // There is no such API, and the agent always asks for a certificate.

	name := fmt.Sprint(firstOf(spec.at("clusterName").text(), "cassandra"))
	authenticator, _ := spec.at("config.cassandra-yaml.authenticator").value.(string)
	database := fields{"clusterName": name, "datacenters": []fields{dc}}
	database.set("auth.enabled", authenticator != "" && !strings.HasSuffix(authenticator, "AllowAllAuthenticator"))
	database.set("version", version(spec.at("serverVersion"), nil))
	spec.carry(database, "superuserSecretName>superuserSecretRef.name", "users", "additionalSeeds")
	cluster.set("metadata.name", names.Clean(name))
	cluster.set("spec.cassandra", database)
	return cluster
}

// fromOperator reads a K8ssandraCluster of k8ssandra-operator, which has the same group and version as ours, and another shape.
func fromOperator(from old) fields {
	spec, given, cluster := from.at("spec"), from.at("spec.cassandra"), fields{}
	database := fields{"softPodAntiAffinity": false}
	database.set("version", version(given.at("serverVersion"), nil))
	var datacenters []fields
	for _, template := range given.at("datacenters").items() {
		dc := fields{"name": firstOf(template.at("datacenterName").text(), template.at("metadata.name").text())}
		template.carry(dc, "size", "stopped")
		operatorOptions(template, dc)
		if own := template.at("serverVersion"); database["version"] == nil {
			database.set("version", version(own, nil))
		} else if own.value == database["version"] {
			own.take()
		}
		if context := template.at("k8sContext"); context.take() != nil {
			context.todo("this is not carried over: all datacenters run in the Kubernetes cluster that has the object")
		}
		operatorStargate(template.at("stargate"), dc, database["version"])
		datacenters = append(datacenters, dc)
	}
	database["datacenters"] = datacenters
	operatorOptions(given, database)
	given.carry(database, "clusterName", "superuserSecretRef.name", "additionalSeeds")
	spec.carry(database, "auth>auth.enabled")

	parts := fields{"cassandra": database}
	operatorStargate(spec.at("stargate"), parts, database["version"])
	if reaper := spec.at("reaper"); reaper.value != nil {
		parts.set("reaper.enabled", true)
		reaper.carry(parts["reaper"].(fields), "heapSize", "resources", "tolerations", "keyspace>serverConfig.cassandraBackend.keyspace",
			"jmxUserSecretRef.name>serverConfig.jmxUserSecretName", "autoScheduling.enabled>serverConfig.autoScheduling.enabled")
	}
	if medusa := spec.at("medusa"); medusa.value != nil {
		bucket := medusa.at("storageProperties")
		parts.set("medusa.enabled", true)
		parts.set("medusa.storageProperties", storageOf(bucket.at("storageProvider"), func(to fields) {
			bucket.carry(to, "bucketName", "prefix", "storageSecretRef.name", "host", "port", "region", "secure", "maxBackupCount", "maxBackupAge")
		}))
	}
	given.at("telemetry.prometheus").carry(parts, "enabled>monitoring.prometheus.enabled", "commonLabels>monitoring.prometheus.commonLabels")
	cluster.set("metadata.name", firstOf(from.at("metadata.name").text(), "cassandra"))
	cluster["spec"] = parts
	return cluster
}

func operatorOptions(from old, to fields) {
	from.carry(to, "resources", "tolerations", "softPodAntiAffinity", "config.jvmOptions.heapSize")
	to.set("serverImage", image(from.at("serverImage")))
	javaOptions(from.at("config.jvmOptions.additionalOptions"), to)
	cassandraYaml(from.at("config.cassandraYaml"), to)
	storage(from, to)
	racks(from.at("racks"), to, "nodeAffinityLabels")
}

func operatorStargate(from old, to fields, version any) {
	if from.value != nil {
		to.set("stargate.enabled", true)
		from.carry(to["stargate"].(fields), "size>replicas", "heapSize", "resources", "tolerations")
		withStargate(from.at("enabled"), version)
	}
}

// storageOf returns nothing for a provider that is not supported.
func storageOf(provider old, fill func(fields)) fields {
	to := fields{}
	if kind := provider.text(); kind == "s3" || kind == "s3_compatible" {
		to["storageProvider"] = kind
		fill(to)
	} else if kind != nil {
		provider.todo("backups to %s are not carried over: only s3 and s3_compatible are supported", kind)
	}
	return to
}
