package main_test

import (
	"database/sql"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/tools/localcluster/servers"
)

const password = "hunter2"

// mysqld is a real server, with a database db and a user sink.
type mysqld struct {
	*servers.MySQLServer
	port string
}

func startMySQL(t *testing.T) *mysqld {
	m := &mysqld{MySQLServer: servers.StartMySQL(t)}
	_, m.port, _ = net.SplitHostPort(m.Address)
	_, err := m.Admin.Exec(`CREATE DATABASE db; CREATE USER sink IDENTIFIED BY '` + password + `'; GRANT CREATE, INSERT, SELECT, UPDATE ON db.* TO sink`)
	check(t, err)
	return m
}

// query returns a line for each row of a single column, or the error.
func (m *mysqld) query(text string) string {
	rows, err := m.Admin.Query(text)
	if err != nil {
		return err.Error()
	}
	defer rows.Close()
	var lines []string
	for rows.Next() {
		var line string
		if err := rows.Scan(&line); err != nil {
			return err.Error()
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func (m *mysqld) countAndSum(table string) string {
	return m.query("SELECT CONCAT(COUNT(*), ' ', SUM(value)) FROM db." + table)
}

func sinkTo(t *testing.T, port, table string, args ...string) *process {
	p := command(t, append([]string{"sink", "--out", "mysql://sink:" + password + "@127.0.0.1:" + port + "/db?table=" + table}, args...)...)
	t.Cleanup(func() {
		if strings.Contains(p.stderr.String(), password) {
			t.Errorf("the log shows the password:\n%s", &p.stderr)
		}
	})
	return p
}

// numbers is a stream of first to last, all at the same time.
func numbers(first, last int) string {
	text := []byte("time,n\n")
	for n := first; n <= last; n++ {
		text = fmt.Appendf(text, "2024-01-01,%d\n", n)
	}
	return string(text)
}

func TestSinkToMySQL(t *testing.T) {
	t.Parallel()
	m := startMySQL(t)
	t.Run("names and tags are data", m.namesAndTagsAreData)
	t.Run("a refusal at the start is an error", m.refusalAtTheStart)
	t.Run("a lost reply makes no duplicates", m.lostReply)
	t.Run("streams sent again in another order make no duplicates", m.otherOrder)
	t.Run("no well-formed sample holds the others up", m.extremeSamples)
	t.Run("a primary that turns read-only is left for a new connection", m.failover)
	t.Run("an outage loses nothing", m.outage)
}

func (m *mysqld) namesAndTagsAreData(t *testing.T) {
	const row = "2024-01-01 12:00:00.123456789,k=\\'\"?😀,0.1,NaN,-Inf\n"
	file := fileWith(t, "time,tags,'); DROP TABLE x; -- ?,nan,inf\n"+row+row)
	for range 2 {
		sinkTo(t, m.port, "odd`+name", "--in", file).start().succeed()
	}
	const want = `2024-01-01 12:00:00.123456|\'"?😀|'); DROP TABLE x; -- ?|0.1|2
2024-01-01 12:00:00.123456|\'"?😀|inf|NULL|2
2024-01-01 12:00:00.123456|\'"?😀|nan|NULL|2`
	got := m.query("SELECT CONCAT(line, '|', COUNT(*)) FROM (SELECT CONCAT_WS('|', time, tags->>'$.k', metric, IFNULL(value, 'NULL')) line " +
		"FROM db.`odd`` name`) t GROUP BY line ORDER BY line")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("rows (-want +got):\n%s", diff)
	}
}

// That is what a merge does after a rollback. The checkpoint tells equal samples after it from those before.
func (m *mysqld) otherOrder(t *testing.T) {
	const a, b = "2024-01-01,host=a,1\n", "2024-01-01,host=b,10\n"
	dir := t.TempDir()
	for _, run := range []struct{ checkpoints, rows, want string }{
		{"", a + b + a, "3 12"},
		{dir, b + a + a, "3 12"},
		{dir, a, "4 13"},
	} {
		sink := sinkTo(t, m.port, "merged", "--in", "-", "--checkpoint-dir", run.checkpoints)
		sink.Stdin = strings.NewReader("time,tags,n\n" + run.rows)
		sink.start().succeed()
		if got := m.countAndSum("merged"); got != run.want {
			t.Fatalf("after %q, count and sum are %s, want %s", run.rows, got, run.want)
		}
	}
}

func (m *mysqld) refusalAtTheStart(t *testing.T) {
	_, err := m.Admin.Exec("CREATE TABLE db.other (a INT)")
	check(t, err)
	for want, url := range map[string]string{
		"Access denied for user 'nobody'": "nobody@127.0.0.1:" + m.port + "/db",
		"to database 'absent'":            "sink@127.0.0.1:" + m.port + "/absent",
		"Unknown column":                  "sink@127.0.0.1:" + m.port + "/db?table=other",
	} {
		sink := command(t, "sink", "--in", "listen://:0", "--out", "mysql://"+url)
		sink.Env = append(sink.Env, "MYSQL_PWD="+password)
		if err := sink.Run(); err == nil || !strings.Contains(sink.stderr.String(), want) {
			t.Errorf("%s: %v, %q; want %q", url, err, &sink.stderr, want)
		}
	}
}

// mute passes nothing on once it is set.
type mute struct {
	io.Writer
	set *atomic.Bool
}

func (m mute) Write(p []byte) (int, error) {
	if m.set.Load() {
		return 0, io.ErrClosedPipe
	}
	return m.Writer.Write(p)
}

// marked sets a flag when more bytes have gone through it than a login and a statement without its values take.
type marked struct {
	io.Writer
	bytes int
	set   *atomic.Bool
}

func (m *marked) Write(p []byte) (int, error) {
	if m.bytes += len(p); m.bytes > 50_000 {
		m.set.Store(true)
	}
	return m.Writer.Write(p)
}

// The first connection breaks when the server acknowledges a batch, which it has committed by then.
func (m *mysqld) lostReply(t *testing.T) {
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer proxy.Close()
	go func() {
		for first := true; ; first = false {
			client, err := proxy.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", "127.0.0.1:"+m.port)
			if err != nil {
				return
			}
			up, down, sent := io.Writer(server), io.Writer(client), new(atomic.Bool)
			if first {
				up, down = &marked{Writer: server, set: sent}, mute{client, sent}
			}
			go func() { _, _ = io.Copy(up, client); server.Close() }()
			go func() { _, _ = io.Copy(down, server); client.Close() }()
		}
	}()
	_, port, _ := net.SplitHostPort(proxy.Addr().String())
	sink := sinkTo(t, port, "lost", "--in", fileWith(t, numbers(1, 2500))).start()
	sink.succeed()
	if got := m.countAndSum("lost"); got != "2500 3126250" || !strings.Contains(sink.stderr.String(), "tried again") {
		t.Errorf("count and sum are %s, want 2500 3126250 after a retry\n%s", got, &sink.stderr)
	}
}

// One server stands in for both: the old primary is the sessions that are read-only, and the new one those that come later.
func (m *mysqld) failover(t *testing.T) {
	sinkTo(t, m.port, "failover", "--in", fileWith(t, numbers(1, 10))).start().succeed()
	check(t, errorOf(m.Admin.Exec("SET GLOBAL transaction_read_only = ON")))
	sink := sinkTo(t, m.port, "failover", "--in", "-")
	in := sink.feed()
	send(t, in, numbers(11, 20))
	sink.awaitLog("READ ONLY")
	check(t, errorOf(m.Admin.Exec("SET GLOBAL transaction_read_only = OFF")))
	check(t, in.Close())
	if sink.succeed(); m.countAndSum("failover") != "20 210" {
		t.Errorf("count and sum are %s, want 20 210", m.countAndSum("failover"))
	}
}

func errorOf(_ sql.Result, err error) error { return err }

// One sink sits the outage out, and another is stopped in the middle of it.
func (m *mysqld) outage(t *testing.T) {
	dir := t.TempDir()
	// By a run of their own: a sink that is cut off before the acknowledgement would count them as unwritten.
	sinkTo(t, m.port, "leaves", "--in", fileWith(t, numbers(1, 10))).start().succeed()
	stays, leaves := sinkTo(t, m.port, "stays", "--in", "-"), sinkTo(t, m.port, "leaves", "--in", "-", "--checkpoint-dir", dir)
	staysIn, leavesIn := stays.feed(), leaves.feed()
	both := io.MultiWriter(staysIn, leavesIn)
	send(t, staysIn, numbers(1, 10))
	stays.await("the first rows", func() bool { return m.countAndSum("stays") == "10 55" })

	m.Kill()
	send(t, both, numbers(11, 30_000)) // More than a pipe holds, so both have rows in their queues.
	stays.awaitLog("tried again")
	leaves.awaitLog("tried again")
	check(t, leaves.Process.Signal(syscall.SIGTERM))
	err := leaves.Wait()
	unwritten := regexp.MustCompile(`(\d+) rows are not written`).FindStringSubmatch(leaves.stderr.String())
	if err == nil || unwritten == nil {
		t.Fatalf("the stop gave %v\n%s", err, &leaves.stderr)
	}
	queued, _ := strconv.Atoi(unwritten[1])

	m.Start()
	check(t, staysIn.Close())
	stays.succeed()
	sinkTo(t, m.port, "leaves", "--in", "-", "--checkpoint-dir", dir).start().succeed()
	for table, last := range map[string]int{"stays": 30_000, "leaves": 10 + queued} {
		if got, want := m.countAndSum(table), fmt.Sprint(last, last*(last+1)/2); got != want {
			t.Errorf("%s: count and sum are %s, want %s", table, got, want)
		}
	}
}
