package store

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

func databaseSuite(t *testing.T, server *servers.Database, newPlace func(testing.TB) place) {
	suite(t, newPlace)
	t.Run("two processes at once lose nothing", func(t *testing.T) { twoProcesses(t, newPlace(t)) })
	t.Run("an outage loses nothing that was acknowledged", func(t *testing.T) { outage(t, newPlace(t), server) })
}

// certificate writes one for 127.0.0.1 that is its own authority, and its key.
func certificate(t *testing.T) (authority []byte, certificateFile, keyFile string) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	dir := t.TempDir()
	authority = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	certificateFile, keyFile = filepath.Join(dir, "certificate"), filepath.Join(dir, "key")
	check(t, os.WriteFile(certificateFile, authority, 0o600))
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return authority, certificateFile, keyFile
}

func TestMySQL(t *testing.T) {
	t.Parallel()
	authority, certificateFile, keyFile := certificate(t)
	// The system tablespace cannot grow, so a table that is put there becomes full.
	m := servers.StartMySQL(t, "--ssl-cert="+certificateFile, "--ssl-key="+keyFile, "--innodb-data-file-path=ibdata1:20M")
	admin := func(t *testing.T, statements string) {
		t.Helper()
		_, err := m.Admin.Exec(statements)
		check(t, err)
	}
	admin(t, "CREATE USER history IDENTIFIED BY 'hunter2'; GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON db.* TO history")
	named := func(table string) place {
		return place{Database: Database{URL: "mysql://history:hunter2@" + m.Address + "/db?table=" + table, CA: authority}}
	}
	databaseSuite(t, m.Database, func(testing.TB) place { return named(fmt.Sprint("odd`", unique())) })

	t.Run("a user who may create nothing gets in once the password is right", func(t *testing.T) {
		named("").open(t, Config{}).put(counting("source", 0, 5))
		admin(t, "CREATE USER modest IDENTIFIED BY 'new'; GRANT SELECT, INSERT, UPDATE, DELETE ON db.* TO modest")
		f, password := &fixture{t: t}, "hunter2"
		f.start(Config{Database: func(context.Context) (Database, error) {
			return Database{URL: "mysql://modest:" + password + "@" + m.Address + "/db"}, nil
		}})
		err := f.try(counting("source", 5, 5))
		if refused(t, err, codes.Unavailable, "Access denied for user 'modest'"); strings.Contains(err.Error(), password) {
			t.Error("the error shows the password")
		}
		password = "new"
		await(t, "the login", func() bool { return f.try(counting("source", 5, 5)) == nil })
		_, end := f.counted("source")
		same(t, "the end", end, 10)
	})
	t.Run("a certificate for another name is refused", func(t *testing.T) {
		p := named("")
		p.Database.URL = strings.Replace(p.Database.URL, "127.0.0.1", "localhost", 1)
		refused(t, p.open(t, Config{}).try(), codes.Unavailable, "failed to verify certificate")
	})
	t.Run("a full table costs the oldest samples", func(t *testing.T) {
		f := named("full").open(t, Config{})
		f.put(incident("oldest", 0, 0))
		admin(t, "ALTER TABLE db.full_segments TABLESPACE innodb_system")
		overfill(f, 12<<20)
	})
}

// overfill stores more than fits.
func overfill(f *fixture, bytes int) {
	const rows, width = 250, 100
	rounds := bytes / (rows * width * 8)
	for round := range rounds {
		f.put(noise(round*rows, rows, width))
		f.pass(20 * time.Minute)
	}
	first, end := f.counted("source")
	if stats := f.Stats(); first == 0 || end != rounds*rows || end-first < end/10 || !stats.DiskFull || stats.EvictedBytes == 0 {
		f.t.Errorf("it has the seconds from %d to %d of %d, and %+v", first, end, rounds*rows, stats)
	}
	f.restart()
	if warning := f.describe().GetWarning(); !strings.Contains(warning, "disk is full") {
		f.t.Errorf("the warning is %q", warning)
	}
	same(f.t, "the incidents", ids(f.list(new(pb.FindIncidentsRequest))), "oldest")
}

func TestCassandra(t *testing.T) {
	t.Parallel()
	server := servers.StartCassandra(t)
	databaseSuite(t, server, func(testing.TB) place {
		return place{Database: Database{
			URL:         fmt.Sprintf("cassandra://%s/History?dc=%s&table=T%d", server.Address, servers.CassandraDatacenter, unique()),
			Replication: map[string]int{servers.CassandraDatacenter: 1},
		}}
	})
	t.Run("a keyspace is not created with a guessed replication", func(t *testing.T) {
		p := place{Database: Database{URL: "cassandra://" + server.Address + "/absent"}}
		refused(t, p.open(t, Config{}).try(), codes.Unavailable, "the keyspace does not exist")
	})
}

func TestADatabaseThatCannotBeUsedIsUnavailableWithItsCause(t *testing.T) {
	for url, cause := range map[string]string{
		"postgres://127.0.0.1/db": "neither mysql:// nor cassandra://", "mysql://127.0.0.1/db": "needs a user",
		"cassandra://127.0.0.1/k?ttl=1h": "retention instead", "cassandra://127.0.0.1/k?consistency=one": "QUORUM",
	} {
		refused(t, place{Database: Database{URL: url}}.open(t, Config{}).try(), codes.Unavailable, cause)
	}
	f := &fixture{t: t}
	f.start(Config{Database: func(context.Context) (Database, error) { return Database{}, errors.New("there is no Ndb demo") }})
	refused(t, f.try(), codes.Unavailable, "there is no Ndb demo")
}

func TestAValueThatLacksAPartIsLeftOut(t *testing.T) {
	part := func(key, data string, part, parts int) row { return row{[]byte(key), []byte(data), part, parts} }
	got := ""
	for _, e := range assemble([]row{
		part("a", "1", 0, 2), part("b", "2", 0, 2), part("b", "3", 1, 2), part("c", "4", 1, 2), part("d", "5", 0, 1), part("e", "6", 0, 3), part("e", "7", 2, 3),
	}) {
		got += fmt.Sprintf("%s=%s ", e.key, e.value)
	}
	same(t, "the entries", got, "b=23 d=5 ")
}
