package checkpoint

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestAFullVolumeGivesUpOlderCheckpointsButNeverTheNewest(t *testing.T) {
	const size = 1 << 20
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=3500k"); err != nil {
		t.Skip("a small volume needs root: ", err)
	}
	defer syscall.Unmount(dir, 0) //nolint:errcheck // The removal of the folder would fail.
	s, err := Open(dir)
	check(t, err)
	for _, letter := range "abcdef" {
		check(t, s.Save(Key{}, bytes.Repeat([]byte{byte(letter)}, size)))
	}
	check(t, s.Save(Key{}, bytes.Repeat([]byte("g"), 2*size)))

	err = s.Save(Key{}, bytes.Repeat([]byte("h"), 2*size))
	if state, _, _ := newest(s); err == nil || !strings.Contains(err.Error(), "enlarge it") || !strings.HasPrefix(state, "g") {
		t.Errorf("with no room beside the newest, the error is %v and the state starts with %.1q", err, state)
	}
}

// The kubelet would count it as used memory, and refuse to lower the pod's limit.
func TestACheckpointDoesNotStayInThePageCache(t *testing.T) {
	const size = 8 << 20
	s := storeWith(t, strings.Repeat("x", size))
	var volume unix.Statfs_t
	if check(t, unix.Statfs(s.dir, &volume)); volume.Type == unix.TMPFS_MAGIC {
		t.Skip("the temporary folder is in memory")
	}
	file, err := os.Open(filepath.Join(s.dir, names(t, s)[0]))
	check(t, err)
	defer file.Close()
	mapped, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	check(t, err)
	defer unix.Munmap(mapped) //nolint:errcheck // It is mapped.
	resident := make([]byte, size/os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), size, uintptr(unsafe.Pointer(&resident[0]))); errno != 0 {
		t.Fatal(errno)
	}
	if cached := len(resident) - bytes.Count(resident, []byte{0}); cached > len(resident)/2 {
		t.Errorf("%d of its %d pages are cached", cached, len(resident))
	}
}
