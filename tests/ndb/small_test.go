//go:build e2e && linux

package ndb

import (
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/operator/podhealth"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// released is a cluster of one node of each type, for Oracle's operator.
const released = `
apiVersion: mysql.oracle.com/v1
kind: NdbCluster
metadata: {name: small}
spec:
  redundancyLevel: 1
  dataNode:
    nodeCount: 1
    config: {DataMemory: 100M, NoOfFragmentLogFiles: 4}
  mysqlNode:
    nodeCount: 1
    myCnf: |
      [mysqld]
      innodb_buffer_pool_size=16M
      performance_schema=OFF
`

func migrated(t *testing.T) string {
	t.Helper()
	var notes strings.Builder
	migrate := suite.Bed.Command(t.Context(), testbed.Program("bitflowctl"), "migrate", "-f", "-")
	migrate.Stdin, migrate.Stderr = strings.NewReader(released), &notes
	manifest, err := migrate.Output()
	if err != nil {
		t.Fatalf("bitflowctl migrate: %v\n%s", err, &notes)
	}
	return string(manifest)
}

func TestAMigratedClusterWithoutRedundancy(t *testing.T) {
	suite.Long(t)
	const script = `{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {first.sql: %q}}`
	suite.Apply(t, script, "broken", "INSERT INTO nowhere.t VALUES (1);")
	suite.Apply(t, script, "mended", "CREATE DATABASE IF NOT EXISTS seed; CREATE TABLE IF NOT EXISTS seed.runs (n INT); INSERT INTO seed.runs VALUES (1);")
	const mended = `{mysqld: {initScripts: [{name: mended}]}}`
	c := createFrom(t, migrated(t), "small", `{mysqld: {initScripts: [{name: broken}]}}`, withTables())

	t.Run("init_script", func(t *testing.T) {
		suite.SaveOnFailure(t)
		server := c.pod(node.SQL, 0)
		c.awaitTrouble(t, server, "first.sql", "nowhere")
		same(t, server+" is Ready", podhealth.Ready(getPod(t, server)), false)
	})
	c.edit(t, mended)
	c.awaitReady(t)
	same(t, "the runs of the init script", value(t, c.root(t), "SELECT COUNT(*) FROM seed.runs"), "1")
	c.storeOrders(t)

	t.Run("full_restart", func(t *testing.T) {
		suite.SaveOnFailure(t)
		began, fingerprint, data := time.Now(), c.get(t).Status.Fingerprint, c.lives(t, node.Data)
		c.edit(t, `{ndbd: {config: {MaxNoOfTables: 200}}}`)
		c.awaitTrouble(t, "NeedsFullRestart")
		same(t, "the data node, before it may restart", c.lives(t, node.Data), data)
		c.edit(t, `{ndbd: {allowFullRestart: true}}`)
		c.converge(t, fingerprint, nil)
		c.mustHaveOrders(t)
		c.history(t, began).mustBeGentle(t)
	})

	t.Run("deleted", func(t *testing.T) {
		began, password := time.Now(), suite.Secret(t, c.own("root"), "password")
		suite.Remove(t, c.String())
		same(t, "the pods that are left", len(c.pods(t, "")), 0)
		c.history(t, began).mustBeGentle(t)

		createFrom(t, migrated(t), string(c), mended).awaitReady(t)
		same(t, "root's password is the old one", suite.Secret(t, c.own("root"), "password") == password, true)
		c.mustHaveOrders(t)
		same(t, "the runs of the init script", value(t, c.root(t), "SELECT COUNT(*) FROM seed.runs"), "1")
	})
}
