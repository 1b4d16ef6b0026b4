package names

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
)

func TestPodsAreNamedAsTheirClaimsAre(t *testing.T) {
	dc := &api.CassandraDatacenter{Spec: api.DatacenterSpec{ClusterName: "Order History", DatacenterName: "EU_1", Size: 4, Racks: api.Racks{{Name: "c"}, {Name: "B"}, {Name: "a"}}}}
	want := []string{"orderhistory-eu-1-c-sts-0", "orderhistory-eu-1-b-sts-0", "orderhistory-eu-1-b-sts-1", "orderhistory-eu-1-a-sts-0"}
	if got := Pods(dc); !slices.Equal(got, want) || Claim(got[0]) != "server-data-orderhistory-eu-1-c-sts-0" {
		t.Errorf("got %v", got)
	}
}

func TestEveryNameGivesValidObjects(t *testing.T) {
	for _, name := range []string{"1", "数据", "-a-", "a.b", strings.Repeat("Long ", 20)} {
		d := Datacenter{Cluster(Clean(name)), name}
		for _, object := range []string{d.Service(), d.AllPodsService(), d.Cluster.SeedService(), d.Pod(name, 999), d.StatefulSet(name) + "-0123456789"} {
			if problems := validation.IsDNS1035Label(object); len(problems) > 0 {
				t.Errorf("%s gives %s: %v", name, object, problems)
			}
		}
	}
}
