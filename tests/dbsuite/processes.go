//go:build e2e && linux

package dbsuite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Processes returns the command line of each that runs one of these programs. The test bed has its own, so no others are seen.
func Processes(programs ...string) map[int][]string {
	found := map[int][]string{}
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		text, _ := os.ReadFile(file) // One that has just ended has none.
		command := strings.Split(string(text), "\x00")
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file))); err == nil && slices.Contains(programs, command[0]) {
			found[pid] = command
		}
	}
	return found
}

// awaitManagers returns the processes of those in pods, once there are that many.
func (s *Suite) awaitManagers(t testing.TB, count int) (found map[int][]string) {
	t.Helper()
	var programs []string
	for _, manager := range s.Managers {
		programs = append(programs, "/bin/"+manager)
	}
	s.Eventually(t, func() error {
		if found = Processes(programs...); len(found) != count {
			return fmt.Errorf("%d managers run, want %d", len(found), count)
		}
		return nil
	})
	return found
}

// KillManagers sends SIGKILL to all.
func (s *Suite) KillManagers(t testing.TB) {
	t.Helper()
	for pid := range s.awaitManagers(t, len(s.Managers)) {
		check(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	// New pods start at once, where the kubelet would wait longer after each kill.
	s.Kubectl(t, "delete", "pods", "--selector=app.kubernetes.io/name=bitflow", "--wait=false")
}

// Unmanaged runs a function while the managers are stopped.
func (s *Suite) Unmanaged(t testing.TB, meanwhile func()) {
	t.Helper()
	s.Kubectl(t, append([]string{"scale", "--replicas=0", "deployment"}, s.Managers...)...)
	defer s.Kubectl(t, append([]string{"scale", "--replicas=1", "deployment"}, s.Managers...)...)
	s.awaitManagers(t, 0)
	meanwhile()
}
