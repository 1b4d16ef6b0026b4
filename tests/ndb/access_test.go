//go:build e2e && linux

package ndb

import (
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/operator/certificate"
)

// MySQL's errors.
const (
	deniedLogin = 1045
	deniedTable = 1142
)

func awaitDenial(t *testing.T, db *sql.DB, statement string, number uint16) {
	t.Helper()
	suite.Eventually(t, func() error {
		_, err := db.Exec(statement)
		if refusal, ok := errors.AsType[*mysql.MySQLError](err); !ok || refusal.Number != number {
			return errors.Join(fmt.Errorf("%s: want error %d", statement, number), err)
		}
		return nil
	})
}

func (c cluster) users(t *testing.T) {
	const (
		name                   = "o'bri\"en` \\ $(X)"
		first, second, forRoot = `it's "hush-1" \ $(X); --`, "hush-2 é\t%_\\", `hush-3'); DROP USER root; --`
		user                   = `{mysqld: {roles: [{name: "app's reader", grants: [{privileges: [SELECT], database: app}]}],
  users: [{name: %q, passwordSecret: {name: obrien}, roles: ["app's reader"], grants: [%s]}]}}`
	)
	address, generated := serviceAddress(t, c.own("mysqld")), suite.Secret(t, c.own("root"), "password")
	oldRoot := c.root(t)
	execute(t, oldRoot, "CREATE DATABASE a_b; CREATE TABLE a_b.t (n INT); CREATE DATABASE axb; CREATE TABLE axb.t (n INT)")

	c.undisturbed(t, func() {
		c.edit(t, user, name, `{privileges: [SELECT, INSERT], database: a_b}`)
		c.follow(t, "a word on the missing Secret", func(now state) bool { return now.warns("obrien") || strings.Contains(now.ready.Message, "obrien") })
		putSecret(t, "obrien", map[string]string{"password": first})
		db := connect(t, c.login(t, address, name, first))
		c.awaitReady(t)
		execute(t, db, "INSERT INTO a_b.t VALUES (1); SELECT COUNT(*) FROM app.writes")
		awaitDenial(t, db, "DELETE FROM app.writes", deniedTable)
		awaitDenial(t, db, "SELECT n FROM axb.t", deniedTable) // The name of a database is no pattern.

		c.edit(t, user, name, `{privileges: [SELECT], database: a_b, table: t}`)
		awaitDenial(t, db, "INSERT INTO a_b.t VALUES (2)", deniedTable)
		awaitValue(t, db, "SELECT MIN(n) FROM a_b.t", "1")

		putSecret(t, "obrien", map[string]string{"password": second})
		renewed := connect(t, c.login(t, address, name, second))
		awaitDenial(t, db, "SELECT 1", deniedLogin)

		suite.Kubectl(t, "patch", "secret", c.own("root"), "--type=merge", fmt.Sprintf(`--patch={"stringData": {"password": %q}}`, forRoot))
		connect(t, c.login(t, address, "root", forRoot))
		awaitDenial(t, oldRoot, "SELECT 1", deniedLogin)

		c.edit(t, `{mysqld: {users: null, roles: null}}`)
		awaitDenial(t, renewed, "SELECT 1", deniedLogin)
		awaitValue(t, c.root(t), `SELECT COUNT(*) FROM mysql.user WHERE user = 'app''s reader'`, "0")
	})

	visible := suite.Kubectl(t, "get", "ndbs,sts,pods,configmaps,events", "--output=yaml") + logsOf(t, "")
	for _, secret := range []string{"hush-", generated} {
		if strings.Contains(visible, secret) {
			t.Errorf("a password with %q is in an object or a log", secret)
		}
	}
}

// issuer is a user's own authority for a cluster's Service.
type issuer struct {
	pem  string
	pair tls.Certificate
	name string
}

func newIssuer(t *testing.T, c cluster) issuer {
	t.Helper()
	cert, key, err := certificate.NewAuthority("Test authority", time.Now())
	check(t, err)
	pair, err := tls.X509KeyPair(cert, key)
	check(t, err)
	return issuer{string(cert), pair, c.service()}
}

// issue returns the content of a Secret.
func (i issuer) issue(t *testing.T, subject string) map[string]string {
	t.Helper()
	cert, key, err := certificate.Sign(i.pair, subject, []string{i.name}, time.Now(), time.Now().AddDate(0, 3, 0))
	check(t, err)
	return map[string]string{"ca.crt": i.pem, "tls.crt": string(cert), "tls.key": string(key)}
}

func (c cluster) certificate(t *testing.T, from issuer) {
	var subject atomic.Value
	config := c.rootLogin(t, serviceAddress(t, c.own("mysqld")))
	config.TLS.VerifyConnection = func(state tls.ConnectionState) error {
		subject.Store(state.PeerCertificates[0].Subject.CommonName)
		return nil
	}
	db := connect(t, config)
	presented := func() any {
		check(t, db.Ping())
		return subject.Load()
	}
	deliver := func(content map[string]string) {
		putSecret(t, c.tlsSecret(t), content)
		nudge(t, c.pod(node.SQL, 0))
	}
	rotate := func(to string) {
		deliver(from.issue(t, to))
		suite.Eventually(t, func() error {
			if got := presented(); got != to {
				return fmt.Errorf("the server presents %q, want %q", got, to)
			}
			return nil
		})
	}
	held, err := db.Conn(t.Context())
	check(t, err)
	defer held.Close()

	c.undisturbed(t, func() {
		rotate("second")
		mismatched := from.issue(t, "bad")
		mismatched["tls.key"] = from.issue(t, "other")["tls.key"]
		deliver(mismatched)
		c.follow(t, "Ready, with a warning of the certificate", func(now state) bool { return now.isReady() && now.warns("certificate|tls") })
		same(t, "the certificate after a bad one", presented(), "second")
		rotate("third")
		c.follow(t, "Ready, without that warning", func(now state) bool { return now.isReady() && !now.warns("certificate|tls") })
	})
	check(t, held.PingContext(t.Context()))
}
