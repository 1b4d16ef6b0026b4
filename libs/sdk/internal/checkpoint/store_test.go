package checkpoint

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func storeWith(t *testing.T, states ...string) *Store {
	t.Helper()
	s, err := Open(t.TempDir())
	check(t, err)
	for _, state := range states {
		check(t, s.Save(Key{}, []byte(state)))
	}
	return s
}

func newest(s *Store) (state string, skipped []string, err error) {
	_, err = s.Newest(func(saved []byte) error { state = string(saved); return nil }, func(_ string, cause error) { skipped = append(skipped, cause.Error()) })
	return state, skipped, err
}

func names(t *testing.T, s *Store) (names []string) {
	entries, err := os.ReadDir(s.dir)
	check(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Users' volumes hold these bytes, so every later release has to read them.
func TestFormatOne(t *testing.T) {
	const golden = "4246434845434b50000100000000000000056d6f64656c68021024"
	if got := hex.EncodeToString(slices.Concat(encode([]byte("model"))...)); got != golden {
		t.Errorf("got %s, want %s", got, golden)
	}
}

func TestWhereverAFileIsTornOrDamagedThePreviousOneIsUsed(t *testing.T) {
	whole := slices.Concat(encode([]byte("second"))...)
	var damaged [][]byte
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 0x10
		damaged = append(damaged, whole[:i], flipped)
	}
	s := storeWith(t, "first")
	for _, content := range append(damaged, append(whole, 0)) {
		check(t, os.WriteFile(filepath.Join(s.dir, "0000000002.checkpoint"), content, 0o600))
		state, skipped, err := newest(s)
		if err != nil || state != "first" || len(skipped) != 1 || !strings.Contains(skipped[0], "0000000002.checkpoint") {
			t.Fatalf("with %q: got %q, %v after skipping %q", content, state, err, skipped)
		}
	}
	if !slices.ContainsFunc(names(t, s), func(name string) bool { return strings.Contains(name, "unreadable") }) {
		t.Error("no damaged file was kept")
	}
}

func TestALaterFormatIsRefusedAndLeftAlone(t *testing.T) {
	s := storeWith(t, "first")
	later := append([]byte(magic), 0, 2, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	later = binary.BigEndian.AppendUint32(later, crc32.Checksum(later, castagnoli))
	check(t, os.WriteFile(filepath.Join(s.dir, "0000000002.checkpoint"), later, 0o600))
	if _, _, err := newest(s); err == nil || errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v, want a refusal of version 2", err)
	}
	if got := names(t, s); !slices.Contains(got, "0000000002.checkpoint") {
		t.Errorf("the folder has %v", got)
	}
}

func TestOnlyOldCheckpointsAndUnfinishedFilesAreRemoved(t *testing.T) {
	s := storeWith(t, "1", "2", "3", "4")
	check(t, os.WriteFile(filepath.Join(s.dir, "notes.txt"), nil, 0o600))
	_, err := s.writeTemporary(encode([]byte("of a crash")))
	check(t, err)
	s, err = Open(s.dir)
	check(t, err)
	if got, want := names(t, s), []string{"0000000002.checkpoint", "0000000003.checkpoint", "0000000004.checkpoint", "notes.txt"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	for id := range int64(5) {
		check(t, s.Save(Key{"r", id}, []byte{byte(id)}))
	}
	check(t, s.Retire(Key{"r", 3}))
	check(t, s.Retire(Key{"r", 9})) // what it never saved says nothing about the others
	if got, want := names(t, s), []string{"0000000008.r.3.checkpoint", "0000000009.r.4.checkpoint", "notes.txt"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if state, found, err := s.Load(Key{"r", 3}); err != nil || !found || state[0] != 3 {
		t.Errorf("loaded %v, %v, %v", state, found, err)
	}
}
