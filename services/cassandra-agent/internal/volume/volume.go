// Package volume keeps the agent's record on a node's volume, and exchanges Cassandra's files there.
package volume

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// Volume is the folder at which a node's claim is mounted.
type Volume string

// Cassandra's folders in a volume.
const (
	Data      = "data"
	CommitLog = "commitlog"
	Hints     = "hints"
	Caches    = "saved_caches"
	CDC       = "cdc_raw"
)

const recordFile = "bitflow.json"

// Record is what the agent knows of its node when it starts. This is version 1 of the format, and fields may be added.
type Record struct {
	// Member is set once the node has tokens. It then starts without being told to.
	Member bool   `json:"member,omitempty"`
	HostID string `json:"hostID,omitempty"`
	Left   bool   `json:"left,omitempty"`
	// Tokens are those of the backup that it was restored from, if any.
	Tokens   []string          `json:"tokens,omitempty"`
	Marks    map[string]string `json:"marks,omitempty"`
	Snapshot string            `json:"snapshot,omitempty"`
}

// Mark sets marks, and removes those whose value is empty. It changes no map that was handed out before.
func (r *Record) Mark(marks map[string]string) {
	merged := map[string]string{}
	maps.Copy(merged, r.Marks)
	maps.Copy(merged, marks)
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
	r.Marks = merged
}

// Path returns that of a file in the volume.
func (v Volume) Path(name ...string) string { return filepath.Join(string(v), filepath.Join(name...)) }

// Load returns an empty record for a new volume.
func (v Volume) Load() (record Record, err error) {
	text, err := os.ReadFile(v.Path(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	} else if err == nil {
		err = json.Unmarshal(text, &record)
	}
	if err != nil {
		return record, fmt.Errorf("read %s: %w", v.Path(recordFile), err)
	}
	return record, nil
}

// Save replaces the record, whole or not at all, and durably.
func (v Volume) Save(record Record) error {
	file, err := os.Create(v.Path(recordFile + ".partial"))
	if err != nil {
		return err
	}
	err = errors.Join(json.NewEncoder(file).Encode(record), file.Sync(), file.Close())
	if err != nil {
		return err
	}
	return v.rename(file.Name(), v.Path(recordFile))
}

func (v Volume) rename(from, to string) error {
	folder, err := os.Open(string(v))
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(from, to), folder.Sync(), folder.Close())
}

// HasFiles reports whether Cassandra has ever run on the volume.
func (v Volume) HasFiles() bool {
	entries, _ := os.ReadDir(v.Path(Data)) // a missing folder has none
	return len(entries) > 0
}

// Wipe deletes all of Cassandra's files.
func (v Volume) Wipe() (err error) {
	for _, folder := range []string{CommitLog, Hints, Caches, CDC, Data} {
		err = errors.Join(err, os.RemoveAll(v.Path(folder)))
	}
	return err
}
