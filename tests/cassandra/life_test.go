//go:build e2e && linux

package cassandra

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/tests/dbsuite"
)

// life is one cluster, and what has been written to it. Each of its stages leaves it Ready, with three nodes.
type life struct {
	cluster
	written rows
}

func TestTheLifeOfACluster(t *testing.T) {
	suite.NeedImages(t, "5.0.8")
	bucket := suite.StartS3(t)
	l := life{create(t, "main"), rows{}}
	t.Cleanup(func() { l.remove(t) })
	suite.SaveOnFailure(t)
	suite.AwaitReady(t, l.String())
	execute(t, l.session(t), `CREATE KEYSPACE app WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 3}`,
		`CREATE TABLE app.rows (id bigint PRIMARY KEY, value text)`, `INSERT INTO app.rows (id, value) VALUES (0, 'first')`)
	l.written[0] = "first"

	for _, stage := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"access", l.access}, {"heap", l.heap}, {"monitoring", l.monitoring}, {"history", l.history},
		{"backup", func(t *testing.T) { l.backUp(t, bucket) }},
		{"volumes", l.volumes}, {"patch", l.patch}, {"scale", l.scale}, {"replace", l.replace}, {"bad_setting", l.badSetting},
		{"datacenter", l.datacenter}, {"stop", l.stop}, {"restore", func(t *testing.T) { l.restore(t, bucket) }},
		{"schedule", func(t *testing.T) { l.schedule(t, bucket) }}, {"managers", l.managers},
	} {
		t.Run(stage.name, func(t *testing.T) {
			suite.SaveOnFailure(t)
			suite.AwaitReady(t, l.String())
			stage.run(t)
		})
	}
}

func refused(t *testing.T, config *gocql.ClusterConfig, what, reason string) {
	t.Helper()
	session, err := config.CreateSession()
	if err == nil {
		session.Close()
	}
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("%s: got %v, want a refusal with %q", what, err, reason)
	}
}

func (l life) access(t *testing.T) {
	config := l.driver(t, "dc1")
	config.Authenticator = gocql.PasswordAuthenticator{Username: "cassandra", Password: "cassandra"}
	refused(t, config, "the default superuser", "not permitted to log in")
	config = l.driver(t, "dc1")
	config.SslOpts = nil
	refused(t, config, "a client without TLS", "")

	var name string
	var replication map[string]string
	session := l.session(t)
	check(t, session.Query("SELECT cluster_name FROM system.local").Scan(&name))
	check(t, session.Query("SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = 'system_auth'").Scan(&replication))
	if name != "main $(POD_IP) 'Cluster'" || replication["dc1"] != "3" {
		t.Errorf("the cluster is named %q, and system_auth has %v", name, replication)
	}

	// The nodes' own certificate is from the right authority.
	address, operator := l.pods(t)[0].Status.PodIP, l.prefix+"-operator"
	asNode, err := agent.MutualTLS([]byte(suite.Secret(t, operator, "ca.crt")), []byte(suite.Secret(t, operator, "tls.crt")), []byte(suite.Secret(t, operator, "tls.key")), agent.Name)
	check(t, err)
	anonymous := &tls.Config{RootCAs: asNode.RootCAs, ServerName: agent.Name, MaxVersion: tls.VersionTLS12}
	for port, config := range map[string]*tls.Config{"7070": asNode, "7000": anonymous} {
		connection, err := tls.Dial("tcp", net.JoinHostPort(address, port), config)
		if err == nil {
			_, err = connection.Read(make([]byte, 1))
			connection.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "remote error: tls") {
			t.Errorf("port %s: got %v, want the certificate refused", port, err)
		}
	}

	lives, old := l.lives(t), l.driver(t, "dc1")
	const password = `it's "new" \ $(X); --`
	suite.Kubectl(t, "patch", "secret", l.prefix+"-superuser", "--type=merge", fmt.Sprintf(`--patch={"stringData": {"password": %q}}`, password))
	suite.Eventually(t, func() error {
		session, err := l.driver(t, "dc1").CreateSession()
		if err == nil {
			session.Close()
		}
		return err
	})
	suite.Eventually(t, func() error { // The nodes remember a login for two seconds.
		session, err := old.CreateSession()
		if err == nil {
			session.Close()
			return errors.New("the old password still works")
		}
		return nil
	})
	visible := suite.Kubectl(t, "get", "k8c,cassdc,sts,pods,configmaps,events", "--output=yaml") +
		suite.Kubectl(t, "logs", "--selector=app.kubernetes.io/name in (bitflow, cassandra)", "--tail=-1")
	for _, password := range []string{`"new"`, old.Authenticator.(gocql.PasswordAuthenticator).Password, suite.Secret(t, operator, "password")} {
		if strings.Contains(visible, password) {
			t.Errorf("the password %q is in an object or a log", password)
		}
	}
	if l.lives(t) != lives {
		t.Error("a new password has restarted a pod")
	}
	if status := l.nodetool(t, "status"); strings.Count(status, "\nUN ") != 3 {
		t.Errorf("nodetool says:\n%s", status)
	}
}

