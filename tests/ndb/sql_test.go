//go:build e2e && linux

package ndb

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"bitflow.com/bitflow/libs/ndb/node"
)

// login is how to reach an SQL node. It checks the certificate, as an application's would.
func (c cluster) login(t testing.TB, address, user, password string) *mysql.Config {
	t.Helper()
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(suite.Secret(t, c.tlsSecret(t), "ca.crt")))
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd = "tcp", net.JoinHostPort(address, strconv.Itoa(node.SQLPort)), user, password
	config.TLS = &tls.Config{RootCAs: trusted, ServerName: c.service()}
	config.Timeout, config.ReadTimeout, config.MultiStatements, config.Logger = 5*time.Second, 2*time.Minute, true, &mysql.NopLogger{}
	return config
}

func (c cluster) tlsSecret(t testing.TB) string {
	return cmp.Or(suite.Field(t, c.String(), "{.spec.mysqld.sslSecret.name}"), c.own("tls"))
}

// open makes a new connection for each statement, so that none outlives its pod or its password.
func open(t testing.TB, config *mysql.Config) *sql.DB {
	t.Helper()
	connector, err := mysql.NewConnector(config)
	check(t, err)
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(0)
	t.Cleanup(func() { db.Close() })
	return db
}

// connect waits until a login works, as a Service follows its pods a moment later.
func connect(t testing.TB, config *mysql.Config) *sql.DB {
	t.Helper()
	db := open(t, config)
	suite.Eventually(t, db.Ping)
	return db
}

func serviceAddress(t testing.TB, name string) string {
	t.Helper()
	return suite.Field(t, "service/"+name, "{.spec.clusterIP}")
}

func (c cluster) rootLogin(t testing.TB, address string) *mysql.Config {
	t.Helper()
	return c.login(t, address, "root", suite.Secret(t, c.own("root"), "password"))
}

// root goes through the Service.
func (c cluster) root(t testing.TB) *sql.DB {
	t.Helper()
	return connect(t, c.rootLogin(t, serviceAddress(t, c.own("mysqld"))))
}

func (c cluster) rootOn(t testing.TB, pod string) *sql.DB {
	t.Helper()
	return connect(t, c.rootLogin(t, getPod(t, pod).Status.PodIP))
}

func execute(t testing.TB, db *sql.DB, format string, args ...any) {
	t.Helper()
	_, err := db.Exec(fmt.Sprintf(format, args...))
	check(t, err)
}

func value(t testing.TB, db *sql.DB, query string) (found string) {
	t.Helper()
	check(t, db.QueryRow(query).Scan(&found))
	return found
}

func awaitValue(t testing.TB, db *sql.DB, query, want string) {
	t.Helper()
	suite.Eventually(t, func() error {
		var got sql.NullString
		if err := db.QueryRow(query).Scan(&got); err != nil || got.String != want {
			return errors.Join(fmt.Errorf("%s: got %q, want %q", query, got.String, want), err)
		}
		return nil
	})
}

func statusVariable(t testing.TB, db *sql.DB, name string) (number int64) {
	t.Helper()
	check(t, db.QueryRow("SHOW GLOBAL STATUS LIKE '"+name+"'").Scan(&name, &number))
	return number
}

// mustKnowTheCluster expects each SQL node of a StatefulSet to have its node id and its config from the management nodes.
func (c cluster) mustKnowTheCluster(t *testing.T, statefulSet string, replicas int) {
	t.Helper()
	stored := c.get(t)
	slots := stored.Status.Config.Slots[statefulSet]
	if len(slots) < replicas {
		t.Fatalf("%s has the slots %v for %d pods", statefulSet, slots, replicas)
	}
	for ordinal := range replicas {
		pod := fmt.Sprint(statefulSet, "-", ordinal)
		db := c.rootOn(t, pod)
		same(t, "the node id of "+pod, statusVariable(t, db, "Ndb_cluster_node_id"), int64(slots[ordinal]))
		same(t, "the generation of "+pod, statusVariable(t, db, "Ndb_config_generation"), stored.Status.Config.Generation)
		same(t, "the data nodes of "+pod, statusVariable(t, db, "Ndb_number_of_data_nodes"), int64(stored.Spec.Ndbd.Nodes))
	}
}

// engine is NDB where there is one. The rows of InnoDB stay on one SQL node.
func engine() string {
	if official {
		return "NDB"
	}
	return "InnoDB"
}

const (
	// orders are the rows of the NDB table shop.orders.
	orders = "apples\npears\n"
	// rowsFile is where a stand-in has them.
	rowsFile = node.DataDir + "/standin-rows"
)

// makeTable makes an NDB table in the database shop. The stand-ins are only told of it, and of how many data nodes it spans.
func (c cluster) makeTable(t *testing.T, name string, dataNodes int) {
	t.Helper()
	if official {
		execute(t, c.root(t), "CREATE DATABASE IF NOT EXISTS shop; CREATE TABLE shop.%s (item VARCHAR(20) PRIMARY KEY) ENGINE=NDB", quoted(name))
		return
	}
	for _, pod := range c.pods(t, node.SQL) {
		_, err := c.rootOn(t, pod.Name).Exec("INSERT INTO standin.ndb_tables (database_name, table_name, data_nodes) VALUES ('shop', ?, ?)", name, dataNodes)
		check(t, err)
	}
}

func quoted(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// storeOrders puts rows on the data nodes, which must be of one group.
func (c cluster) storeOrders(t *testing.T) {
	t.Helper()
	pods := c.pods(t, node.Data)
	c.makeTable(t, "orders", len(pods))
	if official {
		execute(t, c.root(t), "INSERT INTO shop.orders VALUES ('%s')", strings.Join(strings.Fields(orders), "'), ('"))
		return
	}
	for _, pod := range pods {
		_, err := suite.TryKubectl(t.Context(), orders, "exec", "--stdin", pod.Name, "--", "tee", rowsFile)
		check(t, err)
	}
}

func (c cluster) mustHaveOrders(t *testing.T) {
	t.Helper()
	if official {
		awaitValue(t, c.root(t), `SELECT GROUP_CONCAT(item, '\n' ORDER BY item SEPARATOR '') FROM shop.orders`, orders)
		return
	}
	for ordinal := range int(c.get(t).Spec.Ndbd.Redundancy) {
		pod := c.pod(node.Data, ordinal)
		same(t, "the rows of "+pod, suite.Kubectl(t, "exec", pod, "--", "cat", rowsFile), orders)
	}
}
