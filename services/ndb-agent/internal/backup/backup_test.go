package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
)

type memory map[string][]byte

func (memory) String() string { return "memory/" }

func (m memory) list(context.Context) (map[string]int64, error) {
	sizes := map[string]int64{}
	for name, content := range m {
		sizes[name] = int64(len(content))
	}
	return sizes, nil
}

func (m memory) get(_ context.Context, name string, to io.Writer) error {
	_, err := to.Write(m[name])
	return err
}

func (m memory) put(_ context.Context, name string, from io.Reader, _ int64) (err error) {
	m[name], err = io.ReadAll(from)
	return err
}

func (m memory) remove(_ context.Context, name string) error {
	delete(m, name)
	return nil
}

func (m memory) replace(name, old, with string) {
	m[name] = bytes.Replace(m[name], []byte(old), []byte(with), 1)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, agent.ErrRefused) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

func jobOf(id uint32, owner int32) node.Job {
	return node.Job{ID: id, Node: owner, Nodes: []int32{3, 4}, Managers: []string{"mgmd"}}
}

// dataDir has one node's files, in each of those folders.
func dataDir(t *testing.T, job node.Job, folders ...string) string {
	dir := t.TempDir()
	for _, folder := range folders {
		folder = filepath.Join(dir, "BACKUP", fmt.Sprint("BACKUP-", job.ID), folder)
		check(t, os.MkdirAll(folder, 0o700))
		for _, format := range []string{"BACKUP-%d.%d.ctl", "BACKUP-%d-0.%d.Data", "BACKUP-%d.%d.log"} {
			check(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf(format, job.ID, job.Node)), []byte("rows"), 0o600))
		}
	}
	return dir
}

// whole has backup 7, for which node 4 has used two threads.
func whole(t *testing.T) memory {
	s := memory{}
	check(t, upload(t.Context(), s, jobOf(7, 3), dataDir(t, jobOf(7, 3), "")))
	check(t, upload(t.Context(), s, jobOf(7, 4), dataDir(t, jobOf(7, 4), "BACKUP-7-PART-1-OF-2", "BACKUP-7-PART-2-OF-2")))
	return s
}

func TestRestoreRunsEachStepOnceOnOnePart(t *testing.T) {
	var got []string
	check(t, restore(t.Context(), whole(t), jobOf(0, 0), t.TempDir(), func(_ context.Context, args []string) error {
		files, err := describeFiles(strings.TrimPrefix(args[4], "--backup-path="))
		got = append(got, fmt.Sprint(args[2:4], args[5:], len(files)))
		return err
	}))
	want := []string{
		"[--backupid=7 --nodeid=3] [--restore-meta --disable-indexes] 3",
		"[--backupid=7 --nodeid=3] [--restore-data --disable-indexes] 3",
		"[--backupid=7 --nodeid=4] [--restore-data --disable-indexes] 6",
		"[--backupid=7 --nodeid=4] [--rebuild-indexes] 6",
		"[--backupid=7 --nodeid=4] [--restore-epoch] 6",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedStepEndsTheRestore(t *testing.T) {
	var runs int
	err := restore(t.Context(), whole(t), jobOf(0, 0), t.TempDir(), func(context.Context, []string) error {
		if runs++; runs == 3 {
			return errors.New("out of memory")
		}
		return nil
	})
	if want := "(restore the rows of node 4) failed, and the cluster's tables must be dropped"; runs != 3 || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v after %d runs", err, runs)
	}
}

func TestAnIncompleteBackupNeverReachesTheCluster(t *testing.T) {
	const log = "node-4/BACKUP-7-PART-2-OF-2/BACKUP-7.4.log"
	for want, damage := range map[string]func(memory){
		"no backup":                                 func(s memory) { clear(s) },
		"incomplete: the manifests":                 func(s memory) { delete(s, "node-3.json"); delete(s, "node-4.json") },
		"incomplete: the part of node 3 is missing": func(s memory) { delete(s, "node-3.json") },
		"incomplete: " + log + " is missing":        func(s memory) { delete(s, log) },
		"incomplete: " + log + " has 1 bytes of 4":  func(s memory) { s[log] = []byte("r") },
		"incomplete: " + log + " has the wrong":     func(s memory) { s[log] = []byte("cows") },
		"incomplete: node-4.json is damaged":        func(s memory) { s["node-4.json"] = []byte("{") },
		"node 4 of backup 8":                        func(s memory) { s.replace("node-4.json", `"id":7`, `"id":8`) },
		"format version 2":                          func(s memory) { s.replace("node-4.json", `"version":1`, `"version":2`) },
		`the path "../x", which leaves its folder`:  func(s memory) { s.replace("node-4.json", `"files":[`, `"files":[{"path":"../x"},`) },
	} {
		s := whole(t)
		damage(s)
		wantRefusal(t, restore(t.Context(), s, jobOf(0, 0), t.TempDir(), func(context.Context, []string) error {
			t.Error("ndb_restore has run")
			return nil
		}), want)
	}
}

func TestUploadCanBeRepeatedButOverwritesNoOtherBackup(t *testing.T) {
	s, ctx := whole(t), t.Context()
	before := maps.Clone(s)
	check(t, upload(ctx, s, jobOf(7, 3), dataDir(t, jobOf(7, 3), "")))
	check(t, upload(ctx, s, jobOf(7, 3), t.TempDir()))
	wantRefusal(t, upload(ctx, s, jobOf(8, 3), dataDir(t, jobOf(8, 3), "")), "with the id 7")
	wantRefusal(t, upload(ctx, s, jobOf(7, 4), dataDir(t, jobOf(7, 4), "")), "with the same id")
	if diff := cmp.Diff(before, s); diff != "" {
		t.Error(diff)
	}
	wantRefusal(t, upload(ctx, memory{}, jobOf(7, 3), t.TempDir()), "BACKUP-7.3.ctl is missing")
	wantRefusal(t, upload(ctx, memory{}, jobOf(7, 3), dataDir(t, jobOf(7, 3), "BACKUP-7-PART-1-OF-2")), "PART-2-OF-2")
}

func TestPurgeTakesOnlyItsOwnBackup(t *testing.T) {
	s := whole(t)
	delete(s, "node-4.json")
	s["node-3/BACKUP-77.3.ctl"] = nil
	count := len(s)
	check(t, purge(t.Context(), s, 8))
	if len(s) != count {
		t.Errorf("%d of %d objects are left of another backup", len(s), count)
	}
	check(t, purge(t.Context(), s, 7))
	if diff := cmp.Diff(memory{"node-3/BACKUP-77.3.ctl": nil}, s); diff != "" {
		t.Error(diff)
	}
}

func TestBadCredentialsAreRefusedWithoutBeingShown(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials")
	_, err := readCredentials(file)
	wantRefusal(t, err, "cannot read")

	check(t, os.WriteFile(file, []byte("[other]\naws_access_key_id = id\naws_secret_access_key = hush\n"), 0o600))
	_, err = readCredentials(file)
	wantRefusal(t, err, "[default]")
	if strings.Contains(fmt.Sprint(err), "hush") {
		t.Error(err)
	}
}
