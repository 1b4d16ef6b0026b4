// Package volume keeps the agent's record on a node's volume, and exchanges Cassandra's files there.
package volume

import (
	"errors"
	"maps"
	"os"
	"path/filepath"

	"bitflow.com/bitflow/libs/database/agent"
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

// Record is what the agent knows of its node when it starts. This is version 1 of the format, and fields may be added.
type Record struct {
	// Member is set once the node has tokens. It then starts without being told to.
	Member bool   `json:"member,omitempty"`
	HostID string `json:"hostID,omitempty"`
	Left   bool   `json:"left,omitempty"`
	// Tokens are those of the backup that it was restored from, if any.
	Tokens        []string          `json:"tokens,omitempty"`
	Marks         map[string]string `json:"marks,omitempty"`
	Snapshot      string            `json:"snapshot,omitempty"`
	SnapshotOwner string            `json:"snapshotOwner,omitempty"`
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
	err = agent.LoadRecord(string(v), &record)
	return record, err
}

// Save replaces the record.
func (v Volume) Save(record Record) error { return agent.SaveRecord(string(v), record) }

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
