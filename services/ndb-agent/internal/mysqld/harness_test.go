package mysqld

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"bitflow.com/bitflow/libs/ndb/node"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/tests/ndb/standin/sqlshim"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

const realVariable = "TEST_REAL_MYSQLD"

// The test binary is also the mysqld that it runs: the stand-in around the real one.
func TestMain(m *testing.M) {
	if mysqld := os.Getenv(realVariable); mysqld != "" && len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "--defaults-file=") {
		fmt.Println(sqlshim.Main(mysqld, os.Args[1:]))
		os.Exit(1)
	}
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

type output struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.String()
}

// pod is an agent and its mysqld, with a management server that only tells how many data nodes are started.
type pod struct {
	*Server
	dataNodes atomic.Int32
	log       output
	process   *exec.Cmd
	root      *sql.DB
	// failure is the last error of Watch.
	failure error
}

var rootAccount = &pb.Account{Name: "root", Password: "root-secret", Superuser: true}

func useMySQL(t *testing.T) (client string) {
	bin := filepath.Join(servers.MySQLRelease(t, "9.6.0"), "bin")
	t.Setenv(realVariable, filepath.Join(bin, "mysqld"))
	return filepath.Join(bin, "mysql")
}

func newPod(t *testing.T, client string, id int32, settings map[string]string) *pod {
	self, err := os.Executable()
	check(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer free.Close()
	dir, p := t.TempDir(), new(pod)
	settings["innodb-flush-method"], settings["innodb-doublewrite"], settings["innodb-redo-log-capacity"] = "nosync", "OFF", "32M"
	settings["performance-schema"], settings["ndb-wait-connected"], settings["ndb-wait-setup"] = "OFF", "0", "0"
	settings["default_storage_engine"] = "InnoDB" // There are no data nodes.
	p.Server, err = newAt(node.Config{Settings: settings, Binlog: true, ServerIDBase: 1000}, id, place{
		mysqld: self, client: client, volume: dir, data: dir + "/data", scratch: dir + "/tmp", tls: dir + "/tls", scripts: dir + "/init",
		connectString: p.manage(t), bindAddress: "127.0.0.1", port: free.Addr().(*net.TCPAddr).Port, failoverAfter: time.Second,
	})
	check(t, err)
	p.root = p.login(t, rootAccount.GetName(), rootAccount.GetPassword())
	t.Cleanup(func() {
		p.kill()
		p.Close()
		for line := range strings.Lines(p.log.String()) {
			if t.Failed() && !strings.Contains(line, "[System]") && !strings.Contains(line, "[NDB]") {
				t.Logf("node %d: %s", id, line)
			}
		}
	})
	return p
}

func (p *pod) manage(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			requests := bufio.NewScanner(connection)
			if requests.Scan() && requests.Text() == "get status" && requests.Scan() {
				reply := "node status\n"
				for i := range p.dataNodes.Load() {
					reply += fmt.Sprintf("node.%[1]d.type: NDB\nnode.%[1]d.status: STARTED\nnode.%[1]d.node_group: 0\n", i+3)
				}
				fmt.Fprintln(connection, reply)
			}
			connection.Close()
		}
	}()
	return listener.Addr().String()
}

func (p *pod) launch(ctx context.Context) error {
	command, err := p.Command(ctx)
	if err != nil {
		return err
	}
	command.Stdout, command.Stderr = &p.log, &p.log
	p.process = command
	return command.Start()
}

func (p *pod) kill() {
	if p.process != nil {
		_ = p.process.Process.Kill()
		_ = p.process.Wait()
		p.process = nil
	}
}

// restart is that of a container: the new agent has only the volume.
func (p *pod) restart(t *testing.T) {
	t.Helper()
	p.kill()
	_ = p.Close() // its connections are broken
	var err error
	p.Server, err = newAt(p.config, p.id, p.place)
	check(t, err)
	check(t, p.launch(t.Context()))
}

// await plays the supervisor until a condition holds.
func (p *pod) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(45 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if _, p.failure = p.Watch(t.Context()); holds() {
			return
		}
		if p.failure != nil || time.Now().After(deadline) {
			t.Fatalf("waiting for %s: %v, %v", what, p.failure, p.server())
		}
	}
}

func (p *pod) awaitConnected(t *testing.T) {
	t.Helper()
	p.await(t, "data nodes", func() bool { return p.connected() == nil })
}

func (p *pod) server() *pb.Server {
	var described pb.Node
	p.Describe(context.Background(), &described)
	return described.GetServer()
}

func (p *pod) address() string { return fmt.Sprint("127.0.0.1:", p.place.port) }

func (p *pod) configure(t *testing.T, version string, replication *pb.Replication, accounts ...*pb.Account) error {
	_, err := p.Configure(t.Context(), &pb.ConfigureRequest{Version: version, Accounts: append(accounts, rootAccount), Replication: replication})
	return err
}

// login connects anew for each statement.
func (p *pod) login(t *testing.T, user, password string) *sql.DB {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd = "tcp", p.address(), user, password
	config.MultiStatements, config.TLSConfig, config.Logger = true, "skip-verify", new(mysql.NopLogger)
	connector, err := mysql.NewConnector(config)
	check(t, err)
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(0)
	t.Cleanup(func() { db.Close() })
	return db
}

func (p *pod) exec(t *testing.T, format string, args ...any) {
	t.Helper()
	_, err := p.root.ExecContext(t.Context(), fmt.Sprintf(format, args...))
	check(t, err)
}

// value returns a query's only value, or its error.
func value(db *sql.DB, query string) string {
	var text sql.NullString
	if err := db.QueryRow(query).Scan(&text); err != nil {
		return err.Error()
	}
	return text.String
}

func want(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %v, want %q in it", got, part)
		}
	}
}

func wantNo(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %.2000v, want no %q in it", got, part)
		}
	}
}
