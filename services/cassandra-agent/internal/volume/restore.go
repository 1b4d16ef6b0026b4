package volume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
)

const downloads = "restore"

// Download returns the place of a restore's files. It is laid out as a volume is.
func (v Volume) Download(restore string) (Volume, error) {
	if !filepath.IsLocal(restore) || filepath.Base(restore) != restore || restore == "." {
		return "", fmt.Errorf("%q is not the name of a restore", restore)
	}
	return Volume(v.Path(downloads, restore)), nil
}

// DropDownloads makes room for a new one.
func (v Volume) DropDownloads() error { return os.RemoveAll(v.Path(downloads)) }

// Seal makes a download into a node that has these tokens, and knows neither its own past nor its peers'.
// They may have been another cluster's, and their addresses are stale in any case.
func (v Volume) Seal(tokens []string) error {
	for _, table := range []string{"local-*", "peers-*", "peers_v2-*"} {
		folders, _ := filepath.Glob(v.Path(Data, "system", table)) // the patterns are valid
		for _, folder := range folders {
			err := os.RemoveAll(folder)
			if err != nil {
				return err
			}
		}
	}
	syscall.Sync() // The old files are deleted on the word of the record.
	// Until it has met all the others, a node would take the ring for a smaller one, and put writes on the wrong replicas.
	return v.Save(Record{Member: true, Tokens: tokens, Marks: map[string]string{node.MarkClosed: "restored"}})
}

// Restore puts a sealed download in the place of the node's files, if there is one. If it is cut off, it can be
// run again: the download's record is the last to move.
func (v Volume) Restore(restore string) (restored bool, err error) {
	download, err := v.Download(restore)
	if err != nil {
		return false, err
	}
	record, err := download.Load()
	if err != nil || !record.Member {
		return false, err
	}
	if _, err := os.Stat(download.Path(Data)); !errors.Is(err, fs.ErrNotExist) {
		// The commit log and the hints would bring back what was written after the backup.
		err = errors.Join(err, v.Wipe())
		if err != nil {
			return false, err
		}
		err = agent.Rename(download.Path(Data), v.Path(Data))
		if err != nil {
			return false, err
		}
	}
	err = agent.Rename(download.Path(agent.RecordFile), v.Path(agent.RecordFile))
	if err != nil {
		return false, err
	}
	return true, os.RemoveAll(string(download))
}
