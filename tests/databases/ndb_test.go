package databases

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestUnsafeEditsOfAnNdbAreRefusedAtApply(t *testing.T) {
	s := newSpace(t)
	s.create("Ndb/a", `spec: {ndbd: {nodes: 4}}`)
	s.await("Ndb/a", readiness, "^Starting: waiting for a-mgmd-0")
	s.check(shared.Client.Status().Patch(t.Context(), s.object("Ndb/a"), s.mergePatch(`status: {version: 9.6.0}`)))
	s.edits("Ndb/a", "spec: {…}", map[string]string{
		"ndbd: {nodes: 2}":                          "cannot take data off a node",
		"ndbd: {nodes: 5}":                          "redundancy has to divide nodes",
		"ndbd: {nodes: 6}":                          "",
		"ndbd: {redundancy: 4}":                     "redundancy cannot change",
		"ndbd: {datamemory: 2 GiB}":                 "",
		"ndbd: {datamemory: '2000'}":                "with its unit",
		"ndbd: {config: {noofreplicas: 1}}":         "Bitflow sets NoOfReplicas",
		"ndbd: {config: {DataMemory: 1G}}":          "use the fields",
		"ndbd: {config: {NoOfFragmentLogFiles: 8}}": "",
		"mgmd: {nodes: 1}":                          "management nodes cannot change",
		"version: 9.5.0":                            "older one cannot read",
		"version: 9.10.0":                           "",
		"version: '9.7'":                            "written in full",
		"mysqld: {replicas: 0}":                     "",
		"ndbd: {volumeClaimTemplate: {spec: {storageClassName: fast}}}":                 "only the size",
		"ndbd: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 20Gi}}}}}": "",
		"mysqld: {users: [{name: root, passwordSecret: {name: s}}]}":                    "reserved",
		"mysqld: {roles: [{name: r, grants: [{privileges: ['ALL; DROP USER root']}]}]}": "should match",
		"mysqld: {replicas: 0, replication: {sources: [{host: a}], secret: {name: s}}}": "cannot be 0",
	})

	s.create("Ndb/single", `spec: {ndbd: {nodes: 1, redundancy: 1, config: {NoOfFragmentLogFiles: 8}}}`)
	s.edits("Ndb/single", "spec: {ndbd: {config: {…}}}", map[string]string{
		"NoOfFragmentLogFiles: 4": "no other has its data", "NoOfFragmentLogFiles: null": "no other has its data", "compressedlcp: 1": "no other has its data",
		"MaxNoOfTables: 500": "",
	})
	if err := s.tryCreate("Ndb/my.cluster", `spec: {ndbd: {nodes: 2}}`); !strings.Contains(fmt.Sprint(err), "part of host names") {
		t.Errorf("a name with a dot: %v", err)
	}
}

func TestAnNdbGetsItsObjectsAndADirectEditIsPutBack(t *testing.T) {
	s := newSpace(t)
	s.create("Ndb/a", `spec: {ndbd: {nodes: 2}, mysqld: {groups: [{name: reports}]}}`)
	s.await("Ndb/a", `{.metadata.annotations.bitflow\.com/fingerprint}|{.status.fingerprint}|{.status.dataNodes}`, `^\w+\|\|0/2$`)
	for _, set := range []string{"a-mgmd", "a-ndbd", "a-mysqld", "a-mysqld-reports"} {
		s.await("PodDisruptionBudget/"+set, "{.spec.maxUnavailable}", "^1$")
	}
	s.await("StatefulSet/a-ndbd", "{.spec.volumeClaimTemplates[0].spec.resources.requests.storage}", "^10Gi$")

	s.patch("StatefulSet/a-ndbd", `spec: {replicas: 1}`)
	s.await("StatefulSet/a-ndbd", "{.spec.replicas}", "^2$")
	s.patch("ConfigMap/a-config", `data: {config.ini: edited}`)
	s.await("ConfigMap/a-config", `{.data.config\.ini}`, "ConfigGenerationNumber=1\n")

	s.patch("Ndb/a", `spec: {mysqld: {groups: []}, ndbd: {config: {MaxNoOfTables: "1#"}}}`)
	s.await("Ndb/a", readiness, "^Invalid: spec.ndbd.config.MaxNoOfTables")
	s.patch("Ndb/a", `spec: {ndbd: {nodes: 4, config: {MaxNoOfTables: 500}}}`)
	s.await("ConfigMap/a-config", `{.data.config\.ini}`, "(?s)ConfigGenerationNumber=2\n.*MaxNoOfTables=500.*NodeGroup=65536")
	s.await("StatefulSet/a-ndbd", "{.spec.replicas}", "^2$") // The new ones wait until the others know them.
	s.await("Service/a-mysqld-reports", "", "not found")
	s.await("StatefulSet/a-mysqld-reports", "", "not found")

	password := s.await("Secret/a-root", "{.data.password}", `^[\w=+/]{20,}$`)
	s.check(shared.Client.Delete(t.Context(), s.object("Ndb/a"), client.PropagationPolicy("Foreground")))
	s.await("Ndb/a", "", "not found")
	s.await("Secret/a-root", "{.data.password}", "^"+regexp.QuoteMeta(password)+"$")

	// The claims have stayed, so more nodes are added as to a running cluster, and fewer are refused.
	s.create("Ndb/a", `spec: {ndbd: {nodes: 1, redundancy: 1}}`)
	s.await("Ndb/a", readiness, "^Invalid: spec.ndbd.nodes: there are claims of 2 data nodes")
	s.patch("Ndb/a", `spec: {ndbd: {nodes: 3, datamemory: 4GB}}`)
	s.await("Ndb/a", "{.status.config.groupedNodes} {.status.reorganizedFor} {.status.warnings}", "^2 2 .*may need 14Gi")
}

func TestABackupOrARestoreWithNowhereToGoFails(t *testing.T) {
	s := newSpace(t)
	s.create("NdbBackup/b", `spec: {cluster: a}`)
	s.await("NdbBackup/b", readiness, "^Waiting: there is no Ndb a")
	s.create("Ndb/a", `spec: {ndbd: {nodes: 2}}`)
	s.await("NdbBackup/b", readiness, "^Failed: Ndb a has no spec.backup")
	s.create("NdbRestore/r", `spec: {cluster: a, backup: b}`)
	s.await("NdbRestore/r", readiness, "^Failed: NdbBackup b is Failed")
}

func TestAnInvalidSpecStopsNoScheduledBackup(t *testing.T) {
	s := newSpace(t)
	s.create("Ndb/a", `spec: {ndbd: {nodes: 2, podTemplateSpec: {typo: 1}}, backup: {schedule: "0 0 1 1 *", storage: {storageProvider: s3, bucketName: b}}}`)
	s.await("Ndb/a", readiness, `^Invalid: spec.ndbd.podTemplateSpec: unknown field "typo"`)
	lastYear := time.Now().UTC().AddDate(-1, 0, 0)
	s.check(shared.Client.Status().Patch(t.Context(), s.object("Ndb/a"), s.mergePatch("status: {lastScheduleTime: '"+lastYear.Format(time.RFC3339)+"'}")))
	s.await(fmt.Sprintf("NdbBackup/a-%d0101-000000", lastYear.Year()+1), "{.spec.cluster}", "^a$")
}
