// Package backup writes and reads a data node's backup files. Their names are the real ones; their content is not.
package backup

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Files are one node's share of a backup.
type Files struct {
	ID, Node int
	// Nodes are all that took part.
	Nodes []int
	Rows  string
}

// control is the content of a .ctl file.
type control struct {
	ID, Node int
	Nodes    []int
	// Checksum is of the .Data and .log files beside it.
	Checksum string
}

// parts is how many sub-folders a multi-threaded backup has.
const parts = 2

// Dir returns the folder of a backup below BackupDataDir.
func Dir(root string, id int) string { return filepath.Join(root, "BACKUP", fmt.Sprint("BACKUP-", id)) }

func (f Files) names(dir string) (ctl, data, log string) {
	stem := filepath.Join(dir, fmt.Sprint("BACKUP-", f.ID))
	return fmt.Sprintf("%s.%d.ctl", stem, f.Node), fmt.Sprintf("%s-0.%d.Data", stem, f.Node), fmt.Sprintf("%s.%d.log", stem, f.Node)
}

func (f Files) folders(dir string, inParts bool) []string {
	if !inParts {
		return []string{dir}
	}
	var folders []string
	for part := range parts {
		folders = append(folders, filepath.Join(dir, fmt.Sprintf("BACKUP-%d-PART-%d-OF-%d", f.ID, part+1, parts)))
	}
	return folders
}

const (
	dataHeader = "NDBBCKUP data\n"
	logContent = "NDBBCKUP log\n"
)

func checksum(data, log string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(data+log))) }

// Write puts the files into dir. The parts' files have the same names, so a copy that flattens them loses rows.
func (f Files) Write(dir string, inParts bool) error {
	folders := f.folders(dir, inParts)
	for i, folder := range folders {
		err := os.MkdirAll(folder, 0o750)
		if err != nil {
			return err
		}
		share := dataHeader + f.Rows[len(f.Rows)*i/len(folders):len(f.Rows)*(i+1)/len(folders)]
		content, err := json.Marshal(control{ID: f.ID, Node: f.Node, Nodes: f.Nodes, Checksum: fmt.Sprint(len(folders), checksum(share, logContent))})
		if err != nil {
			return err
		}
		ctl, data, log := f.names(folder)
		err = errors.Join(os.WriteFile(data, []byte(share), 0o640), os.WriteFile(log, []byte(logContent), 0o640), os.WriteFile(ctl, content, 0o640))
		if err != nil {
			return err
		}
	}
	return nil
}

// Read fails unless dir has all of a node's files as they were written.
func Read(dir string, id, node int) (Files, error) {
	f := Files{ID: id, Node: node}
	ctl, _, _ := f.names(dir)
	_, whole := os.Stat(ctl)
	_, firstPart := os.Stat(f.folders(dir, true)[0])
	folders := f.folders(dir, whole != nil && firstPart == nil)
	for _, folder := range folders {
		ctl, data, log := f.names(folder)
		content, ctlErr := os.ReadFile(ctl)
		share, dataErr := os.ReadFile(data)
		changes, logErr := os.ReadFile(log)
		if err := errors.Join(ctlErr, dataErr, logErr); err != nil {
			return f, fmt.Errorf("failed to read the backup: %w", err)
		}
		var c control
		if json.Unmarshal(content, &c) != nil || c.ID != id || c.Node != node || c.Checksum != fmt.Sprint(len(folders), checksum(string(share), string(changes))) {
			return f, fmt.Errorf("the files beside %s are damaged, or not where they were written: wrong checksum", ctl)
		}
		f.Nodes, f.Rows = c.Nodes, f.Rows+string(share[len(dataHeader):])
	}
	return f, nil
}
