package servers

import (
	"context"
	"database/sql"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-sql-driver/mysql"

	"bitflow.com/bitflow/tools/localcluster/internal/programs"
)

// MySQLRelease returns the folder whose bin has that release's mysqld and mysql.
func MySQLRelease(t testing.TB, version string) string {
	return find(t, func(ctx context.Context, progress func(string)) (string, error) {
		return programs.FindMySQLRelease(ctx, version, progress)
	})
}

// MySQLServer is a real mysqld.
type MySQLServer struct {
	*Database
	// Admin is root's connection. It takes several statements at once.
	Admin *sql.DB
	// Dir has its data, and the certificates that it has made.
	Dir string
}

// StartMySQL runs a server without any database.
func StartMySQL(t testing.TB, flags ...string) *MySQLServer {
	t.Helper()
	program, address, dir := MySQL(t), reservePort(t), filepath.Join(t.TempDir(), "data")
	flags = append([]string{
		"--no-defaults", "--user=root", "--datadir=" + dir, "--socket=", "--secure-file-priv=NULL",
		"--bind-address=127.0.0.1", fmt.Sprint("--port=", address.Port()), "--mysqlx=OFF", "--skip-log-bin", "--performance-schema=OFF",
		"--innodb-redo-log-capacity=8M",
	}, flags...)
	if out, err := exec.CommandContext(t.Context(), program, append(slices.Clone(flags), "--initialize-insecure")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr = "root", "tcp", address.String()
	config.MultiStatements, config.Logger = true, new(mysql.NopLogger)
	connector, err := mysql.NewConnector(config)
	if err != nil {
		t.Fatal(err)
	}
	m := &MySQLServer{Admin: sql.OpenDB(connector), Dir: dir}
	t.Cleanup(func() { m.Admin.Close() })
	m.Database = startDatabase(t, address, append([]string{program}, flags...), m.Admin.Ping)
	return m
}
