//go:build e2e && linux

package ndb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/tests/dbsuite"
)

func (c cluster) folder(backup string) string { return namespace + "." + string(c) + "/" + backup }

func (c cluster) startBackup(t *testing.T, name string) string {
	t.Helper()
	suite.Apply(t, `{apiVersion: mysql.oracle.com/v1alpha1, kind: NdbBackup, metadata: {name: %s}, spec: {cluster: %s}}`, name, string(c))
	return "ndbbackup/" + name
}

func (c cluster) startRestore(t *testing.T, name, backup string) string {
	t.Helper()
	suite.Apply(t, `{apiVersion: mysql.oracle.com/v1alpha1, kind: NdbRestore, metadata: {name: %s}, spec: {cluster: %s, backup: %s}}`, name, string(c), backup)
	return "ndbrestore/" + name
}

// interrupt kills the manager once a backup or a restore has a Job, and waits for it to succeed.
func interrupt(t *testing.T, start func() string) {
	t.Helper()
	suite.AwaitNone(t, "jobs")
	ctx, cancel := context.WithTimeout(t.Context(), suite.Patience)
	defer cancel()
	pods, err := suite.Client.CoreV1().Pods(namespace).Watch(ctx, metav1.ListOptions{LabelSelector: "batch.kubernetes.io/job-name"})
	check(t, err)
	defer pods.Stop()
	began := metav1.Now().Rfc3339Copy()
	object := start()
	for change := range pods.ResultChan() {
		if pod, ok := change.Object.(*corev1.Pod); ok && pod.DeletionTimestamp == nil && !pod.CreationTimestamp.Before(&began) {
			suite.KillManagers(t)
			mustPull(t, pod)
			suite.AwaitReady(t, object)
			suite.AwaitNone(t, "jobs")
			return
		}
	}
	t.Fatalf("%s has no Job, and is %s", object, suite.Field(t, object, dbsuite.Readiness))
}

func mustFail(t *testing.T, object, reason string) {
	t.Helper()
	suite.Await(t, object, "Failed: ")
	if got := suite.Field(t, object, dbsuite.Readiness); !strings.Contains(got, reason) {
		t.Errorf("%s is %s, want %q", object, got, reason)
	}
}

func filesBelow(b dbsuite.Bucket, folder string) (files []string) {
	for _, name := range b.List(folder) {
		if strings.HasPrefix(name, "BACKUP-") && strings.Contains(name, ".") {
			files = append(files, name)
		} else {
			files = append(files, filesBelow(b, folder+"/"+name)...)
		}
	}
	return files
}

func (c cluster) backup(t *testing.T, b dbsuite.Bucket) {
	began := time.Now()
	c.undisturbed(t, func() { interrupt(t, func() string { return c.startBackup(t, "first") }) })
	id := suite.Field(t, "ndbbackup/first", "{.status.backupID}")
	for ordinal, pod := range c.pods(t, node.Data) {
		nodeID := node.FirstDataID + ordinal
		part := fmt.Sprint("node-", nodeID)
		if top := b.List(c.folder("first")); !slices.Contains(top, part+".json") {
			t.Errorf("the backup has %v, and no manifest of %s", top, pod.Name)
		}
		files := filesBelow(b, c.folder("first")+"/"+part)
		for _, format := range []string{"BACKUP-%s.%d.ctl", "BACKUP-%s-0.%d.Data", "BACKUP-%s.%d.log"} {
			if want := fmt.Sprintf(format, id, nodeID); !slices.Contains(files, want) {
				t.Errorf("of %s the bucket has %v, and not %s", pod.Name, files, want)
			}
		}
	}
	if !official {
		same(t, "the backups that NDB has made", c.history(t, began).named("backup").with("result", "Ok").values("id"), id)
	}
}

func (c cluster) restore(t *testing.T, b dbsuite.Bucket) {
	target := createFrom(t, read(t, "../../examples/ndb.yaml"), "copy", storage, running(getPod(t, c.pod(node.Data, 0)).Spec.Containers[0].Image),
		`{imagePullSecrets: [{name: registry}], mysqld: {replicas: 1}}`)
	for _, name := range []string{"good", "partial", "holed"} {
		suite.AwaitReady(t, c.startBackup(t, name))
	}
	target.awaitReady(t)
	same(t, "the default engine", value(t, target.root(t), "SELECT @@default_storage_engine"), "ndbcluster")
	b.Delete(t, c.folder("partial")+"/node-4.json")
	b.Delete(t, c.folder("holed")+"/node-3")
	target.awaitReady(t)

	began := time.Now()
	mustFail(t, c.startRestore(t, "over-tables", "good"), "table")
	mustFail(t, target.startRestore(t, "missing", "never-made"), "no backup")
	mustFail(t, target.startRestore(t, "partial", "partial"), "incomplete")
	mustFail(t, target.startRestore(t, "holed", "holed"), "incomplete")
	if steps := historyOf(t, "", began).named("restore"); len(steps) > 0 {
		t.Fatalf("a restore that was refused has run:\n%s", steps)
	}

	target.undisturbed(t, func() { interrupt(t, func() string { return target.startRestore(t, "whole", "good") }) })
	target.mustHaveOrders(t)
	if !official {
		steps, parts := historyOf(t, "", began).named("restore"), len(c.pods(t, node.Data))
		same(t, "the steps", steps.values("step"), "meta "+strings.Repeat("data ", parts)+"indexes epoch")
		same(t, "the nodes whose rows were restored", steps.with("step", "data").values("node"), strings.Join([]string{"3", "4", "5", "6"}[:parts], " "))
	}
}

func (c cluster) schedule(t *testing.T, b dbsuite.Bucket) {
	succeeded := func() []string {
		names := strings.Fields(suite.Field(t, "ndbbackups", `{.items[?(@.status.phase=="Succeeded")].metadata.name}`))
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, c.own("")) })
	}
	c.edit(t, `{backup: {schedule: "* * * * *", storage: {maxBackupCount: 1}}}`)
	var first string
	suite.Eventually(t, func() error {
		found := succeeded()
		if len(found) == 0 || len(b.List(c.folder(found[0]))) == 0 {
			return errors.New("no scheduled backup is in the bucket")
		}
		first = found[0]
		return nil
	})
	suite.Kubectl(t, "wait", "ndbbackup/"+first, "--for=delete", "--timeout="+suite.Patience.String())
	c.edit(t, `{backup: {schedule: null}}`)
	if left := filesBelow(b, c.folder(first)); len(left) > 0 {
		t.Errorf("the bucket still has %v", left)
	}
	if len(succeeded()) == 0 {
		t.Error("no scheduled backup is left")
	}
}