func (l life) mustAll(t *testing.T, query, want string) {
	t.Helper()
	for _, pod := range l.pods(t) {
		config := l.driver(t, "dc1")
		config.Hosts, config.HostFilter = []string{pod.Status.PodIP}, gocql.WhiteListHostFilter(pod.Status.PodIP)
		var got string
		if check(t, connect(t, config).Query(query).Scan(&got)); got != want {
			t.Errorf("%s on %s: got %q, want %q", query, pod.Name, got, want)
		}
	}
}

func (l life) heap(t *testing.T) {
	l.sinkDuring(t, func() {
		l.whileServing(t, l.written, gocql.Quorum, func() {
			l.edit(t, `{"cassandra": {"config": {"jvmOptions": {"heapSize": "448Mi"}}}}`)
			l.interrupt(t, "waiting for "+l.pod(2))
		})
	})
	for _, pod := range l.pods(t) {
		if heap := dbsuite.Metric(t, pod.Status.PodIP, "cassandra_heap_max_bytes"); heap != 448<<20 {
			t.Errorf("%s has a heap of %.0f bytes", pod.Name, heap)
		}
	}
}

func (l life) monitoring(t *testing.T) {
	name := l.prefix + "-cassandra"
	suite.MustHaveData(t, name, append(suite.Queries(t, name, "main $(POD_IP) 'Cluster'"), `count(cassandra_up == 1) == 3`))
}

func (life) history(t *testing.T) { suite.HistoryIn(t, "k8ssandraCluster=main") }

func (l life) patch(t *testing.T) {
	suite.Long(t)
	suite.NeedImages(t, "5.0.9")
	l.whileServing(t, l.written, gocql.Quorum, func() {
		l.edit(t, `{"cassandra": {"version": "5.0.9"}}`)
		l.interrupt(t, "waiting for "+l.pod(1))
	})
	l.mustAll(t, "SELECT release_version FROM system.local", "5.0.9")
}

func (l life) volumes(t *testing.T) {
	lives := l.lives(t)
	const size = `{"cassandra": {"storageConfig": {"cassandraDataVolumeClaimSpec": {"resources": {"requests": {"storage": %q}}}}}}`
	l.edit(t, fmt.Sprintf(size, "6Gi"))
	suite.AwaitReady(t, l.String())
	claims := suite.Field(t, "pvc", "{.items[*].status.capacity.storage}", "--selector", l.selector())
	template := suite.Field(t, "sts", "{.items[*].spec.volumeClaimTemplates[0].spec.resources.requests.storage}", "--selector", l.selector())
	if claims != "6Gi 6Gi 6Gi" || template != "6Gi" {
		t.Errorf("the claims have %s, and new ones would get %s", claims, template)
	}
	suite.MustRefuse(t, l.String(), fmt.Sprintf(size, "5Gi"), "cannot shrink")
	// Direct edits of children are put back.
	suite.Kubectl(t, "delete", "pdb", "dc1-pdb")
	suite.Kubectl(t, "patch", "cassdc", "dc1", "--type=merge", `--patch={"spec": {"rebuildKeyspaces": ["x"]}}`)
	suite.Eventually(t, func() error {
		if kept := suite.Field(t, "cassdc/dc1", "{.spec.rebuildKeyspaces}"); kept != "" {
			return fmt.Errorf("the datacenter keeps %s", kept)
		}
		_, err := suite.TryKubectl(t.Context(), "", "get", "pdb", "dc1-pdb")
		return err
	})
	if l.lives(t) != lives {
		t.Error("a pod has restarted")
	}
}

