package config

import (
	"strings"
	"testing"
)

func TestParseRefuses(t *testing.T) {
	const nodes = "[ndb_mgmd]\nNodeId=1\n[ndbd]\nNodeId=3\n[ndbd]\nNodeId=4\n[api]\nNodeId=147\n"
	if _, err := Parse("[ndbd default]\ndatamemory = 2G\n" + nodes); err != nil {
		t.Fatal(err)
	}
	for ini, want := range map[string]string{
		"[storage]\n":                                    "invalid section name",
		"[ndbd default]\nDataMemroy=2G\n":                "Unknown parameter: DataMemroy",
		"[ndbd default]\nDataMemory=2Gi\n":               "Illegal value 2Gi",
		"[ndbd default]\nDataMemory=2G\ndatamemory=1G\n": "specified twice",
		"[ndbd default]\nLockPagesInMainMemory=3\n":      "between 0 and 2",
		"[mysqld]\nNodeId=3\n":                           "duplicate nodeid 3",
		"[ndbd]\nNodeId=5\n":                             "nodegroup 1 has 1 members",
		"[ndbd]\nNodeId=5\nNodeGroup=65536\n":            "invalid no of nodes",
	} {
		if _, err := Parse(ini + nodes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got the error %v, want %q", ini, err, want)
		}
	}
}
