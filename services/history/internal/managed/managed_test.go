package managed

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	k8ssandra "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
)

// The suites of both databases have the history find a real one.
func TestWhereACassandraIs(t *testing.T) {
	type found struct {
		URL, Login, Authority string
		Replication           map[string]int
	}
	for spec, want := range map[string]found{
		`{datacenters: [{name: dc1, size: 1}]}`: {
			"cassandra://main-dc1-service.data.svc/bitflow_history?dc=dc1", "main-superuser", "", map[string]int{"dc1": 1},
		},
		`{clusterName: My Cluster, superuserSecretRef: {name: admin}, tls: {clients: true}, datacenters: [{name: B_1, size: 9}, {name: a, size: 2, stopped: true}]}`: {
			"cassandra://mycluster-b-1-service.data.svc/bitflow_history?dc=B_1&tls=true", "admin", "mycluster-operator", map[string]int{"a": 2, "B_1": 3},
		},
		`{auth: {enabled: false}, tls: {clients: true, secretName: own}, datacenters: [{name: dc1, size: 3}]}`: {
			"cassandra://main-dc1-service.data.svc/bitflow_history?dc=dc1&tls=true", "", "own", map[string]int{"dc1": 3},
		},
	} {
		cluster := &k8ssandra.K8ssandraCluster{}
		if err := yaml.UnmarshalStrict([]byte("{metadata: {namespace: data, name: main}, spec: {cassandra: "+spec+"}}"), cluster); err != nil {
			t.Fatal(err)
		}
		p, err := placeOfCassandra(cluster)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, found{p.url.String(), p.login.Name, p.authority.Name, p.replication}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", spec, diff)
		}
	}
}

func TestAStoppedDatacenterIsNotLeftForAnother(t *testing.T) {
	cluster := &k8ssandra.K8ssandraCluster{}
	cluster.Spec.Cassandra.Datacenters = []k8ssandra.DatacenterTemplate{{Name: "a", Stopped: true}, {Name: "b"}}
	if p, err := placeOfCassandra(cluster); err == nil {
		t.Errorf("it would use %s", p.url)
	}
}
