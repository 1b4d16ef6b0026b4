package pagecache

import (
	"os"

	"golang.org/x/sys/unix"
)

// Release drops what the kernel caches of a file. It starts writing what is not on disk yet, which the next call then drops.
func Release(file *os.File) {
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // It is only advice.
}
