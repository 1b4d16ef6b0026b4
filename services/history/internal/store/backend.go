package store

import (
	"context"
	"errors"
)

var (
	errFull    = errors.New("the disk is full")
	errLocked  = errors.New("another process is using the folder")
	errDamaged = errors.New("a stored record is damaged")
	errClosed  = errors.New("the store is closed")
)

type entry struct{ key, value []byte }

// A backend keeps the manifest and the segments. It is used concurrently. What it has accepted outlives a crash.
// A write that finds no space fails with errFull. A segment that does not exist reads as empty.
type backend interface {
	// loadManifest gives version 0 if there is none, and may leave out the data of the version that is known.
	loadManifest(ctx context.Context, known int64) (version int64, data []byte, err error)
	// swapManifest reports false, and changes nothing, unless the stored version is old.
	swapManifest(ctx context.Context, old, version int64, data []byte) (bool, error)

	// create prepares a segment. One that is dense gets its keys mostly in order, and is not read before it is complete.
	create(segment int64, dense bool) error
	// put takes entries in the order of their keys. If it fails, some first ones may have been written, each in full.
	// Only a value of a few bytes may be replaced. Keys that begin with the same byte have the same length.
	put(ctx context.Context, segment int64, entries []entry) error
	// get takes one or more keys that begin with the same byte, and gives nil for those that are missing.
	get(ctx context.Context, segment int64, keys [][]byte) ([][]byte, error)
	// scan gives the first entries with from <= key < to, and stops once they have that many bytes. Both keys begin with the same byte.
	scan(ctx context.Context, segment int64, from, to []byte, bytes int) (entries []entry, more bool, err error)
	drop(ctx context.Context, segment int64) error

	// size is at least what has been put into a segment over this connection.
	size(segment int64) int64
	// free is the space that is left, if the backend can tell.
	free() (bytes int64, known bool)
	close() error
}
