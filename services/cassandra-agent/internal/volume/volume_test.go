package volume

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func fill(t *testing.T, v Volume, files ...string) {
	t.Helper()
	for _, file := range files {
		check(t, os.MkdirAll(filepath.Dir(v.Path(file)), 0o700))
		check(t, os.WriteFile(v.Path(file), nil, 0o600))
	}
}

func filesIn(t *testing.T, v Volume) (files []string) {
	check(t, fs.WalkDir(os.DirFS(string(v)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARestoreHappensOnceWhereverItIsCutOff(t *testing.T) {
	for name, cutOff := range map[string]func(v, download Volume) error{
		"not at all":     func(Volume, Volume) error { return nil },
		"after the wipe": func(v, _ Volume) error { return v.Wipe() },
		"after the data moved": func(v, download Volume) error {
			_ = v.Wipe()
			return os.Rename(download.Path(Data), v.Path(Data))
		},
	} {
		v := Volume(t.TempDir())
		download, err := v.Download("r1")
		check(t, err)
		fill(t, v, "data/app/rows/newer", "commitlog/newer", "hints/newer")
		fill(t, download, "data/app/peers-1/kept", "data/system/local-1/gone", "data/system/peers_v2-1/gone")
		check(t, v.Save(Record{Member: true, HostID: "old"}))
		if restored, err := v.Restore("r1"); restored || err != nil {
			t.Fatalf("a download that is not sealed: got %t, %v", restored, err)
		}
		check(t, download.Seal([]string{"-9"}))
		check(t, cutOff(v, download))

		restored, err := v.Restore("r1")
		check(t, err)
		fill(t, v, "commitlog/since")
		again, err := v.Restore("r1")
		check(t, err)
		record, err := v.Load()
		check(t, err)
		if got := filesIn(t, v); !restored || again || record.HostID != "" || record.Tokens[0] != "-9" ||
			!slices.Equal(got, []string{"bitflow.json", "commitlog/since", "data/app/peers-1/kept"}) {
			t.Errorf("%s: restored %t and %t, with %+v and %v", name, restored, again, record, got)
		}
	}
}

func TestTheRecordOfVersion1Opens(t *testing.T) {
	v := Volume(t.TempDir())
	check(t, os.WriteFile(v.Path("bitflow.json"), []byte(`{"member":true,"hostID":"h","left":true,"tokens":["1"],"marks":{"a":"b"},"snapshot":"s"}`), 0o600))
	if r, err := v.Load(); err != nil || !r.Member || r.HostID != "h" || !r.Left || r.Tokens[0] != "1" || r.Marks["a"] != "b" || r.Snapshot != "s" {
		t.Errorf("got %+v, %v", r, err)
	}
	check(t, os.WriteFile(v.Path("bitflow.json"), nil, 0o600))
	if _, err := v.Load(); err == nil {
		t.Error("a damaged record passes for that of an empty volume")
	}
}

func TestADownloadStaysInItsFolder(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../data", "/data", "a/b"} {
		if place, err := Volume("/v").Download(name); err == nil {
			t.Errorf("%q is at %s", name, place)
		}
	}
}
