package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.uber.org/zap"
)

const (
	draftSuffix   = ".new"
	damagedSuffix = ".damaged"
)

var manifestKey = []byte("manifest")

// embedded has a bbolt file for each segment, since such a file never shrinks, and deleting it frees the disk at once.
type embedded struct {
	dir string
	log *zap.Logger
	// manifest is locked while it is open, which keeps other processes out of the folder.
	manifest *bolt.DB

	mu    sync.Mutex
	files map[int64]*bolt.DB // nil once it is closed
}

func openEmbedded(dir string, log *zap.Logger) (backend, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fileError(err)
	}
	path := filepath.Join(dir, "manifest.db")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createFile(path, 0); err != nil {
			return nil, fileError(err)
		}
	}
	manifest, err := openFile(path, 0)
	if err != nil {
		return nil, fileError(err)
	}
	return &embedded{dir: dir, log: log, manifest: manifest, files: map[int64]*bolt.DB{}}, nil
}

// createFile gives the file its name only once it is valid, as bbolt cannot open one whose first write was cut short.
func createFile(path string, pageSize int) error {
	draft := path + draftSuffix
	_ = os.Remove(draft)
	defer os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, &bolt.Options{PageSize: pageSize, Timeout: time.Millisecond})
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func openFile(path string, mapped int) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		Timeout: time.Millisecond, InitialMmapSize: mapped,
		// The file then grows by what is written, and not by doubling. fdatasync saves its length too.
		NoGrowSync: true,
		OpenFile: func(name string, flag int, mode os.FileMode) (*os.File, error) {
			return os.OpenFile(name, flag&^os.O_CREATE, mode)
		},
	})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

func fileError(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w: %w", errFull, err)
	case errors.Is(err, bolterrors.ErrTimeout):
		return errLocked
	}
	return err
}

func (e *embedded) loadManifest(_ context.Context, known int64) (version int64, data []byte, err error) {
	err = e.manifest.View(func(tx *bolt.Tx) error {
		if bucket := tx.Bucket(manifestKey); bucket != nil {
			if version = int64(bucket.Sequence()); version != known {
				data = bytes.Clone(bucket.Get(manifestKey))
			}
		}
		return nil
	})
	return version, data, err
}

func (e *embedded) swapManifest(_ context.Context, old, version int64, data []byte) (swapped bool, err error) {
	err = e.manifest.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(manifestKey)
		if err != nil || int64(bucket.Sequence()) != old {
			return err
		}
		swapped = true
		return errors.Join(bucket.SetSequence(uint64(version)), bucket.Put(manifestKey, data))
	})
	return swapped, fileError(err)
}

func (e *embedded) path(segment int64) string {
	return filepath.Join(e.dir, fmt.Sprintf("%016x.db", segment))
}

func (e *embedded) create(segment int64, dense bool) error {
	if dense {
		// Half a page is lost behind each large value.
		return fileError(createFile(e.path(segment), 1024))
	}
	return fileError(createFile(e.path(segment), 0))
}

func (e *embedded) file(segment int64) (db *bolt.DB, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.files == nil {
		return nil, errClosed
	}
	if db = e.files[segment]; db != nil {
		return db, nil
	}
	// bbolt stops all readers to map more of a file, which a log is spared.
	if db, err = openFile(e.path(segment), 2*maxLogBytes); err == nil {
		e.files[segment] = db
	}
	return db, err
}

// transact gives errSuperseded for a segment that has been dropped, even just now. It sets aside one that is
// damaged, which would otherwise fail every read until its time is up.
func (e *embedded) transact(segment int64, how func(*bolt.DB, func(*bolt.Tx) error) error, do func(*bolt.Tx) error) error {
	err := guarded(func() error {
		db, err := e.file(segment)
		if err != nil {
			return err
		}
		return how(db, do)
	})
	if errors.Is(err, errDamaged) || errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) {
		e.log.Error("A file of the history is damaged, and is left out from now on", zap.String("file", e.path(segment)), zap.Error(err))
		return cmp.Or(e.release(segment, func(path string) error { return os.Rename(path, path+damagedSuffix) }), errSuperseded)
	}
	if errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
		_, err = e.file(segment)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errSuperseded
	}
	return fileError(err)
}

// guarded is needed because bbolt answers a damaged page with a panic, and a file that is too short with a fault.
func guarded(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return do()
}

func (e *embedded) view(segment int64, table byte, read func(*bolt.Bucket)) error {
	err := e.transact(segment, (*bolt.DB).View, func(tx *bolt.Tx) error {
		if bucket := tx.Bucket([]byte{table}); bucket != nil {
			read(bucket)
		}
		return nil
	})
	if errors.Is(err, errSuperseded) {
		return nil
	}
	return err
}

// Each first byte has a bucket of its own, so that keys which grow are appended, and fill their pages.
func (e *embedded) put(_ context.Context, segment int64, entries []entry) error {
	return e.transact(segment, (*bolt.DB).Update, func(tx *bolt.Tx) error {
		for _, entry := range entries {
			bucket, err := tx.CreateBucketIfNotExists(entry.key[:1])
			if err != nil {
				return err
			}
			bucket.FillPercent = 0.95
			if err := bucket.Put(entry.key, entry.value); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *embedded) get(_ context.Context, segment int64, keys [][]byte) ([][]byte, error) {
	values := make([][]byte, len(keys))
	return values, e.view(segment, keys[0][0], func(bucket *bolt.Bucket) {
		cursor := bucket.Cursor()
		for i, key := range keys {
			if found, value := cursor.Seek(key); bytes.Equal(found, key) {
				values[i] = bytes.Clone(value)
			}
		}
	})
}

func (e *embedded) scan(_ context.Context, segment int64, from, to []byte, budget int) (entries []entry, more bool, err error) {
	err = e.view(segment, from[0], func(bucket *bolt.Bucket) {
		cursor := bucket.Cursor()
		for key, value := cursor.Seek(from); key != nil && bytes.Compare(key, to) < 0; key, value = cursor.Next() {
			if more = budget <= 0; more {
				return
			}
			both := append(append(make([]byte, 0, len(key)+len(value)), key...), value...)
			entries = append(entries, entry{both[:len(key):len(key)], both[len(key):]})
			budget -= len(both)
		}
	})
	return entries, more, err
}

func (e *embedded) drop(_ context.Context, segment int64) error {
	return e.release(segment, func(path string) error {
		return errors.Join(os.RemoveAll(path), os.RemoveAll(path+draftSuffix), os.RemoveAll(path+damagedSuffix))
	})
}

// release closes a segment's file, and has it taken away before anyone can open it again.
func (e *embedded) release(segment int64, takeAway func(path string) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.files == nil {
		return errClosed
	}
	if db := e.files[segment]; db != nil {
		_ = db.Close() // Nothing in it matters any more.
		delete(e.files, segment)
	}
	return takeAway(e.path(segment))
}

func (e *embedded) size(segment int64) int64 {
	info, err := os.Stat(e.path(segment))
	if err != nil {
		return 0
	}
	return info.Size()
}

func (e *embedded) free() (int64, bool) {
	usage, err := disk.Usage(e.dir)
	if err != nil {
		return 0, false
	}
	return int64(usage.Free), true
}

func (e *embedded) close() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, db := range e.files {
		err = errors.Join(err, db.Close())
	}
	e.files = nil
	return errors.Join(err, e.manifest.Close())
}
