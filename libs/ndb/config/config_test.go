package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
)

// edited applies an edit to a cluster, or to a new one, and takes its next generation.
func edited(t *testing.T, n *api.Ndb, edit string) (*api.Ndb, error) {
	t.Helper()
	if n == nil {
		n = &api.Ndb{}
		edit = "{metadata: {name: a, namespace: b}, spec: {freeAPISlots: 1, mgmd: {nodes: 2}, ndbd: {nodes: 2, redundancy: 2}}}\n---spec: {" + edit + "}"
	} else {
		edit = "spec: {" + edit + "}"
	}
	for part := range strings.SplitSeq(edit, "---") {
		if err := yaml.UnmarshalStrict([]byte(part), n); err != nil {
			t.Fatal(err)
		}
	}
	next, err := Next(n, 0, func(string) bool { return false })
	if err == nil {
		n.Status.Config = next
	}
	return n, err
}

func TestTheTextIsThatOfTheRelease(t *testing.T) {
	n, _ := edited(t, nil, `ndbd: {datamemory: 2GB, transactionmemory: 200MB, config: {LockPagesInMainMemory: 1}}, mysqld: {replicas: 1, maxReplicas: 1}`)
	n, _ = edited(t, n, `ndbd: {nodes: 4}`)
	got, err := Text(n, n.Status.Config)
	want := `[system] Name=a ConfigGenerationNumber=2 [tcp default] AllowUnresolvedHostnames=1
		[ndb_mgmd default] DataDir=/var/lib/ndb/data LogDestination=CONSOLE
		[ndbd default] NoOfReplicas=2 ServerPort=2202 DataDir=/var/lib/ndb/data DataMemory=2147483648 TransactionMemory=209715200 LockPagesInMainMemory=1
		[ndb_mgmd] NodeId=1 HostName=a-mgmd-0.a-nodes.b.svc [ndb_mgmd] NodeId=2 HostName=a-mgmd-1.a-nodes.b.svc
		[ndbd] NodeId=3 HostName=a-ndbd-0.a-nodes.b.svc [ndbd] NodeId=4 HostName=a-ndbd-1.a-nodes.b.svc
		[ndbd] NodeId=5 HostName=a-ndbd-2.a-nodes.b.svc NodeGroup=65536 [ndbd] NodeId=6 HostName=a-ndbd-3.a-nodes.b.svc NodeGroup=65536
		[api] NodeId=147 Dedicated=1 [mysqld] NodeId=148 HostName=a-mysqld-0.a-nodes.b.svc [api] NodeId=149`
	if diff := cmp.Diff(strings.Fields(want), strings.Fields(got)); diff != "" || err != nil || n.Status.Config.Hash != "438bd9da6b4e" {
		t.Errorf("%v, with the hash %s:\n%s", err, n.Status.Config.Hash, diff)
	}
}

func TestSlotsStayWithTheirPodsAndSomeAreSpare(t *testing.T) {
	var n *api.Ndb
	for _, step := range []struct{ edit, want string }{
		{`mysqld: {replicas: 2}`, "1 map[a-mysqld:[148 149 151 152] api:[150]]"},
		{`mysqld: {replicas: 4}`, "1 map[a-mysqld:[148 149 151 152] api:[150]]"},
		{`mysqld: {replicas: 0}`, "1 map[a-mysqld:[148 149 151 152] api:[150]]"},
		{`mysqld: {groups: [{name: x, replicas: 1, maxReplicas: 1}]}`, "2 map[a-mysqld:[148 149 151 152] a-mysqld-x:[153] api:[150]]"},
		{`mysqld: {groups: []}`, "2 map[a-mysqld:[148 149 151 152] a-mysqld-x:[153] api:[150]]"},
		{`mysqld: {replicas: 5}`, "3 map[a-mysqld:[148 149 151 152 153 154 155] api:[150]]"},
	} {
		var err error
		n, err = edited(t, n, step.edit)
		if got := fmt.Sprint(n.Status.Config.Generation, " ", n.Status.Config.Slots); got != step.want || err != nil {
			t.Errorf("after %s: got %s and %v", step.edit, got, err)
		}
	}
}

func TestAnEditThatIsTakenBackLeavesTheFirstGenerationCurrent(t *testing.T) {
	n, _ := edited(t, nil, `ndbd: {datamemory: 1GB}`)
	for _, size := range []string{"1024Mi", "2G", "1Gi"} {
		n, _ = edited(t, n, `ndbd: {datamemory: `+size+`}`)
	}
	if got := fmt.Sprint(Current(n.Status.Config)); got != "[3 1]" {
		t.Errorf("got %s", got)
	}
}

func TestWhatCannotBeWrittenIsRefusedByName(t *testing.T) {
	for edit, want := range map[string]string{
		`ndbd: {config: {MaxNoOfTables: "1\n[api]"}}`:                         "spec.ndbd.config.MaxNoOfTables: a value",
		`ndbd: {config: {ThreadConfig: "a#b"}}`:                               "neither a #",
		`mgmd: {config: {"A=1\nB": 1}}`:                                       "spec.mgmd.config: \"A=1\\nB\" is no name",
		`ndbd: {config: {RedoBuffer: 32M, redobuffer: 64M}}`:                  "the same parameter",
		`ndbd: {datamemory: 2GB, resources: {limits: {memory: 2Gi}}}`:         "takes about 3037Mi",
		`ndbd: {resources: {limits: {memory: 500Mi}}}`:                        "limits.memory is 500Mi",
		`mysqld: {replicas: 100, groups: [{name: x, replicas: 8}]}`:           "share 108 node ids",
		`mysqld: {replicas: 100, groups: [{name: x, replicas: 7}]}`:           "<nil>",
		`ndbd: {config: {ThreadConfig: "ldm={count=4,cpubind=1-4},main={}"}}`: "<nil>",
	} {
		if _, err := edited(t, nil, edit); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", edit, err, want)
		}
	}
	for _, name := range []string{"server_id", "loose-skip-log-bin", "skip_replica_start", "SKIP-GRANT-TABLES", "a b"} {
		if _, err := ServerSettings(api.Settings{name: {}}); err == nil {
			t.Errorf("%s is taken", name)
		}
	}
}

func TestTheRowsGetWhatTheLimitLeaves(t *testing.T) {
	n, _ := edited(t, nil, `ndbd: {resources: {limits: {memory: 8Gi}}, config: {RedoBuffer: 64M}}`)
	if memory, err := MemoryOf(n.Spec.Ndbd); err != nil || memory.Data != 6618<<20 || memory.Total > 8<<30 {
		t.Errorf("got %+v and %v", memory, err)
	}
}

func TestOnlyAnotherValueOfAFileSettingWipes(t *testing.T) {
	for config, wipes := range map[string]bool{
		`MaxNoOfTables: 500`: false, `fragmentlogfilesize: 16384K`: false, `InitFragmentLogFiles: SPARSE`: false, `CompressedLCP: "false"`: false,
		`FragmentLogFileSize: 32M`: true, `InitFragmentLogFiles: FULL`: true, `CompressedLCP: 1`: true, `NoOfFragmentLogParts: 8`: true,
	} {
		n, _ := edited(t, nil, "ndbd: {config: {"+config+"}}")
		if got := Layout(n.Spec.Ndbd.Config) != Layout(nil); got != wipes {
			t.Errorf("%s wipes the nodes: %t", config, got)
		}
	}
}
