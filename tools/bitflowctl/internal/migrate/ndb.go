package migrate

import (
	"fmt"
	"regexp"
	"strings"

	ndb "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

// convertNDB reports whether the object is an NdbCluster of Oracle's operator, and makes an Ndb of it if so.
func (m *migration) convertNDB(object *manifest.Object) bool {
	if object.GetKind() != "NdbCluster" || object.GroupVersionKind().Group != ndb.GroupVersion.Group {
		return false
	}
	from := m.convert(object)
	given, spec := from.at("spec"), fields{}
	name := ndbName(from.at("metadata.name"))
	ndbImage(given, spec)
	given.carry(spec, "freeAPISlots")
	spec.set("mgmd", managementNodes(given))
	spec.set("ndbd", dataNodes(given))
	spec.set("mysqld", sqlNodes(given.at("mysqlNode")))
	if secret := given.at("tdeSecretName"); secret.take() != nil {
		secret.todo("this is not carried over: transparent data encryption is not supported, so use a storage class that encrypts")
	}

	cluster := fields{"metadata": fields{"name": name}, "spec": spec}
	from.replaceWith(cluster, ndb.GroupVersion.WithKind(ndb.ClusterKind))
	m.clusters = append(m.clusters, cluster)
	m.changes = append(m.changes, fmt.Sprintf("%s: this is now Ndb %s", object.Place(""), name))
	m.todos = append(m.todos, object.Place("")+": this gives a new, empty cluster. docs/ndb-migrating.md says how to move the data, and do not apply it where the old one runs")
	return true
}

var (
	validNDBName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,26}[a-z0-9])?$`)
	// The tag has the version first, and the rest is such as -aarch64 or a digest.
	versionInImage      = regexp.MustCompile(`^[^@]*:(\d+\.\d+\.\d+)([-@][^/]*)?$`)
	supportedNDBVersion = regexp.MustCompile(`^(8\.4|(9|[1-9]\d)\.\d+)\.\d+$`)
)

const officialNDBImage = "container-registry.oracle.com/mysql/community-cluster"

func ndbName(from old) string {
	name, _ := from.text().(string)
	if !validNDBName.MatchString(name) {
		from.todo("the new cluster needs a name of at most 28 characters that starts with a letter and has no dot")
	}
	return name
}

// ndbImage takes the version from the image, which is all that the old resource has.
func ndbImage(spec old, to fields) {
	spec.carry(to, "imagePullPolicy")
	if secret := spec.at("imagePullSecretName").text(); secret != nil {
		to["imagePullSecrets"] = []fields{{"name": secret}}
	}
	from := spec.at("image")
	image, _ := from.text().(string)
	switch match := versionInImage.FindStringSubmatch(image); {
	case image == "":
		from.todo("none is named, so the new cluster gets Bitflow's default version: set spec.version to keep the old cluster's")
	case match == nil:
		to["image"] = image
		from.todo("its tag does not say the version: set spec.version to the one that the image has")
	case !supportedNDBVersion.MatchString(match[1]):
		to["version"] = match[1]
		from.todo("version %s is refused: set spec.version to 8.4.0 or later", match[1])
	default:
		to["version"] = match[1]
		if image != officialNDBImage+":"+match[1] {
			to["image"] = image
		}
	}
}

func managementNodes(spec old) fields {
	from, to := spec.at("managementNode"), fields{}
	if fmt.Sprint(spec.at("redundancyLevel").value) == "1" {
		to["nodes"] = 1
	}
	to.set("config", ndbSettings(from.at("config"), reservedOfManagement))
	ndbPods(from.at("ndbPodSpec"), to)
	if exposed := from.at("enableLoadBalancer"); exposed.value == true {
		exposed.todo("this is not carried over: whoever reaches a management node can stop the cluster")
	}
	return to
}

func dataNodes(spec old) fields {
	from, to := spec.at("dataNode"), fields{}
	spec.carry(to, "redundancyLevel>redundancy")
	from.carry(to, "nodeCount>nodes")
	if to["nodes"] == nil {
		from.at("nodeCount").todo("this is missing: set spec.ndbd.nodes")
	}
	moveMemory(from.at("config"), to)
	to.set("config", ndbSettings(from.at("config"), reservedOfData))
	ndbPods(from.at("ndbPodSpec"), to)
	ndbClaim(from.at("pvcSpec"), to)
	return to
}

func sqlNodes(from old) fields {
	to := fields{}
	from.carry(to, "nodeCount>replicas", "maxNodeCount>maxReplicas", "rootHost")
	to.set("rootPasswordSecret.name", from.at("rootPasswordSecretName").text())
	if from.at("enableLoadBalancer").take() == true {
		to["serviceType"] = "LoadBalancer"
	}
	if pool := from.at("connectionPoolSize"); pool.take() != nil && pool.text() != "1" {
		pool.todo("this is not carried over: each SQL node has one connection to the data nodes, so add replicas instead")
	}
	myCnf(from.at("myCnf"), to)
	initScripts(from.at("initScripts"), to)
	ndbPods(from.at("ndbPodSpec"), to)
	ndbClaim(from.at("pvcSpec"), to)
	return to
}

// initScripts keeps the old order, which is that of the ConfigMaps' names.
func initScripts(from old, to fields) {
	var configMaps []fields
	for _, configMap := range from.entries() {
		if configMap.take() != nil {
			// All of it would run scripts that the user has left out.
			configMap.todo("this is not carried over, as a list of keys is not supported: put those scripts into a ConfigMap of their own, and name it in spec.mysqld.initScripts")
			continue
		}
		configMaps = append(configMaps, fields{"name": configMap.key})
		configMap.todo("only the keys that end with .sql are run: rename any other script in this ConfigMap")
	}
	if configMaps != nil {
		to["initScripts"] = configMaps
	}
}

func ndbPods(from old, to fields) {
	from.carry(to, "resources", "nodeSelector", "tolerations", "affinity>podTemplateSpec.spec.affinity", "schedulerName>podTemplateSpec.spec.schedulerName")
	if affinity := from.at("affinity"); strings.Contains(fmt.Sprint(affinity.value), ndb.GroupVersion.Group+"/") {
		affinity.todo("this selects pods by the old operator's labels: Bitflow's are %s and %s", ndb.LabelCluster, ndb.LabelNodeType)
	}
}

func ndbClaim(from old, to fields) {
	claim := fields{}
	from.carry(claim, "accessModes")
	// An empty class is not the default one, but none.
	if class := from.at("storageClassName"); class.value != nil {
		claim["storageClassName"] = fmt.Sprint(class.value)
		class.take()
	}
	if mode := from.at("volumeMode"); mode.value == "Filesystem" {
		mode.take()
	}
	claim.set("resources.requests.storage", from.at("resources.requests.storage").text())
	to.set("volumeClaimTemplate.spec", claim)
}
