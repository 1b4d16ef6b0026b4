package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
)

func upload(ctx context.Context, s store, job node.Job, dataDir string) error {
	if !slices.Contains(job.Nodes, job.Node) {
		return agent.Refuse("node %d is not among the backup's nodes %v", job.Node, job.Nodes)
	}
	have, err := readContents(ctx, s)
	if err != nil {
		return err
	}
	if other, ok := have.otherID(job.ID); ok {
		return agent.Refuse("%s already has another backup, with the id %d", s, other)
	}
	folder := filepath.Join(dataDir, "BACKUP", fmt.Sprint("BACKUP-", job.ID))
	m := manifest{Version: formatVersion, ID: job.ID, Node: job.Node, Nodes: slices.Sorted(slices.Values(job.Nodes))}
	m.Files, err = describeFiles(folder)
	if err != nil {
		return fmt.Errorf("read the backup: %w", err)
	}

	switch earlier, uploaded := have.of(job.Node); {
	case uploaded && len(m.Files) == 0:
		return nil // An earlier attempt has got through, and the volume has been cleared since.
	case uploaded && !slices.Equal(earlier.Files, m.Files):
		return agent.Refuse("%s already has another backup with the same id", s)
	case m.lacks() != "":
		return agent.Refuse("the backup on the volume of node %d is incomplete: %s is missing from %s", job.Node, m.lacks(), folder)
	}
	for _, f := range m.Files {
		err := uploadFile(ctx, s, m.nameOf(f), filepath.Join(folder, f.Path), f.Size)
		if err != nil {
			return err
		}
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return s.put(ctx, m.name(), bytes.NewReader(text), int64(len(text)))
}

// describeFiles returns none for a folder that does not exist.
func describeFiles(folder string) (files []file, _ error) {
	tree := os.DirFS(folder)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if path == "." && errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := tree.Open(path)
		if err != nil {
			return err
		}
		defer content.Close()
		sum := sha256.New()
		size, err := io.Copy(sum, content)
		files = append(files, file{path, size, hex.EncodeToString(sum.Sum(nil))})
		return err
	})
	return files, err
}

func uploadFile(ctx context.Context, s store, name, path string, size int64) error {
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	defer content.Close()
	slog.Info("Uploading", "file", name, "bytes", size)
	return s.put(ctx, name, content, size)
}
