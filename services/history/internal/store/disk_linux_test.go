package store

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const mountsVariable = "HISTORY_TEST_OWN_MOUNTS"

// withOwnMounts runs the test again in a mount namespace, and reports whether this is that run.
func withOwnMounts(t *testing.T) bool {
	if os.Getenv(mountsVariable) != "" {
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env, child.SysProcAttr = append(os.Environ(), mountsVariable+"=1"), &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Getuid() != 0 {
		child.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		child.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		child.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	out, err := child.CombinedOutput()
	if child.Process == nil || strings.Contains(string(out), "--- SKIP") {
		t.Skipf("cannot mount a tmpfs: %v\n%s", err, out)
	} else if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

func smallDisk(t *testing.T) place {
	p := folder(t)
	if err := syscall.Mount("tmpfs", p.Dir, "tmpfs", 0, "size=4m"); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { check(t, syscall.Unmount(p.Dir, syscall.MNT_DETACH)) })
	return p
}

func TestADiskWithOnlyIncidentsMakesRoomForSamples(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	p := smallDisk(t)
	f := p.open(t, Config{})
	for i := range 8 {
		large := incident(strconv.Itoa(i), 0, 0)
		large.Series = []*pb.IncidentSeries{{Trace: &pb.Trace{Values: noise(i, 100, 100).GetValues(), Times: make([]float64, 10_000)}}}
		f.put(large)
		f.pass(30 * day)
	}
	if os.WriteFile(filepath.Join(p.Dir, "other"), make([]byte, 4<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	f.put(counting("source", 0, 10))
	if _, end := f.counted("source"); end != 10 || !strings.Contains(ids(f.list(new(pb.FindIncidentsRequest))), "7") {
		t.Errorf("it has %d samples, and the incidents %s", end, ids(f.list(new(pb.FindIncidentsRequest))))
	}
}

func TestAFullDiskCostsTheOldestSamples(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	p := smallDisk(t)
	f := p.open(t, Config{Retention: 100 * day})
	f.put(incident("oldest", 0, 0))
	overfill(f, 12<<20)

	first, end := f.counted("source")
	refused(t, f.try(noise(end, 10_000, 100)), codes.ResourceExhausted, "no space")
	same(t, "the warning", f.describe().GetWarning(), "The history's disk is too full to take new records. Give it more space.")
	if kept, _ := f.counted("source"); kept != first {
		t.Errorf("a request that is larger than the disk has cost the seconds from %d to %d", first, kept)
	}

	// Someone else takes the last byte while the store is down.
	check(t, f.close())
	if os.WriteFile(filepath.Join(p.Dir, "other"), make([]byte, 4<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	f.start(f.config)
	f.put(noise(end, 10, 100))
	f.pass(time.Minute)
	_, last := f.counted("source")
	same(t, "what is kept", []any{last, ids(f.list(new(pb.FindIncidentsRequest))), f.Stats().DiskFull}, []any{end + 10, "oldest", true})

	check(t, syscall.Mount("tmpfs", p.Dir, "tmpfs", syscall.MS_REMOUNT, "size=8m"))
	f.pass(time.Minute)
	same(t, "the warning on a larger disk", []any{f.describe().GetWarning(), f.Stats().DiskFull}, []any{"", false})
}
