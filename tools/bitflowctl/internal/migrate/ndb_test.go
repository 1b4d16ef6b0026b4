package migrate

import (
	"fmt"
	"strings"
	"testing"
)

// tests/databases applies each NAME.migrated to an API server.
func TestAnNdbClusterIsConvertedAndTheRestIsNamed(t *testing.T) {
	for _, name := range []string{"plain", "tuned", "exported"} {
		checkGolden(t, "ndb/"+name)
	}
}

func TestEachFieldOfAnNdbClusterIsReadAsItsOperatorDoes(t *testing.T) {
	cnf := func(text string) string { return fmt.Sprintf("mysqlNode: {myCnf: %q}", text) }
	for spec, want := range map[string]string{
		"image: " + officialNDBImage + ":8.0.46":      "version 8.0.46 is refused",
		"image: mine.example:5000/cluster":            "its tag does not say the version",
		"image: 'cluster:8.4.1@sha256:00'":            "version: 8.4.1",
		"dataNode: {config: {DataMemory: 1048577}}":   "datamemory: 2M",
		"dataNode: {config: {DataMemory: plenty}}":    "plenty is not a size",
		"dataNode: {pvcSpec: {storageClassName: ''}}": `storageClassName: ""`,
		"dataNode: {}":                    "nodeCount: this is missing",
		"mysqlNode: {nodeCuont: 2}":       "spec.mysqlNode.nodeCuont: this is not carried over",
		cnf("autocommit=0\r\n"):           `autocommit: "0"`,
		cnf("plugin-load=a.so;b.so"):      "plugin-load: a.so;b.so",
		cnf(`tmpdir=/a\sb\\n`):            `tmpdir: /a b\n`,
		cnf("validate_password.length=9"): `validate-password.length: "9"`,
		cnf("loose_ndb_nodeid=9"):         "loose-ndb-nodeid is not carried over",
		cnf("ndb-log-bin=0"):              "ndb-log-bin is not carried over",
		cnf(`sql_mode=""`):                "sql-mode is not carried over",
		cnf(`sql_mode="ANSI`):             "its line 1 is not carried over",
	} {
		result, report := migrated(t, "apiVersion: mysql.oracle.com/v1\nkind: NdbCluster\nmetadata: {name: db}\nspec: {"+spec+"}\n")
		if !strings.Contains(result+report, want) {
			t.Errorf("%s: want %q, got:\n%s%s", spec, want, result, report)
		}
	}
}

func TestAnNdbAndACassandraClusterOfOneNameStayApart(t *testing.T) {
	result, _ := migrated(t, strings.ReplaceAll(read("testdata/ndb/plain.yaml"), "sessions", "events")+"---\n"+read("testdata/cassandra/operator.yaml"))
	if !strings.Contains(result, "kind: Ndb\n") || !strings.Contains(result, "kind: K8ssandraCluster\n") {
		t.Errorf("got:\n%s", result)
	}
}
