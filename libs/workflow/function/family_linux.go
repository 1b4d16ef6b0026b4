package function

import (
	"context"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const memoryInterval = 100 * time.Millisecond

// families holds processes to their memory by watching /proc. A cgroup would take privileges, and
// an rlimit counts one process's address space, of which Go and V8 reserve far more than they use.
type families struct {
	mu sync.Mutex
	// seen holds every process on the machine, with its family or nil. So only new ones are read.
	seen map[int]*family
}

// family is a function's process and all its descendants.
type family struct {
	*families
	root  int
	limit int64

	// These are guarded by the families' lock.
	members []int
	overrun func()
	ended   bool
	// mapped is the most that the root has had of files in memory.
	mapped  uint64
	wasOver bool
}

func (fs *families) start(cmd *exec.Cmd, limit int64) (*family, error) {
	// The session tells a descendant whose parent has gone.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	f := &family{families: fs, root: cmd.Process.Pid, limit: limit, members: []int{cmd.Process.Pid}}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.seen == nil {
		fs.seen = map[int]*family{}
	}
	fs.seen[f.root] = f
	return f, nil
}

// run looks at every family's memory until the context ends.
func (fs *families) run(ctx context.Context) {
	ticker := time.NewTicker(memoryInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			for _, overrun := range fs.overruns() {
				overrun()
			}
		}
	}
}

func (fs *families) overruns() (overruns []func()) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.scan()
	for pid, f := range fs.seen {
		if f != nil && pid == f.root && f.overrun != nil && (f.rootPeakedOver() || f.staysOver()) {
			overruns = append(overruns, f.overrun)
		}
	}
	return overruns
}

// scan brings every family's members up to date.
func (fs *families) scan() {
	procs, err := procfs.AllProcs()
	if err != nil {
		return
	}
	seen := make(map[int]*family, len(procs))
	for _, proc := range procs {
		f, known := fs.seen[proc.PID]
		if !known {
			stat, err := proc.Stat()
			if err != nil {
				continue
			}
			f = seen[stat.PPID]
			if f == nil {
				f = fs.seen[stat.PPID]
			}
			if f == nil {
				f = fs.seen[stat.Session]
			}
			if f != nil {
				f.members = append(f.members, proc.PID)
			}
		}
		seen[proc.PID] = f
	}
	for pid, f := range fs.seen {
		if f != nil && seen[pid] == nil {
			f.members = slices.DeleteFunc(f.members, func(member int) bool { return member == pid })
		}
	}
	fs.seen = seen
}

// watch has overrun called when the family is over its limit.
func (f *family) watch(overrun func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.overrun = overrun
}

// peakedOver reports whether the function's own process has ever been over the limit. That
// catches a call that was over only between two looks.
func (f *family) peakedOver() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.rootPeakedOver()
}

func (f *family) rootPeakedOver() bool {
	_, status := readStatus(f.root)
	// Mapped files are left out: mostly they are the interpreter, which all its processes share.
	f.mapped = max(f.mapped, status.RssFile)
	return int64(status.VmHWM)-int64(f.mapped) > f.limit
}

// staysOver reports whether the members together are over the limit for the second look in a row.
// One is not enough: between vfork and exec, a child seems to hold all that its parent does.
func (f *family) staysOver() bool {
	over := len(f.members) > 1 && f.held() > f.limit
	stays := over && f.wasOver
	f.wasOver = over
	return stays
}

func (f *family) held() (total int64) {
	for _, pid := range f.members {
		proc, status := readStatus(pid)
		held := status.RssAnon + status.RssShmem
		if held == 0 {
			continue
		}
		// Forked workers share most of their pages, and the proportional size counts each once.
		if rollup, err := proc.ProcSMapsRollup(); err == nil {
			held = min(held, rollup.Pss)
		}
		total += int64(held)
	}
	return total
}

// readStatus returns zeros for a process that has gone.
func readStatus(pid int) (procfs.Proc, procfs.ProcStatus) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return proc, procfs.ProcStatus{}
	}
	status, _ := proc.NewStatus()
	return proc, status
}

func (f *family) kill() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return
	}
	f.scan()
	_ = syscall.Kill(-f.root, syscall.SIGKILL)
	for _, pid := range f.members {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// end kills what the root has left behind. From then on, its numbers may be other processes'.
func (f *family) end() {
	f.kill()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended, f.overrun = true, nil
}
