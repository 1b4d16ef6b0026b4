package main

import (
	"database/sql"
	"os/exec"
	"path/filepath"
	"testing"

	_ "github.com/go-sql-driver/mysql"

	"bitflow.com/bitflow/tools/localcluster/servers"
)

// Oracle's own client is the only check of the handshake and the binary config that is not our own.
func TestRealMysqldTakesItsIDAndConfig(t *testing.T) {
	// mysqld looks for its messages and plugins relative to the path that it is started by.
	program, err := filepath.EvalSymlinks(servers.MySQL(t))
	if err != nil {
		t.Fatal(err)
	}
	c := newCluster(t, 4)
	c.configure(42, 4, 4, "DataMemory=5G")
	c.startManagement(1, 2)
	c.awaitStatus(3, "STARTED")

	socket := filepath.Join(c.dir, "socket")
	mysqld := func(flags ...string) *exec.Cmd {
		common := []string{"--no-defaults", "--user=root", "--datadir=" + filepath.Join(c.dir, "mysql"), "--innodb-buffer-pool-size=16M", "--performance-schema=OFF"}
		command := exec.CommandContext(t.Context(), program, append(common, flags...)...)
		command.Stdout, command.Stderr = c, c
		return command
	}
	c.check(mysqld("--initialize-insecure").Run())
	server := mysqld("--skip-networking", "--mysqlx=OFF", "--socket="+socket, "--ndbcluster", "--ndb-connectstring="+c.connectString(),
		"--ndb-nodeid=148", "--ndb-wait-connected=1", "--ndb-wait-setup=1")
	c.check(server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	db, err := sql.Open("mysql", "root@unix("+socket+")/")
	c.check(err)
	defer db.Close()
	for name, want := range map[string]string{"Ndb_cluster_node_id": "148", "Ndb_config_generation": "42", "Ndb_number_of_data_nodes": "2"} {
		c.await(name+" to be "+want, func() bool {
			var got string
			err := db.QueryRowContext(t.Context(), "SHOW STATUS LIKE '"+name+"'").Scan(new(string), &got)
			return err == nil && got == want
		})
	}

	// A management node that it has never spoken to knows of it too.
	c.startManagement(1)
	c.awaitStatus(148, "CONNECTED")
	c.check(server.Process.Kill())
	c.awaitStatus(148, "NO_CONTACT")
}
