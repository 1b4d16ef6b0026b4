// Package pagecache keeps a step's files out of its container's memory usage. The kubelet counts the page cache
// as used, and does not lower a limit below that, so a pod that has only written files could not be resized.
package pagecache
