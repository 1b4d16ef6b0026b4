//go:build e2e && linux

package ndb

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/ndb/node"
)

// anyUser runs the pods as OpenShift would.
const anyUser = `{spec: {securityContext: {runAsNonRoot: true, runAsUser: 1000680000, fsGroup: 1000680000, seccompProfile: {type: RuntimeDefault}}}}`

const storage = `{backup: {storage:
  {storageProvider: s3_compatible, host: 10.200.0.1, port: 8333, secure: false, bucketName: backups, storageSecretRef: {name: bucket}}}}`

const mainSpec = `{
  imagePullSecrets: [{name: registry}],
  mgmd: {podTemplateSpec: ` + anyUser + `},
  ndbd: {podTemplateSpec: ` + anyUser + `},
  mysqld: {podTemplateSpec: ` + anyUser + `, maxReplicas: 2, sslSecret: {name: main-ssl}, groups: [{name: reports, replicas: 0, maxReplicas: 1}]}}`

// Each stage can run alone, and leaves the cluster Ready, with one SQL node.
func TestTheLifeOfACluster(t *testing.T) {
	bucket := suite.StartS3(t)
	issuer := newIssuer(t, "main")
	putSecret(t, "main-ssl", issuer.issue(t, "first"))
	suite.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {name: registry}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{"auths": {}}'}}`)
	c := create(t, "main", mainSpec, storage)
	c.awaitReady(t)
	execute(t, c.root(t), "CREATE DATABASE app; CREATE TABLE app.writes (id CHAR(26) PRIMARY KEY) ENGINE=%s", engine())
	c.storeOrders(t)

	for _, stage := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"created", c.created}, {"config", c.config}, {"children", c.children}, {"monitoring", c.monitoring},
		{"users", c.users}, {"certificate", func(t *testing.T) { c.certificate(t, issuer) }}, {"sink", c.sink},
		{"history", c.keepsHistory}, {"servers", c.servers}, {"slots", c.slots},
		{"killed", c.killed}, {"second_edit", c.secondEdit}, {"node_down", c.nodeDown}, {"bad_setting", c.badSetting}, {"hung_start", c.hungStart},
		{"initial", c.initial}, {"eviction", c.eviction}, {"dns", c.dns}, {"outage", c.outage}, {"upgrade", c.upgrade}, {"grow", c.grow},
		{"backup", func(t *testing.T) { c.backup(t, bucket) }}, {"restore", func(t *testing.T) { c.restore(t, bucket) }},
		{"schedule", func(t *testing.T) { c.schedule(t, bucket) }}, {"managers", c.managers},
	} {
		stuck := false
		t.Run(stage.name, func(t *testing.T) {
			if stage.name != "created" && stage.name != "config" {
				suite.Long(t)
			}
			suite.SaveOnFailure(t)
			stuck = true
			c.awaitReady(t)
			stuck = false
			began := time.Now()
			stage.run(t)
			c.awaitReady(t)
			c.history(t, began).mustBeGentle(t)
		})
		if stuck {
			t.Fatal("the cluster is not Ready, so no further stage can run")
		}
	}
}

func (c cluster) created(t *testing.T) {
	c.mustBeComplete(t, 1)
	same(t, "the pods of the group reports", suite.Field(t, "sts/"+c.own("mysqld-reports"), "{.spec.replicas}"), "0")
	for _, pod := range c.pods(t, "") {
		mustPull(t, &pod)
		// A probe that needs DNS or a management node would fail with them, and a restart would cure neither.
		container := pod.Spec.Containers[0]
		if probe := container.ReadinessProbe; container.LivenessProbe != nil || probe == nil || probe.HTTPGet == nil || probe.HTTPGet.Host != "" {
			t.Errorf("%s has the probes %v and %v", pod.Name, container.LivenessProbe, probe)
		}
	}
	if !official {
		starts := c.history(t, time.Time{})
		same(t, "the groups of the data nodes", starts.named("ndbd-started").values("group"), "0 0")
		starts.mustBeGentle(t)
	}
}

