package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"bitflow.com/bitflow/tests/ndb/standin/backup"
	"bitflow.com/bitflow/tests/ndb/standin/link"
	"bitflow.com/bitflow/tests/ndb/standin/restore"
)

const wouldCrash = "Node shutdown would cause system crash"

func TestRefusesBadRequestsAndIDs(t *testing.T) {
	c := newCluster(t, 4)
	c.wantResult("Unknown command, 'halt'", "halt")
	c.wantResult("Unknown argument, 'nodes'", "stop v2", "nodes: 3")
	c.wantResult("Missing arg., 'abort'", "stop v2", "node: 3")
	c.wantResult("Type mismatch", "stop v2", "node: 3", "abort: no")
	c.wantResult("The process has wrong type", "stop v2", "node: 148", "abort: 0")

	session, err := link.Dial(t.Context(), c.address(1))
	c.check(err)
	defer session.Close()
	_, err = session.Reserve(3, 0)
	c.wantError(err, "already allocated")
	_, err = session.Reserve(149, 1)
	c.wantError(err, "No node defined")
}

func TestRefusesAStopThatWouldLoseAGroup(t *testing.T) {
	c := newCluster(t, 6)
	c.wantResult(wouldCrash, "stop v2", `node:"3 4"`, "abort: 0")
	c.wantResult("Ok", "stop v2", `node:"3 5"`, "abort: 0")
	c.check(c.exit(3))
	c.wantResult(wouldCrash, "stop v2", "node: 4", "abort: 0")
	c.wantResult("5028-", "restart node v2", "node: 6")

	c.wantResult("Ok", "stop v2", "node: 4", "abort: 0", "force: 1")
	c.check(c.exit(4))
	c.check(c.exit(6))
	if !c.journalled("stop", "force", "true") {
		t.Error("the forced stop is not in the journal")
	}

	c.awaitStatus(2, "CONNECTED")
	c.wantResult("Ok", "stop v2", `node:"1 2"`, "abort: 0")
	c.check(c.exit(1))
	c.check(c.exit(2))
}

func TestCrashesWithoutAGroupAndStartsAgainWithTheNewestRows(t *testing.T) {
	c := newCluster(t, 6)
	c.writeRows("old\n", 3, 4)
	// Files that are written within a few milliseconds get the same time.
	c.check(os.Chtimes(filepath.Join(c.dataDir(3), "standin-rows"), time.Time{}, time.Now().Add(-time.Minute)))
	for id := 1; id <= 3; id++ {
		c.check(c.terminate(id))
	}
	c.writeRows("new\n", 4)
	c.check(c.terminate(4))
	c.wantError(c.exit(5), "node group 0 is down")
	c.wantError(c.exit(6), "node group 0 is down")

	c.startManagement(1)
	for id := 3; id <= 6; id++ {
		c.startData(id, false)
	}
	c.awaitStatus(3, link.Started)
	c.wantRows("new\n", 3, 4)
}

func TestAHungStartBlocksOtherStops(t *testing.T) {
	c := newCluster(t, 6)
	c.check(os.WriteFile(filepath.Join(c.dataDir(3), "..", "standin-hang"), nil, 0o600))
	c.wantResult("Ok", "restart node v2", "node: 3")
	c.await("start phase 4", func() bool { return c.status(3, "startphase") == "4" })
	c.wantResult("Operation not allowed while nodes are starting", "stop v2", "node: 5", "abort: 0")
	c.restartData(3, false)
}

func TestSomeSettingsKeepANodeFromStarting(t *testing.T) {
	c := newCluster(t, 4)
	c.writeRows("kept\n", 3, 4)
	c.configure(2, 4, 4, "DataMemory=1025G")
	c.startManagement(1, 2)
	c.startData(3, false)
	c.wantError(c.exit(3), "Memory allocation failure")

	c.configure(3, 4, 4, "NoOfFragmentLogFiles=8")
	c.startManagement(1, 2)
	c.startData(3, false)
	c.wantError(c.exit(3), "needs an initial restart")
	c.restartData(3, true)
	c.wantRows("kept\n", 3)
}

func TestAddsAGroupOnlyAfterTheOldNodesHaveRestarted(t *testing.T) {
	c := newCluster(t, 4)
	c.configure(2, 4, 6, "")
	c.startManagement(1, 2)
	c.restartData(5, false)
	c.wantResult("324-", "create nodegroup", "nodes: 5 6")
	c.restartData(6, false)
	if group := c.status(6, "node_group"); group != "-256" {
		t.Fatalf("a new node shows the group %s", group)
	}
	c.wantResult("325-", "create nodegroup", "nodes: 5 6")
	c.restartData(3, false)
	c.restartData(4, false)
	c.wantResult("320-", "create nodegroup", "nodes: 5")
	c.wantResult("Ok", "create nodegroup", "nodes: 5 6")
	c.wantResult("322-", "create nodegroup", "nodes: 5 6")
	c.restartData(6, true)
	if group := c.status(6, "node_group"); group != "1" {
		t.Fatalf("after a restart the node shows the group %s", group)
	}
}

func TestRestoresABackupOnlyInOrder(t *testing.T) {
	c := newCluster(t, 4)
	c.writeRows("a\nb\n", 3, 4)
	c.wantResult("Ok", "start backup", "backupid: 7")
	c.wantResult("Backup failed: file already exists", "start backup", "backupid: 7")
	run := func(node int, o restore.Options) error {
		o.ConnectString, o.Slot, o.Journal, o.DisableIndexes = c.connectString(), 147, c, !o.RebuildIndexes
		o.Backup, o.Node, o.Path = 7, node, backup.Dir(c.dataDir(node), 7)
		return restore.Run(t.Context(), o)
	}
	meta, data, indexes := restore.Options{Meta: true}, restore.Options{Data: true}, restore.Options{RebuildIndexes: true, Epoch: true}
	c.wantError(run(3, meta), "already exists")

	c.wantResult("Ok", "stop all", "abort: 0")
	c.startData(3, true)
	c.restartData(4, true)
	c.awaitStatus(3, link.Started)
	c.wantRows("", 3, 4)
	c.wantError(run(3, data), "comes first")
	c.check(run(3, meta))
	c.wantError(run(4, meta), "already exists")
	c.check(run(4, data))
	c.wantRows("a\nb\n", 3, 4)
	c.wantError(run(3, indexes), "node 3 has not been restored")
	c.check(run(3, data))
	c.check(run(3, indexes))
	c.wantRows("a\nb\n", 3, 4)

	c.check(os.Truncate(filepath.Join(backup.Dir(c.dataDir(3), 7), "BACKUP-7-0.3.Data"), 15))
	c.wantError(run(3, indexes), "wrong checksum")
}
