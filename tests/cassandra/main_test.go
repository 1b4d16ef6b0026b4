//go:build e2e && linux

// Package cassandra runs real Cassandra clusters on a real kubelet. docs/cassandra-testing.md says what is real here, and how to run it.
package cassandra

import (
	"os"
	"testing"
	"time"

	"bitflow.com/bitflow/tests/bedtest"
	"bitflow.com/bitflow/tests/dbsuite"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

const namespace = dbsuite.Namespace

var check = bedtest.Check

var suite = &dbsuite.Suite{
	Database: "cassandra", Managers: []string{"bitflow-datacenter-manager", "bitflow-k8ssandra-manager"},
	Kinds:    "k8c,cassdc,cassandrabackups,cassandrarestores,reapers,stargates",
	Patience: 12 * time.Minute, Programs: map[string]string{"standin": "./tests/cassandra/standin"},
	Images: images(), ShortImages: []string{"5.0.8", "medusa"},
}

// images are put together from packages, or pulled if CASSANDRA_IMAGES is "official".
func images() map[string]testbed.Archive {
	cassandra, medusa := testbed.Cassandra, testbed.Medusa
	if os.Getenv("CASSANDRA_IMAGES") == "official" {
		cassandra = func(version string) testbed.Archive { return dbsuite.Pulled("docker.io/library/cassandra:" + version) }
		medusa = dbsuite.Pulled("docker.io/k8ssandra/medusa:0.31.0")
	}
	return map[string]testbed.Archive{"5.0.8": cassandra("5.0.8"), "5.0.9": cassandra("5.0.9"), "4.1.10": cassandra("4.1.10"), "medusa": medusa}
}

func TestMain(m *testing.M) { suite.Main(m.Run) }
