//go:build e2e && linux

package cassandra

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// bucket is the URL of one in SeaweedFS' filer, through which the tests look behind its S3 API.
type bucket string

func startS3(t *testing.T) bucket {
	const address = "10.200.0.1"
	weed, err := testbed.SeaweedFS(t.Context())
	check(t, err)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "s3.json"),
		[]byte(`{"identities": [{"name": "medusa", "credentials": [{"accessKey": "medusa", "secretKey": "test-key"}], "actions": ["Admin", "Read", "Write", "List"]}]}`), 0o600))
	log, err := os.Create(filepath.Join(bed.Logs(), "seaweedfs.log"))
	check(t, err)
	defer log.Close()
	server := bed.Command(t.Context(), weed, "server", "-dir=.", "-ip="+address, "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=64")
	server.Dir, server.Stderr = dir, log
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context has killed it

	b := bucket("http://" + address + ":8888/buckets/backups/")
	eventually(t, func() error { return b.request(http.MethodPost, "", nil) })
	apply(t, `{apiVersion: v1, kind: Secret, metadata: {name: bucket}, stringData: {credentials: "[default]\naws_access_key_id = medusa\naws_secret_access_key = test-key\n"}}`)
	return b
}

func (b bucket) request(method, path string, reply any) error {
	request, err := http.NewRequest(method, string(b)+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	} else if reply != nil {
		return json.NewDecoder(response.Body).Decode(reply)
	}
	return nil
}

// list returns the names in a folder, of which a missing one has none.
func (b bucket) list(folder string) (names []string) {
	var reply struct{ Entries []struct{ FullPath string } }
	_ = b.request(http.MethodGet, folder+"/?limit=1000", &reply)
	for _, entry := range reply.Entries {
		names = append(names, filepath.Base(entry.FullPath))
	}
	return names
}

func (l life) folder() string { return namespace + "." + l.prefix }

func backUp(t *testing.T, name, more string) {
	t.Helper()
	apply(t, `{apiVersion: k8ssandra.io/v1alpha1, kind: CassandraBackup, metadata: {name: %s}, spec: {cassandraDatacenter: dc1, %s}}`, name, more)
}

func restore(t *testing.T, name, backup, datacenter string, inPlace bool) string {
	t.Helper()
	apply(t, `{apiVersion: k8ssandra.io/v1alpha1, kind: CassandraRestore, metadata: {name: %s}, spec: {backup: %s, inPlace: %t, cassandraDatacenter: {name: %s}}}`,
		name, backup, inPlace, datacenter)
	return "cassandrarestore/" + name
}

func (l life) backUp(t *testing.T, b bucket) {
	needImages(t, "medusa")
	lives := l.lives(t)
	backUp(t, "first", "backupType: full")
	await(t, "cassandrabackup/first", "waiting for the upload, ")
	killManagers(t)
	awaitReady(t, "cassandrabackup/first")
	if index := strings.Join(b.list(l.folder()+"/index/backup_index/first"), " "); strings.Count(index, "finished_"+l.prefix) != 3 {
		t.Errorf("the bucket's index has %s", index)
	}
	eventually(t, func() error {
		if left := kubectl(t, "get", "jobs", "--output=name"); left != "" {
			return errors.New(left)
		}
		return nil
	})
	if snapshots := l.nodetool(t, "listsnapshots"); strings.Contains(snapshots, "first") || l.lives(t) != lives {
		t.Errorf("a pod has restarted, or a snapshot is left:\n%s", snapshots)
	}
}

func (l life) restore(t *testing.T, b bucket) {
	long(t)
	needImages(t, "medusa")
	execute(t, l.session(t), `CREATE ROLE reader WITH PASSWORD = 'reads' AND LOGIN = true`, `GRANT SELECT ON KEYSPACE app TO reader`)
	backUp(t, "good", "")
	backUp(t, "holed", "backupType: full")
	backUp(t, "partial", "backupType: full")
	for _, name := range []string{"good", "holed", "partial"} {
		awaitReady(t, "cassandrabackup/"+name)
	}
	backedUp := maps.Clone(l.written)
	execute(t, l.session(t), `DELETE FROM app.rows WHERE id = 0`, `INSERT INTO app.rows (id, value) VALUES (-1, 'later')`, `CREATE TABLE app.later (id int PRIMARY KEY)`)

	check(t, b.request(http.MethodDelete, l.folder()+"/"+l.pod(2)+"/holed/data/app?recursive=true", nil))
	for _, file := range b.list(l.folder() + "/index/backup_index/partial") {
		if strings.Contains(file, l.pod(1)) {
			check(t, b.request(http.MethodDelete, l.folder()+"/index/backup_index/partial/"+file, nil))
		}
	}
	lives := l.lives(t)
	await(t, restore(t, "unasked", "good", "dc1", false), "has the keyspace app")
	await(t, restore(t, "missing", "never-made", "dc1", true), "has no backup named never-made")
	await(t, restore(t, "partial", "partial", "dc1", true), "is partial: it has 2 of 3 nodes")
	await(t, restore(t, "holed", "holed", "dc1", true), "Failed: the download of ")
	if l.lives(t) != lives {
		t.Fatal("a restore that was refused has stopped a pod")
	}

	inPlace := restore(t, "in-place", "good", "dc1", true)
	await(t, inPlace, "waiting for the nodes to stop")
	killManagers(t)
	awaitReady(t, inPlace)
	backedUp.mustBeIn(t, l.session(t), gocql.Quorum)
	if err := l.session(t).Query("SELECT id FROM app.later").Exec(); err == nil {
		t.Error("a table that is newer than the backup is still there")
	}

	// This one has other passwords, and another name for its rack.
	needImages(t, "5.0.9")
	copied := create(t, "copy", "5.0.8", "5.0.9", "size: 3", "size: 3, racks: [{name: Other}]")
	defer copied.remove(t)
	awaitReady(t, copied.String())
	awaitReady(t, restore(t, "elsewhere", "good", copied.prefix+"-dc1", false))
	backedUp.mustBeIn(t, copied.session(t), gocql.Quorum)
	asReader := copied.driver(t, "dc1")
	asReader.Authenticator = gocql.PasswordAuthenticator{Username: "reader", Password: "reads"}
	backedUp.mustBeIn(t, connect(t, asReader), gocql.Quorum)
}

func (l life) schedule(t *testing.T, b bucket) {
	long(t)
	needImages(t, "medusa")
	l.edit(t, `{"medusa": {"schedule": "* * * * *", "storageProperties": {"maxBackupCount": 1}}}`)
	var first string
	eventually(t, func() error {
		first = field(t, "cassandrabackups", `{.items[?(@.status.phase=="Succeeded")].metadata.name}`, "--selector=bitflow.com/cassandra=scheduled-backup")
		if first == "" || len(b.list(l.folder()+"/index/backup_index/"+first)) == 0 {
			return errors.New("no scheduled backup has succeeded")
		}
		return nil
	})
	kubectl(t, "wait", "cassandrabackup/"+first, "--for=jsonpath={.spec.purge}=true", "--timeout=6m")
	l.edit(t, `{"medusa": {"schedule": null}}`)
	kubectl(t, "wait", "cassandrabackup/"+first, "--for=delete", "--timeout=6m")
	if left := b.list(l.folder() + "/index/backup_index/" + first); len(left) > 0 {
		t.Errorf("the bucket still has %v", left)
	}
	if good := field(t, "cassandrabackups", `{.items[?(@.status.phase=="Succeeded")].metadata.name}`, "--selector=bitflow.com/cassandra=scheduled-backup"); good == "" {
		t.Error("no scheduled backup is left")
	}
}
