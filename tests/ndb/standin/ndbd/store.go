package ndbd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bitflow.com/bitflow/tests/ndb/standin/config"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// A store is a node's files.
type store struct {
	rowsFile, systemFile, hangFile, backupRoot string
	fixed                                      map[string]string
}

// system is the content of the system file.
type system struct {
	Fixed   map[string]string
	Cluster link.Cluster
}

// openStore returns the cluster as the node last knew it.
func openStore(own config.Section, initial bool) (store, link.Cluster, error) {
	dir := filepath.Clean(own.Values["DataDir"])
	s := store{
		rowsFile:   filepath.Join(dir, "standin-rows"),
		systemFile: filepath.Join(dir, fmt.Sprintf("ndb_%d_fs", own.ID()), "sysfile"),
		hangFile:   filepath.Join(dir, "..", "standin-hang"),
		backupRoot: cmp.Or(own.Values["BackupDataDir"], dir),
		fixed:      own.Fixed(),
	}
	if _, err := os.Stat(dir); err != nil {
		return s, link.Cluster{}, fmt.Errorf("error 2805: Illegal file system path: %w", err)
	}
	if initial {
		return s, link.Cluster{}, errors.Join(os.RemoveAll(s.rowsFile), os.RemoveAll(filepath.Dir(s.systemFile)))
	}
	var stored system
	content, err := os.ReadFile(s.systemFile)
	if errors.Is(err, fs.ErrNotExist) {
		return s, link.Cluster{}, nil
	} else if err != nil {
		return s, link.Cluster{}, err
	}
	if err := json.Unmarshal(content, &stored); err != nil {
		return s, link.Cluster{}, fmt.Errorf("read %s: %w", s.systemFile, err)
	}
	for name, value := range s.fixed {
		if stored.Fixed[name] != value {
			return s, link.Cluster{}, fmt.Errorf("error 2350: Invalid configuration: %s was %q and is now %q, which needs an initial restart", name, stored.Fixed[name], value)
		}
	}
	return s, stored.Cluster, nil
}

func (s store) save(cluster link.Cluster) error {
	content, err := json.Marshal(system{Fixed: s.fixed, Cluster: cluster})
	if err != nil {
		return err
	}
	err = os.MkdirAll(filepath.Dir(s.systemFile), 0o750)
	if err != nil {
		return err
	}
	return replace(s.systemFile, content)
}

// rows reads the file each time, as tests write it.
func (s store) rows() link.Rows {
	content, readErr := os.ReadFile(s.rowsFile)
	info, err := os.Stat(s.rowsFile)
	if errors.Join(readErr, err) != nil {
		return link.Rows{}
	}
	return link.Rows{Text: string(content), Written: info.ModTime()}
}

// setRows keeps the time, so that a copy never looks newer than a later write.
func (s store) setRows(rows link.Rows) error {
	if rows.Text == "" {
		return os.RemoveAll(s.rowsFile)
	}
	return errors.Join(replace(s.rowsFile, []byte(rows.Text)), os.Chtimes(s.rowsFile, rows.Written, rows.Written))
}

// addRows leaves out those that are there, as a primary key would.
func (s store) addRows(text string) error {
	rows := s.rows().Text
	present := strings.Split(rows, "\n")
	for row := range strings.Lines(text) {
		if slices.Contains(present, strings.TrimSuffix(row, "\n")) {
			continue
		}
		if rows != "" && !strings.HasSuffix(rows, "\n") {
			rows += "\n"
		}
		rows += row
	}
	return s.setRows(link.Rows{Text: rows})
}

// replace leaves no half-written file when the node is killed.
func replace(path string, content []byte) error {
	err := os.WriteFile(path+".new", content, 0o660)
	if err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
