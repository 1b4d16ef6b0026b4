//go:build e2e && linux

package ndb

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/ndb/node"
)

func TestReplication(t *testing.T) {
	suite.Long(t)
	const password, query = `it's \ "replicated"`, "SELECT GROUP_CONCAT(n ORDER BY n) FROM app.numbers"
	putSecret(t, "replicator", map[string]string{"password": password})
	source := create(t, "source", tiny, `{mysqld: {replicas: 2, binlog: true, users: [{name: replicator, passwordSecret: {name: replicator}, grants: [
  {privileges: [REPLICATION SLAVE, REPLICATION CLIENT]}, {privileges: [SELECT], database: mysql, table: ndb_binlog_index}]}]}}`)
	replica := create(t, "replica", tiny)
	source.awaitReady(t)
	replica.awaitReady(t)

	// The first source is the pod that scaling down takes away.
	first, second := source.pod(node.SQL, 1), source.pod(node.SQL, 0)
	host := func(pod string) string { return pod + "." + source.own("nodes") + "." + namespace + ".svc" }
	credentials := map[string]string{"username": "replicator", "password": "wrong", "ca.crt": suite.Secret(t, source.own("tls"), "ca.crt")}
	putSecret(t, "channel", credentials)
	replica.edit(t, `{mysqld: {replication: {secret: {name: channel}, sources: [{host: %s}, {host: %s}]}}}`, host(first), host(second))
	replica.follow(t, "Ready, with a warning of the channel", func(now state) bool {
		channel := now.Status.Replication
		return now.isReady() && len(now.Status.Warnings) > 0 && channel != nil && !channel.Running && strings.Contains(channel.Error, "denied")
	})
	credentials["password"] = password
	putSecret(t, "channel", credentials)
	replica.awaitChannel(t, first, 0)

	// A row that arrived twice would stop the channel, as it has a key.
	const table = "CREATE DATABASE app; CREATE TABLE app.numbers (n INT PRIMARY KEY) ENGINE=%s"
	writer, reader := source.rootOn(t, first), replica.root(t)
	execute(t, writer, table+"; INSERT INTO app.numbers VALUES (1)", engine())
	awaitValue(t, reader, query, "1")

	t.Run("lag", func(t *testing.T) {
		suite.SaveOnFailure(t)
		holder, err := reader.Conn(t.Context())
		check(t, err)
		defer holder.Close()
		_, err = holder.ExecContext(t.Context(), "LOCK TABLES app.numbers READ")
		check(t, err)
		execute(t, writer, "UPDATE app.numbers SET n = 2")
		replica.awaitChannel(t, first, 1)
		check(t, holder.Close())
		awaitValue(t, reader, query, "2")
	})

	t.Run("monitoring", func(t *testing.T) {
		queries := slices.DeleteFunc(suite.Queries(t, replica.own("ndb"), string(replica)), func(query string) bool { return !isAboutReplication(query) })
		if len(queries) == 0 {
			t.Fatal("no query is about replication")
		}
		suite.MustHaveData(t, replica.own("ndb"), queries)
	})

	t.Run("failover", func(t *testing.T) {
		suite.SaveOnFailure(t)
		began, before, writer := time.Now(), value(t, reader, query), source.rootOn(t, second)
		if !official {
			// The second source has logged the same changes, as NDB would have had it do, and the replica has all of them.
			execute(t, writer, table+"; INSERT INTO app.numbers VALUES (%s)", engine(), before)
			endEpoch(t, writer, reader, 4711)
		}
		source.edit(t, `{mysqld: {replicas: 1}}`)
		suite.Kubectl(t, "wait", "--for=delete", "pod/"+first, "--timeout="+suite.Patience.String())
		execute(t, writer, "INSERT INTO app.numbers VALUES (3)")
		replica.awaitChannel(t, second, 0)
		awaitValue(t, reader, query, before+",3")
		if !official && !strings.Contains(replica.history(t, began).named("sql").values("statement"), "ndb_apply_status") {
			t.Error("the replica was not asked for its epoch")
		}
	})
}

// awaitChannel waits until it runs from a pod, and is at least so far behind.
func (c cluster) awaitChannel(t *testing.T, pod string, lagSeconds int64) {
	t.Helper()
	last := ""
	c.follow(t, fmt.Sprintf("a channel from %s, with a lag of %d s or more", pod, lagSeconds), func(now state) bool {
		channel := now.Status.Replication
		if text, _ := json.Marshal(channel); string(text) != last {
			last = string(text)
			t.Log("its channel is", last)
		}
		return channel != nil && channel.Running && channel.Error == "" && strings.HasPrefix(channel.Source, pod+".") &&
			channel.LagSeconds != nil && *channel.LagSeconds >= lagSeconds
	})
}

// endEpoch tells the stand-ins that a source's log has all of an epoch by now, and that the replica has applied it.
func endEpoch(t *testing.T, source, replica *sql.DB, epoch int) {
	t.Helper()
	var file, position, other string
	check(t, source.QueryRow("SHOW BINARY LOG STATUS").Scan(&file, &position, &other, &other, &other))
	execute(t, source, `SET sql_log_bin = 0; INSERT INTO mysql.ndb_binlog_index
  (Position, File, epoch, inserts, updates, deletes, schemaops, orig_server_id, orig_epoch, gci, next_position, next_file)
  VALUES (4, '', %d, 0, 0, 0, 0, 0, 0, 0, %s, './%s')`, epoch, position, file)
	execute(t, replica, "REPLACE INTO standin.ndb_apply_status (server_id, epoch) VALUES (0, %d)", epoch)
}
