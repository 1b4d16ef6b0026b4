//go:build e2e && linux

package cassandra

import (
	"errors"
	"maps"
	"strings"
	"testing"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"bitflow.com/bitflow/tests/dbsuite"
)

func (l life) folder() string { return namespace + "." + l.prefix }

func backUp(t *testing.T, name, more string) {
	t.Helper()
	suite.Apply(t, `{apiVersion: k8ssandra.io/v1alpha1, kind: CassandraBackup, metadata: {name: %s}, spec: {cassandraDatacenter: dc1, %s}}`, name, more)
}

func restore(t *testing.T, name, backup, datacenter string, inPlace bool) string {
	t.Helper()
	suite.Apply(t, `{apiVersion: k8ssandra.io/v1alpha1, kind: CassandraRestore, metadata: {name: %s}, spec: {backup: %s, inPlace: %t, cassandraDatacenter: {name: %s}}}`,
		name, backup, inPlace, datacenter)
	return "cassandrarestore/" + name
}

func (l life) backUp(t *testing.T, b dbsuite.Bucket) {
	suite.NeedImages(t, "medusa")
	lives := l.lives(t)
	backUp(t, "first", "backupType: full")
	suite.Await(t, "cassandrabackup/first", "waiting for the upload, ")
	suite.KillManagers(t)
	suite.AwaitReady(t, "cassandrabackup/first")
	if index := strings.Join(b.List(l.folder()+"/index/backup_index/first"), " "); strings.Count(index, "finished_"+l.prefix) != 3 {
		t.Errorf("the bucket's index has %s", index)
	}
	suite.AwaitNone(t, "jobs")
	if snapshots := l.nodetool(t, "listsnapshots"); strings.Contains(snapshots, "first") || l.lives(t) != lives {
		t.Errorf("a pod has restarted, or a snapshot is left:\n%s", snapshots)
	}
}

func (l life) restore(t *testing.T, b dbsuite.Bucket) {
	suite.Long(t)
	suite.NeedImages(t, "medusa")
	execute(t, l.session(t), `CREATE ROLE reader WITH PASSWORD = 'reads' AND LOGIN = true`, `GRANT SELECT ON KEYSPACE app TO reader`)
	backUp(t, "good", "")
	backUp(t, "holed", "backupType: full")
	backUp(t, "partial", "backupType: full")
	for _, name := range []string{"good", "holed", "partial"} {
		suite.AwaitReady(t, "cassandrabackup/"+name)
	}
	backedUp := maps.Clone(l.written)
	execute(t, l.session(t), `DELETE FROM app.rows WHERE id = 0`, `INSERT INTO app.rows (id, value) VALUES (-1, 'later')`, `CREATE TABLE app.later (id int PRIMARY KEY)`)

	b.Delete(t, l.folder()+"/"+l.pod(2)+"/holed/data/app")
	for _, file := range b.List(l.folder() + "/index/backup_index/partial") {
		if strings.Contains(file, l.pod(1)) {
			b.Delete(t, l.folder()+"/index/backup_index/partial/"+file)
		}
	}
	lives := l.lives(t)
	suite.Await(t, restore(t, "unasked", "good", "dc1", false), "has the keyspace app")
	suite.Await(t, restore(t, "missing", "never-made", "dc1", true), "has no backup named never-made")
	suite.Await(t, restore(t, "partial", "partial", "dc1", true), "is partial: it has 2 of 3 nodes")
	suite.Await(t, restore(t, "holed", "holed", "dc1", true), "Failed: the download of ")
	if l.lives(t) != lives {
		t.Fatal("a restore that was refused has stopped a pod")
	}

	inPlace := restore(t, "in-place", "good", "dc1", true)
	suite.Await(t, inPlace, "waiting for the nodes to stop")
	suite.KillManagers(t)
	suite.AwaitReady(t, inPlace)
	backedUp.mustBeIn(t, l.session(t), gocql.Quorum)
	if err := l.session(t).Query("SELECT id FROM app.later").Exec(); err == nil {
		t.Error("a table that is newer than the backup is still there")
	}

	// This one has other passwords, and another name for its rack.
	suite.NeedImages(t, "5.0.9")
	copied := create(t, "copy", "5.0.8", "5.0.9", "size: 3", "size: 3, racks: [{name: Other}]")
	defer copied.remove(t)
	suite.AwaitReady(t, copied.String())
	suite.AwaitReady(t, restore(t, "elsewhere", "good", copied.prefix+"-dc1", false))
	backedUp.mustBeIn(t, copied.session(t), gocql.Quorum)
	asReader := copied.driver(t, "dc1")
	asReader.Authenticator = gocql.PasswordAuthenticator{Username: "reader", Password: "reads"}
	backedUp.mustBeIn(t, connect(t, asReader), gocql.Quorum)
}

func (l life) schedule(t *testing.T, b dbsuite.Bucket) {
	suite.Long(t)
	suite.NeedImages(t, "medusa")
	l.edit(t, `{"medusa": {"schedule": "* * * * *", "storageProperties": {"maxBackupCount": 1}}}`)
	var first string
	suite.Eventually(t, func() error {
		first = suite.Field(t, "cassandrabackups", `{.items[?(@.status.phase=="Succeeded")].metadata.name}`, "--selector=bitflow.com/cassandra=scheduled-backup")
		if first == "" || len(b.List(l.folder()+"/index/backup_index/"+first)) == 0 {
			return errors.New("no scheduled backup has succeeded")
		}
		return nil
	})
	suite.Kubectl(t, "wait", "cassandrabackup/"+first, "--for=jsonpath={.spec.purge}=true", "--timeout=6m")
	l.edit(t, `{"medusa": {"schedule": null}}`)
	suite.Kubectl(t, "wait", "cassandrabackup/"+first, "--for=delete", "--timeout=6m")
	if left := b.List(l.folder() + "/index/backup_index/" + first); len(left) > 0 {
		t.Errorf("the bucket still has %v", left)
	}
	if good := suite.Field(t, "cassandrabackups", `{.items[?(@.status.phase=="Succeeded")].metadata.name}`, "--selector=bitflow.com/cassandra=scheduled-backup"); good == "" {
		t.Error("no scheduled backup is left")
	}
}
