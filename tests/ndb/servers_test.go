//go:build e2e && linux

package ndb

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/tests/dbsuite"
)

func (c cluster) scale(t *testing.T, replicas, reports int) {
	t.Helper()
	c.edit(t, `{mysqld: {replicas: %d, groups: [{name: reports, replicas: %d, maxReplicas: 1, config: {max_connections: 77}}]}}`, replicas, reports)
	c.follow(t, "Ready with that many SQL nodes", func(now state) bool {
		return now.isReady() && now.Status.SQLNodes == fmt.Sprintf("%d/%[1]d", replicas+reports)
	})
	suite.Eventually(t, func() error {
		if pods := c.uids(t, node.SQL); len(pods) != replicas+reports {
			return fmt.Errorf("the SQL pods are %v", pods)
		}
		return nil
	})
}

// servers stays within the node ids that are reserved, so that it restarts no other node.
func (c cluster) servers(t *testing.T) {
	reports, config := c.own("mysqld-reports"), fmt.Sprint(c.get(t).Status.Config)
	c.undisturbed(t, func() { c.scale(t, 2, 1) })
	c.mustKnowTheCluster(t, c.own("mysqld"), 2)
	c.mustKnowTheCluster(t, reports, 1)

	// Each Service leads to all of its own group, and to no other.
	const who = "SELECT CONCAT(@@hostname, ' ', @@max_connections = 77)"
	ofReports, ofDefault, reached := connect(t, c.rootLogin(t, serviceAddress(t, reports))), c.root(t), map[string]bool{}
	suite.Eventually(t, func() error {
		for range 10 {
			same(t, "the server behind "+reports, value(t, ofReports, who), reports+"-0 1")
			reached[value(t, ofDefault, who)] = true
		}
		if len(reached) < 2 {
			return fmt.Errorf("the Service leads only to %v", reached)
		}
		return nil
	})
	same(t, "the servers behind the Service", strings.Join(slices.Sorted(maps.Keys(reached)), ", "), c.pod(node.SQL, 0)+" 0, "+c.pod(node.SQL, 1)+" 0")

	// A setting of my.cnf rolls only them, and the Service always has one that answers.
	others := c.lives(t, node.Management) + c.lives(t, node.Data)
	answers := 0
	meanwhile(t, 200*time.Millisecond, func(context.Context) {
		err := ofDefault.Ping()
		if err != nil {
			err = ofDefault.Ping() // as a driver would, whose server has just left
		}
		if answers++; err != nil {
			t.Errorf("at %s: %v", time.Now().Format(time.TimeOnly), err)
		}
	}, func() { c.change(t, `{mysqld: {config: {wait_timeout: 4711}}}`, nil) })
	t.Logf("the Service was asked %d times meanwhile", answers)
	for ordinal := range 2 {
		same(t, "wait_timeout", value(t, c.rootOn(t, c.pod(node.SQL, ordinal)), "SELECT @@global.wait_timeout"), "4711")
	}

	c.scale(t, 1, 0)
	same(t, "the other nodes", c.lives(t, node.Management)+c.lives(t, node.Data), others)
	same(t, "the config", fmt.Sprint(c.get(t).Status.Config), config)
}

// slots scales beyond the node ids that are reserved. Those are never moved or taken back, and some stay free.
func (c cluster) slots(t *testing.T) {
	reports, before := c.own("mysqld-reports"), c.get(t).Status.Config
	c.whileServing(t, func() { c.scale(t, 1, 2) })
	c.mustKnowTheCluster(t, reports, 2)
	grown := c.get(t).Status.Config
	for name, ids := range before.Slots {
		if now := grown.Slots[name]; len(now) < len(ids) || !slices.Equal(now[:len(ids)], ids) {
			t.Errorf("%s had the node ids %v, and has %v", name, ids, now)
		}
	}
	same(t, "the free slots", len(grown.Slots["api"]), 2)
	c.scale(t, 1, 0)
	same(t, "the config after scaling down", fmt.Sprint(c.get(t).Status.Config), fmt.Sprint(grown))
}

// sink loses its SQL node on the way.
func (c cluster) sink(t *testing.T) {
	putSecret(t, "sink", map[string]string{"password": "sink's password"})
	db := c.root(t)
	execute(t, db, "CREATE DATABASE metrics")
	c.edit(t, `{mysqld: {users: [{name: sink, passwordSecret: {name: sink}, grants: [{privileges: [CREATE, INSERT, SELECT, UPDATE], database: metrics}]}]}}`)
	c.awaitReady(t)
	suite.SinkDuring(t, dbsuite.Sink{
		URL:       "mysql://sink@" + c.service() + ":3306/metrics?tls=true",
		Env:       `[{name: SSL_CERT_FILE, value: /tls/ca.crt}, {name: MYSQL_PWD, valueFrom: {secretKeyRef: {name: sink, key: password}}}]`,
		Authority: c.tlsSecret(t),
		Count: func() (count int, err error) {
			err = db.QueryRow("SELECT COUNT(*) FROM metrics.samples").Scan(&count)
			return count, err
		},
	}, func() {
		awaitValue(t, db, "SELECT COUNT(*) > 0 FROM metrics.samples", "1")
		replace(t, c.pod(node.SQL, 0))
	})
	same(t, "what the sink has stored", value(t, db, `SELECT GROUP_CONCAT(DISTINCT tags->>'$.host', ' ', value) FROM metrics.samples WHERE metric = 'cpu'`), "o'brien 1.5")
	c.edit(t, `{mysqld: {users: null}}`)
}

// keepsHistory makes the tables itself on the stand-ins, where mysqld offers NDBCLUSTER but cannot create a table of it.
func (c cluster) keepsHistory(t *testing.T) {
	if strings.EqualFold(engine(), "InnoDB") {
		execute(t, c.root(t), `CREATE DATABASE bitflow_history;
			CREATE TABLE bitflow_history.history_segments (segment BIGINT NOT NULL, k VARBINARY(80) NOT NULL, part SMALLINT NOT NULL,
				parts SMALLINT NOT NULL, data VARBINARY(5000) NOT NULL, PRIMARY KEY (segment, k, part)) ENGINE=InnoDB;
			CREATE TABLE bitflow_history.history_manifest (id TINYINT PRIMARY KEY, version BIGINT NOT NULL, data MEDIUMBLOB NOT NULL) ENGINE=InnoDB`)
	}
	suite.HistoryIn(t, "ndb=main")
}
