package pod

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"bitflow.com/bitflow/libs/database/agent"
)

var errNoWipeDue = errors.New("the node does not wait for a wipe")

// record is what a data node's files were made with.
type record struct {
	Layout     string `json:"layout"`
	Redundancy int32  `json:"redundancy"`
	// Initial is set on a new or wiped volume until the node has started. It is on the volume, and not in the pod's spec, where
	// it would wipe the node at each restart.
	Initial bool `json:"initial,omitempty"`
}

// volume is a data node's.
type volume struct {
	self
	mu sync.Mutex
}

// check says whether the node can start, and whether it needs --initial for that.
func (v *volume) check() (initial bool, _ error) {
	r, err := v.change(func(r *record) error {
		if *r == (record{}) {
			// Files that someone has copied here without the record are kept.
			_, err := os.Stat(filepath.Join(v.dataDir(), fmt.Sprintf("ndb_%d_fs", v.id)))
			*r = record{Layout: v.config.Layout, Redundancy: v.config.Redundancy, Initial: errors.Is(err, fs.ErrNotExist)}
		} else if r.Initial {
			r.Layout = v.config.Layout // It holds nothing yet, and must not wait for a wipe that no partner could allow.
		}
		return nil
	})
	switch {
	case err != nil:
		return false, err
	case r.Redundancy != v.config.Redundancy:
		return false, fmt.Errorf("the volume is from a cluster with redundancy %d, not %d: go back to %[1]d, or delete the claim and its data with it",
			r.Redundancy, v.config.Redundancy)
	case r.Layout != v.config.Layout:
		return false, errNeedsWipe
	}
	return r.Initial, nil
}

// wipe has the next start be an initial one, if the node waits for that.
func (v *volume) wipe() error {
	_, err := v.change(func(r *record) error {
		if r.Redundancy != v.config.Redundancy || r.Layout == v.config.Layout {
			return errNoWipeDue
		}
		r.Layout, r.Initial = v.config.Layout, true
		return nil
	})
	return err
}

// started notes that the node holds data again.
func (v *volume) started() error {
	_, err := v.change(func(r *record) error {
		r.Initial = false
		return nil
	})
	return err
}

// change returns only when a crash can no longer undo it.
func (v *volume) change(edit func(*record) error) (record, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	var before record
	if err := agent.LoadRecord(v.volume, &before); err != nil {
		return before, err
	}
	after := before
	if err := edit(&after); err != nil || after == before {
		return before, err
	}
	err := agent.SaveRecord(v.volume, after)
	if err != nil {
		return before, fmt.Errorf("write to the volume: %w", err)
	}
	return after, nil
}

func (v *volume) dropBackups() error {
	backups, err := filepath.Glob(filepath.Join(v.dataDir(), "BACKUP", "BACKUP-*"))
	for _, backup := range backups {
		err = errors.Join(err, os.RemoveAll(backup))
	}
	return err
}