func mustPull(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	if !slices.Contains(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: "registry"}) {
		t.Errorf("%s has the pull secrets %v", pod.Name, pod.Spec.ImagePullSecrets)
	}
}

// mustBeComplete expects all that the design describes, of a cluster with two management nodes and two data nodes.
func (c cluster) mustBeComplete(t *testing.T, sqlNodes int) {
	t.Helper()
	stored := c.get(t)
	children := []string{"service/" + c.own("nodes"), "service/" + c.own("mysqld"), "networkpolicy/" + c.own("nodes"), "configmap/" + c.own("config")}
	for set, replicas := range map[node.Type]int{node.Management: 2, node.Data: 2, node.SQL: sqlNodes} {
		name := c.own(string(set))
		children = append(children, "sts/"+name, "poddisruptionbudgets.v1.policy/"+name)
		same(t, "the pods of "+name, suite.Field(t, "sts/"+name, "{.spec.replicas} {.spec.template.spec.containers[0].name}"), fmt.Sprintf("%d %s", replicas, set))
	}
	for _, child := range children {
		same(t, "the owner of "+child, suite.Field(t, child, "{.metadata.ownerReferences[*].uid}"), string(stored.UID))
	}
	same(t, "the Service of the nodes", suite.Field(t, "service/"+c.own("nodes"), "{.spec.clusterIP} {.spec.publishNotReadyAddresses}"), "None true")
	for _, pod := range slices.Concat(c.pods(t, node.Data), c.pods(t, node.SQL)) {
		same(t, "the claim of "+pod.Name, suite.Field(t, "pvc/data-"+pod.Name, "{.status.phase}"), "Bound")
	}

	status := stored.Status
	same(t, "the nodes that are up", status.ManagementNodes+" "+status.DataNodes+" "+status.SQLNodes, fmt.Sprintf("2/2 2/2 %d/%[1]d", sqlNodes))
	if status.Fingerprint == "" || status.Fingerprint != stored.Annotations[fingerprintAnnotation] || status.Config.Generation < 1 {
		t.Errorf("the annotations are %v, and the status is %+v", stored.Annotations, status)
	}
	c.mustConfigure(t, "NoOfReplicas", 2)
	c.mustRunGeneration(t, status.Config.Generation)
	c.mustKnowTheCluster(t, c.own("mysqld"), sqlNodes)
}

func (c cluster) children(t *testing.T) {
	c.undisturbed(t, func() {
		suite.Kubectl(t, "delete", "pdb", c.own("ndbd"))
		suite.Kubectl(t, "wait", "--for=create", "pdb/"+c.own("ndbd"), "--timeout=1m")
		config := suite.Field(t, "configmap/"+c.own("config"), "{.data}")
		suite.Kubectl(t, "patch", "configmap", c.own("config"), "--type=merge", `--patch={"data": {"config.ini": "[system]"}}`)
		awaitField(t, "configmap/"+c.own("config"), "{.data}", config)

		c.edit(t, `{ndbd: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 11Gi}}}}}}`)
		c.awaitReady(t)
		for _, pod := range c.pods(t, node.Data) {
			awaitField(t, "pvc/data-"+pod.Name, "{.status.capacity.storage}", "11Gi")
		}
	})
}

func awaitField(t *testing.T, object, path, want string) {
	t.Helper()
	suite.Eventually(t, func() error {
		if got := suite.Field(t, object, path); got != want {
			return fmt.Errorf("%s has %s = %q, want %q", object, path, got, want)
		}
		return nil
	})
}

// monitoring leaves the series of a channel to the test that has one.
func (c cluster) monitoring(t *testing.T) {
	queries := slices.DeleteFunc(suite.Queries(t, c.own("ndb"), string(c)), isAboutReplication)
	suite.MustHaveData(t, c.own("ndb"), append(queries, fmt.Sprint(`count(ndb_up == 1) == `, len(c.pods(t, "")))))
}

func isAboutReplication(query string) bool { return strings.Contains(query, "ndb_replication_") }
