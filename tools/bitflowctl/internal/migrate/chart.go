package migrate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bitflow.com/bitflow/libs/cassandra/names"
)

// areChartValues recognises those of k8ssandra 1.x.
func areChartValues(values map[string]any) bool {
	return values["apiVersion"] == nil && slices.ContainsFunc([]string{"cassandra", "stargate", "reaper", "medusa"}, func(part string) bool {
		_, ok := values[part].(map[string]any)
		return ok
	})
}

// number is take for a value that the chart's templates print, and so may be quoted.
func (o old) number() any {
	if number, err := strconv.Atoi(fmt.Sprint(o.take())); err == nil {
		return number
	}
	return o.take()
}

// fromChartValues writes out that chart's defaults, wherever ours differ.
func fromChartValues(values old) fields {
	given, cluster := values.at("cassandra"), fields{}
	name := firstOf(given.at("clusterName").text(), values.release)
	if name == nil {
		name = "k8ssandra"
		given.at("clusterName").todo("the cluster has the name of its Helm release, which is taken to be k8ssandra: give --release if it is another")
	}
	database := fields{"clusterName": name, "version": version(given.at("version"), "4.0.3"), "softPodAntiAffinity": given.at("allowMultipleNodesPerWorker").take() == true}
	database.set("auth.enabled", given.at("auth.enabled").take() != false)
	given.carry(database, "auth.superuser.secret>superuserSecretRef.name", "heap.size>config.jvmOptions.heapSize", "resources", "tolerations", "additionalSeeds")
	given.at("enabled").take()
	const claim = "storageConfig.cassandraDataVolumeClaimSpec."
	database.set(claim+"storageClassName", firstOf(given.at("cassandraLibDirVolume.storageClass").text(), "standard"))
	database.set(claim+"resources.requests.storage", firstOf(given.at("cassandraLibDirVolume.size").text(), "5Gi"))

	tokens, templates := int64(16), given.at("datacenters").items()
	if strings.HasPrefix(database["version"].(string), "3.") {
		tokens = 256
	}
	if templates == nil {
		templates = []old{given.at("datacenters")}
	}
	var datacenters []fields
	for _, template := range templates {
		dc := fields{"name": firstOf(template.at("name").text(), "dc1"), "size": firstOf(template.at("size").number(), 1)}
		dc.set("config.cassandraYaml.num_tokens", firstOf(template.at("num_tokens").number(), tokens))
		template.carry(dc, "heap.size>config.jvmOptions.heapSize")
		racks(template.at("racks"), dc, "affinityLabels")
		datacenters = append(datacenters, dc)
	}
	database["datacenters"] = datacenters

	cluster.set("metadata.name", names.Clean(fmt.Sprint(firstOf(values.release, name))))
	cluster.set("spec.cassandra", database)
	chartAddOns(values, cluster["spec"].(fields), database["version"])
	return cluster
}

func chartAddOns(values old, spec fields, version any) {
	// A part is on, unless the values say otherwise. What they say of one that is off does not matter.
	on := func(part string, byDefault bool) bool {
		enabled := firstOf(values.at(part+".enabled").take(), byDefault) == true
		values.taken[part] = !enabled
		if spec.set(part+".enabled", enabled); !enabled {
			delete(spec, part)
		}
		return enabled
	}
	if stargate := values.at("stargate"); on("stargate", true) {
		spec.set("stargate.replicas", stargate.at("replicas").number())
		for from, to := range map[string]string{"heapMB": "heapSize Mi", "cpuReqMillicores": "resources.requests.cpu m", "cpuLimMillicores": "resources.limits.cpu m"} {
			if path, unit, _ := strings.Cut(to, " "); stargate.at(from).take() != nil {
				spec.set("stargate."+path, fmt.Sprint(stargate.at(from).value, unit))
			}
		}
		withStargate(stargate.at("enabled"), version)
	}
	if on("reaper", true) {
		values.at("reaper").carry(spec, "autoschedule>reaper.serverConfig.autoScheduling.enabled", "jmx.secret>reaper.serverConfig.jmxUserSecretName")
	}
	if medusa := values.at("medusa"); on("medusa", false) {
		provider := medusa.at("storage")
		provider.value = firstOf(provider.value, "s3")
		spec.set("medusa.storageProperties", storageOf(provider, func(to fields) { chartBucket(medusa, to) }))
	}
	spec.set("monitoring.prometheus.enabled", values.at("monitoring.prometheus.provision_service_monitors").take() != false)
	spec.set("monitoring.grafana.enabled", values.at("monitoring.grafana.provision_dashboards").take() != false)
}

// chartBucket reads what went into medusa.ini, where every value is text.
func chartBucket(medusa old, to fields) {
	properties := medusa.at("storage_properties")
	to.set("bucketName", firstOf(medusa.at("bucketName").text(), "awstest"))
	properties.carry(to, "host", "region", "prefix")
	to.set("port", properties.at("port").number())
	if secure, err := strconv.ParseBool(fmt.Sprint(properties.at("secure").take())); err == nil {
		to["secure"] = secure
	}
	if secret := medusa.at("storageSecret"); secret.text() != nil {
		to.set("storageSecretRef.name", secret.text())
		secret.todo("this is carried over: copy that Secret's key medusa_s3_credentials to the key credentials")
	}
}
