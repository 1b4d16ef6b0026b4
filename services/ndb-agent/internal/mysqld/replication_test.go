package mysqld

import (
	"fmt"
	"os"
	"strings"
	"testing"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

// restoredEpoch is what ndb_restore leaves for a backup that ends with checkpoint 1.
const restoredEpoch = 1<<32 | 0xffffffff

func (p *pod) admit(t *testing.T, password string) {
	check(t, p.configure(t, password, nil, &pb.Account{
		Name: "re'pl", Password: password, Grants: append(grant("", "", "REPLICATION SLAVE"), grant("mysql", "ndb_binlog_index", "SELECT")...),
	}))
}

// endEpoch notes that a source's log has all of an epoch by now.
func (p *pod) endEpoch(t *testing.T, epoch uint64) {
	rows, err := sqltext.Rows(t.Context(), p.root, "SHOW BINARY LOG STATUS")
	check(t, err)
	p.exec(t, "SET sql_log_bin = 0; INSERT INTO mysql.ndb_binlog_index VALUES (4, './%[3]s', %[1]d, 0, 0, 0, 0, 0, 0, 0, %[2]s, './%[3]s')",
		epoch, rows[0]["Position"], rows[0]["File"])
}

func (p *pod) applied(t *testing.T, epoch uint64) {
	p.exec(t, "REPLACE INTO standin.ndb_apply_status (server_id, epoch) VALUES (0, %d)", epoch)
}

// The table has no key, so a row that arrives twice shows.
func (p *pod) awaitRows(t *testing.T, from *pod, rows string) {
	t.Helper()
	p.await(t, fmt.Sprint("rows ", rows, " from ", from.address()), func() bool {
		channel := p.server().GetChannel()
		return channel.GetRunning() && channel.GetError() == "" && channel.GetSource() == from.address() &&
			value(p.root, "SELECT GROUP_CONCAT(n ORDER BY n) FROM shop.t") == rows
	})
}

func (p *pod) awaitChannelError(t *testing.T, part string) {
	t.Helper()
	p.await(t, part, func() bool { return strings.Contains(p.server().GetChannel().GetError(), part) })
}

func (p *pod) replicates(t *testing.T, a, b *pod) {
	// Both sources log the same changes, as the SQL nodes of one cluster do.
	insert := func(n int) {
		a.exec(t, "INSERT INTO shop.t VALUES (%d)", n)
		b.exec(t, "INSERT INTO shop.t VALUES (%d)", n)
	}
	authority := a.issue(t, 2101, nil)
	check(t, os.CopyFS(b.place.tls, os.DirFS(a.place.tls)))
	for _, source := range []*pod{a, b} {
		source.awaitConnected(t)
		source.admit(t, `o'\-secret`)
		source.exec(t, "CREATE DATABASE shop; CREATE TABLE shop.t (n INT)")
	}
	insert(1)
	replication := &pb.Replication{Sources: []string{a.address(), b.address()}, Username: "re'pl", Password: strings.Repeat("x", 33)}
	want(t, p.configure(t, "long", replication), "at most 32 bytes")
	replication.Password, replication.Authority = `o'\-secret`, p.issue(t, 2001, nil)
	check(t, p.configure(t, "stranger", replication))
	p.awaitChannelError(t, "x509")
	replication.Authority = authority
	check(t, p.configure(t, "first", replication))
	p.awaitRows(t, a, "1")

	t.Log("the lag shows while the applier is held up")
	holder, err := p.root.Conn(t.Context())
	check(t, err)
	_, err = holder.ExecContext(t.Context(), "LOCK TABLES shop.t READ")
	check(t, err)
	insert(2)
	p.await(t, "lag", func() bool { return p.server().GetChannel().GetLagSeconds() > 0 })
	want(t, p.metrics(t), "ndb_replication_running 1", "ndb_replication_lag_seconds")
	check(t, holder.Close())
	p.awaitRows(t, a, "1,2")

	t.Log("a new password keeps the position")
	a.admit(t, "new-secret")
	b.admit(t, "new-secret")
	replication.Password = "new-secret"
	check(t, p.configure(t, "password", replication))
	p.await(t, "the new password", func() bool {
		return value(p.root, "SELECT User_password FROM mysql.slave_master_info") == "new-secret"
	})
	insert(3)
	p.awaitRows(t, a, "1,2,3")

	t.Log("a new channel goes on from a restore")
	check(t, p.configure(t, "removed", nil))
	if channel := p.server().GetChannel(); channel != nil {
		t.Errorf("the channel is still there: %v", channel)
	}
	a.endEpoch(t, restoredEpoch-9)
	insert(4)
	a.endEpoch(t, restoredEpoch+1)
	p.applied(t, restoredEpoch)
	check(t, p.configure(t, "restored", replication))
	check(t, p.configure(t, "kept", &pb.Replication{Keep: true}))
	p.awaitRows(t, a, "1,2,3,4")
}

func (p *pod) resumes(t *testing.T, a, b *pod) {
	p.restart(t)
	p.await(t, "readiness", p.Ready)
	want(t, p.server().GetConfigured(), "kept")
	p.awaitCertificate(t, 2102, "expired")
	a.exec(t, "INSERT INTO shop.t VALUES (5)")
	b.exec(t, "INSERT INTO shop.t VALUES (5)")
	p.awaitRows(t, a, "1,2,3,4,5")

	t.Log("it fails over only to the same epoch")
	const epoch = 3 << 32
	p.applied(t, epoch)
	b.endEpoch(t, epoch-1)
	a.endEpoch(t, epoch)
	a.kill()
	p.awaitChannelError(t, fmt.Sprint("lacks epoch ", epoch))
	want(t, p.server().GetChannel().GetSource(), a.address())
	b.endEpoch(t, epoch)
	p.awaitRows(t, b, "1,2,3,4,5")

	t.Log("it stops at the gap that a restarted source has logged, and leaves for one that has none")
	a.restart(t)
	a.awaitConnected(t)
	a.exec(t, "INSERT INTO shop.t VALUES (6)")
	replication := &pb.Replication{Sources: []string{a.address()}, Username: "re'pl", Password: "new-secret"}
	check(t, p.configure(t, "unlisted", replication))
	p.awaitChannelError(t, "LOST_EVENTS")
	b.exec(t, "INSERT INTO shop.t VALUES (6)")
	replication.Sources = append(replication.Sources, b.address())
	check(t, p.configure(t, "listed", replication))
	p.awaitRows(t, b, "1,2,3,4,5,6")
}
