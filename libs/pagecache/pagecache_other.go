//go:build !linux

package pagecache

import "os"

// Release does nothing where there are no cgroups.
func Release(*os.File) {}