func (l life) scale(t *testing.T) {
	suite.Long(t)
	lives := l.lives(t)
	l.whileServing(t, l.written, gocql.Quorum, func() {
		l.edit(t, `{"cassandra": {"datacenters": [{"name": "dc1", "size": 4}]}}`)
		l.interrupt(t, l.pod(3)+" is joining")
		if status := l.nodetool(t, "status"); strings.Count(status, "\nUN ") != 4 {
			t.Errorf("nodetool says:\n%s", status)
		}
		if cleanups := suite.Field(t, "events", `{.items[?(@.reason=="CleaningUp")].message}`); strings.Count(cleanups, "removing") != 3 {
			t.Errorf("the cleanups were: %s", cleanups)
		}
		l.edit(t, `{"cassandra": {"datacenters": [{"name": "dc1", "size": 2}]}}`)
		suite.Await(t, l.String(), "keyspace app has 3 replicas here, which 2 nodes cannot hold")
		l.edit(t, `{"cassandra": {"datacenters": [{"name": "dc1", "size": 3}]}}`)
		suite.Eventually(t, func() error {
			if state := suite.Field(t, "cassdc/dc1", dbsuite.Readiness); !strings.HasSuffix(state, "decommissioning "+l.pod(3)) {
				return errors.New(state)
			}
			return nil
		})
		suite.KillManagers(t)
		suite.AwaitReady(t, l.String())
	})
	if status := l.nodetool(t, "status"); strings.Count(status, " default") != 3 || l.lives(t) != lives {
		t.Errorf("a pod has restarted, or nodetool says:\n%s", status)
	}
	if claims := suite.Field(t, "pvc", "{.items[*].metadata.name}", "--selector", l.selector()); strings.Contains(claims, l.pod(3)) {
		t.Errorf("the claims are %s", claims)
	}
}

func (l life) replace(t *testing.T) {
	suite.Long(t)
	hostID := func() string { return suite.Field(t, "cassdc/dc1", "{.status.nodeStatuses."+l.pod(1)+".hostID}") }
	before := hostID()
	l.whileServing(t, l.written, gocql.Quorum, func() {
		suite.Kubectl(t, "delete", "pvc/server-data-"+l.pod(1), "pod/"+l.pod(1), "--wait=false")
		l.interrupt(t, "ReplacingNodes")
	})
	if status := l.nodetool(t, "status"); strings.Count(status, " default") != 3 || strings.Contains(status, before) || !strings.Contains(status, hostID()) {
		t.Errorf("host %s was to become %s, and nodetool says:\n%s", before, hostID(), status)
	}
	config, address := l.driver(t, "dc1"), suite.Field(t, "pod/"+l.pod(1), "{.status.podIP}")
	config.Hosts, config.HostFilter = []string{address}, gocql.WhiteListHostFilter(address)
	l.written.mustBeIn(t, connect(t, config), gocql.One)
}

func (l life) badSetting(t *testing.T) {
	suite.Long(t)
	untouched := strings.Fields(l.lives(t))[:2]
	l.whileServing(t, l.written, gocql.Quorum, func() {
		l.edit(t, `{"cassandra": {"config": {"cassandraYaml": {"concurent_reads": 8}}}}`)
		suite.Await(t, l.String(), "Please remove properties [concurent_reads]")
		suite.Kubectl(t, "wait", "pod/"+l.pod(2), "--for=jsonpath={.status.containerStatuses[0].restartCount}=2", "--timeout=3m")
		l.edit(t, `{"cassandra": {"config": {"cassandraYaml": {"concurent_reads": null}}}}`)
		suite.AwaitReady(t, l.String())
	})
	if lives := l.lives(t); !strings.HasPrefix(lives, strings.Join(untouched, " ")) {
		t.Errorf("the pods are %s, and the first two were %s", lives, untouched)
	}
}

