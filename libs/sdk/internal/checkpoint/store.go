// Package checkpoint keeps the saved states of one step in a folder, so that a crash at any moment
// leaves the earlier ones whole. It is internal to Bitflow, but users' volumes hold its files.
package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"bitflow.com/bitflow/libs/pagecache"
)

// kept is how many checkpoints of its own a step has.
const kept = 3

// Key names one of a region's checkpoints. The zero value stands for a step's own.
type Key struct {
	Region string
	ID     int64
}

// Store is a folder of checkpoints.
type Store struct{ dir string }

// Open creates the folder if need be, and makes sure that it can be written: a step should fail at
// its start, and not when it has something to lose.
func Open(dir string) (*Store, error) {
	s := &Store{dir}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	leftovers, _ := os.ReadDir(dir) // of crashes, and they may be what fills the volume
	for _, entry := range leftovers {
		if temporaryName.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	trial, err := s.writeTemporary(nil)
	if isFull(err) {
		return s, nil // The step can still load its state, and Save makes room.
	} else if err != nil {
		return nil, err
	}
	return s, os.Remove(trial)
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// file is a checkpoint. Files are numbered in the order of writing, as clocks differ between nodes.
type file struct {
	name   string
	number int64
	Key
}

var (
	fileName      = regexp.MustCompile(`^(\d{1,18})(?:\.([\w-]+)\.(\d{1,18}))?\.checkpoint$`)
	temporaryName = regexp.MustCompile(`^\.\d+\.unfinished$`)
)

// files returns the checkpoints, newest first.
func (s *Store) files() ([]file, error) {
	entries, err := os.ReadDir(s.dir)
	var files []file
	for _, entry := range entries {
		if parts := fileName.FindStringSubmatch(entry.Name()); parts != nil {
			f := file{name: entry.Name(), Key: Key{Region: parts[2]}}
			f.number, _ = strconv.ParseInt(parts[1], 10, 64)
			f.ID, _ = strconv.ParseInt(parts[3], 10, 64)
			files = append(files, f)
		}
	}
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(b.number, a.number) })
	return files, err
}

// Save adds a checkpoint, and returns once it is on disk. One of the step's own retires the oldest.
func (s *Store) Save(key Key, state []byte) error {
	files, err := s.files()
	if err != nil {
		return err
	}
	number := int64(1)
	if len(files) > 0 {
		number = files[0].number + 1
	}
	name := fmt.Sprintf("%010d.checkpoint", number)
	if key.Region != "" {
		name = fmt.Sprintf("%010d.%s.%d.checkpoint", number, key.Region, key.ID)
	}
	if !fileName.MatchString(name) {
		return fmt.Errorf("%q is no name for a checkpoint", name)
	}
	temporary, err := s.writeMakingRoom(encode(state), files)
	if err != nil {
		return err
	}
	if err := os.Rename(temporary, filepath.Join(s.dir, name)); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	if err := s.syncNames(); err != nil || key.Region != "" {
		return err
	}
	return s.remove(files[min(len(files), kept-1):])
}

// writeMakingRoom gives up the step's own older checkpoints, oldest first, and then those that were set aside.
// It keeps the newest, and a region's: only the coordinator knows which of those is complete.
func (s *Store) writeMakingRoom(parts [][]byte, files []file) (string, error) {
	var spare []string
	for _, f := range slices.Backward(files[min(len(files), 1):]) {
		if f.Region == "" {
			spare = append(spare, f.name)
		}
	}
	aside, _ := fs.Glob(os.DirFS(s.dir), "*.checkpoint.unreadable-*") // The pattern is valid.
	for spare = append(spare, aside...); ; spare = spare[1:] {
		path, err := s.writeTemporary(parts)
		switch {
		case !isFull(err):
			return path, err
		case len(spare) == 0:
			return "", fmt.Errorf("the volume has no room for a checkpoint of %d bytes beside the last; enlarge it: %w", len(parts[1]), err)
		}
		if err := os.Remove(filepath.Join(s.dir, spare[0])); err != nil {
			return "", err
		}
	}
}

func (s *Store) writeTemporary(parts [][]byte) (path string, err error) {
	f, err := os.CreateTemp(s.dir, ".*.unfinished")
	if err != nil {
		return "", err
	}
	_ = f.Chmod(0o660) // The next pod may be another user of the volume's group. Some file systems have no modes.
	for _, part := range parts {
		if _, err = f.Write(part); err != nil {
			break
		}
	}
	err = errors.Join(err, f.Sync())
	pagecache.Release(f)
	if err = errors.Join(err, f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}

func (s *Store) syncNames() error {
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	_ = dir.Sync() // Some network file systems refuse; theirs are the servers that make a rename last.
	return dir.Close()
}

func (s *Store) remove(files []file) error {
	var errs []error
	for _, f := range files {
		if err := os.Remove(filepath.Join(s.dir, f.name)); !errors.Is(err, fs.ErrNotExist) { // It may have made room.
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (s *Store) read(f file) ([]byte, error) {
	path := filepath.Join(s.dir, f.name)
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if read, err := os.Open(path); err == nil {
		pagecache.Release(read)
		_ = read.Close()
	}
	state, err := decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return state, nil
}

// Newest calls restore with each state, newest first, until it succeeds, and returns that file's name
// or "". A checkpoint for which reading or restore gives ErrUnreadable is passed to skipped, and set
// aside, so that it neither counts as a fallback nor is retired before somebody has looked at it.
func (s *Store) Newest(restore func(state []byte) error, skipped func(file string, cause error)) (string, error) {
	files, err := s.files()
	if err != nil {
		return "", err
	}
	for _, f := range files {
		state, err := s.read(f)
		if err == nil {
			err = restore(state)
		}
		if !errors.Is(err, ErrUnreadable) {
			return f.name, err
		}
		path := filepath.Join(s.dir, f.name)
		skipped(path, err)
		// Its number will be used again, so the time keeps it apart.
		if err := os.Rename(path, fmt.Sprintf("%s.unreadable-%d", path, time.Now().UnixMilli())); err != nil {
			return "", err
		}
	}
	return "", nil
}

// Load returns one of a region's checkpoints.
func (s *Store) Load(key Key) (state []byte, found bool, err error) {
	files, err := s.files()
	at := slices.IndexFunc(files, func(f file) bool { return f.Key == key })
	if err != nil || at < 0 {
		return nil, false, err
	}
	state, err = s.read(files[at])
	return state, true, err
}

// Retire removes all that was saved before one of a region's checkpoints.
func (s *Store) Retire(oldestKept Key) error {
	files, err := s.files()
	at := slices.IndexFunc(files, func(f file) bool { return f.Key == oldestKept })
	if err != nil || at < 0 {
		return err
	}
	return s.remove(files[at+1:])
}

// Abandon removes a region's checkpoints that come after one that was rolled back to, up to an id.
func (s *Store) Abandon(restored Key, lastID int64) error {
	files, err := s.files()
	if err != nil {
		return err
	}
	return s.remove(slices.DeleteFunc(files, func(f file) bool { return f.Region != restored.Region || f.ID <= restored.ID || f.ID > lastID }))
}

// HasRegion reports whether the newest checkpoint is a region's.
func (s *Store) HasRegion() bool {
	files, _ := s.files() // Whoever goes on to read a checkpoint meets the error.
	return len(files) > 0 && files[0].Region != ""
}