func (l life) datacenter(t *testing.T) {
	suite.Long(t)
	lives := l.lives(t)
	l.whileServing(t, l.written, gocql.LocalQuorum, func() {
		l.edit(t, `{"cassandra": {"datacenters": [{"name": "dc1", "size": 3}, {"name": "dc2", "size": 2}]}}`)
		suite.AwaitReady(t, l.String())
	})
	second := connect(t, l.driver(t, "dc2"))
	l.written.mustBeIn(t, second, gocql.LocalQuorum)
	id := int64(len(l.written))
	check(t, second.Query("INSERT INTO app.rows (id, value) VALUES (?, 'from dc2')", id).Consistency(gocql.LocalOne).Exec())
	l.written[id] = "from dc2"
	second.Close()

	l.whileServing(t, l.written, gocql.LocalQuorum, func() {
		l.edit(t, `{"cassandra": {"datacenters": [{"name": "dc1", "size": 3}]}}`)
		suite.AwaitReady(t, l.String())
	})
	left := l.nodetool(t, "describecluster") + suite.Kubectl(t, "get", "cassdc,pods,pvc,sts", "--output=name")
	if strings.Contains(left, "dc2") || l.lives(t) != lives {
		t.Errorf("a pod of dc1 has restarted, or something of dc2 is left:\n%s", left)
	}
}

func (l life) stop(t *testing.T) {
	suite.Long(t)
	addresses := func() string { return suite.Field(t, "pods", "{.items[*].status.podIP}", "--selector", l.selector()) }
	hosts := func() string { return suite.Field(t, "cassdc/dc1", "{.status.nodeStatuses."+l.pod(0)+".hostID}") }
	oldAddresses, oldHost := addresses(), hosts()
	l.edit(t, `{"cassandra": {"datacenters": [{"name": "dc1", "size": 3, "stopped": true}]}}`)
	suite.Await(t, l.String(), "Stopped: ")
	if left := addresses(); left != "" {
		t.Fatalf("pods are left at %s", left)
	}
	l.edit(t, `{"cassandra": {"datacenters": [{"name": "dc1", "size": 3}]}}`)
	suite.AwaitReady(t, l.String())
	if addresses() == oldAddresses || hosts() != oldHost {
		t.Errorf("the addresses were %s and are %s, and the first host was %s and is %s", oldAddresses, addresses(), oldHost, hosts())
	}
	l.written.mustBeIn(t, l.session(t), gocql.All)
}

func (l life) managers(t *testing.T) {
	if printed := suite.Bitflowctl(t, "status"); !strings.Contains(printed, "main") || !strings.Contains(printed, "3/3") {
		t.Errorf("bitflowctl status printed:\n%s", printed)
	}
	suite.Long(t)
	lives, statefulSet := l.lives(t), strings.TrimSuffix(l.pod(0), "-0")
	suite.Upgrade(t, statefulSet)
	suite.AwaitReady(t, l.String())
	if printed := suite.Bitflowctl(t, "status"); !strings.Contains(printed, "3/3") || !strings.Contains(printed, "Sources:") {
		t.Errorf("beside the analysis, bitflowctl status printed:\n%s", printed)
	}
	suite.Uninstalled(t, func() {
		if l.lives(t) != lives {
			t.Error("the upgrade or the uninstall has restarted a pod")
		}
		// With no manager, a node comes back by itself.
		l.whileServing(t, l.written, gocql.Quorum, func() {
			suite.Kubectl(t, "delete", "pod", l.pod(0))
			suite.Kubectl(t, "wait", "--for=create", "pod/"+l.pod(0), "--timeout=2m")
			suite.Kubectl(t, "wait", "--for=condition=Ready", "pod/"+l.pod(0), "--timeout=5m")
		})

		// Each other installation takes the cluster on as it is.
		lives = l.lives(t)
		suite.UnderKustomize(t, func() {
			l.edit(t, `{"medusa": null}`)
			suite.AwaitReady(t, l.String())
		})
		suite.UnderBundle(t, func() {
			l.edit(t, `{"monitoring": null}`)
			suite.AwaitReady(t, l.String())
		})
		suite.UnderOutsider(t, "bitflow-datacenter-manager", statefulSet, func() {
			suite.Edit(t, "cassdc/dc1", `{"rebuildKeyspaces": ["x"]}`)
			suite.Await(t, "cassdc/dc1", "NodesUp: ")
		})
	})
	if l.lives(t) != lives {
		t.Error("another installation has restarted a pod")
	}
}
