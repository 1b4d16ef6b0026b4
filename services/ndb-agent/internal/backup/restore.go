package backup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
)

// A step is one run of ndb_restore, on one node's part.
type step struct {
	name    string
	part    manifest
	options []string
}

// stepsOf has the indexes built last, as the rows of a backup break unique ones until all its logs are applied.
// Every step reads a part, so those that are not about rows use one that is downloaded anyway.
func stepsOf(parts []manifest) []step {
	first, last := parts[0], parts[len(parts)-1]
	steps := []step{{"restore the tables' definitions", first, []string{"--restore-meta", "--disable-indexes"}}}
	for _, part := range parts {
		steps = append(steps, step{fmt.Sprint("restore the rows of node ", part.Node), part, []string{"--restore-data", "--disable-indexes"}})
	}
	return append(steps,
		step{"rebuild the indexes", last, []string{"--rebuild-indexes"}},
		// The epoch tells a replica where to go on, so it must not be there before all else is.
		step{"restore the epoch", last, []string{"--restore-epoch"}})
}

func restore(ctx context.Context, s store, job node.Job, scratch string, run func(context.Context, []string) error) error {
	parts, err := verify(ctx, s)
	if err != nil {
		return err
	}
	folder := filepath.Join(scratch, fmt.Sprint("BACKUP-", parts[0].ID))
	defer os.RemoveAll(folder)

	var downloaded int32
	steps := stepsOf(parts)
	for i, next := range steps {
		if next.part.Node != downloaded {
			err, downloaded = download(ctx, s, next.part, folder), next.part.Node
		}
		if err != nil && i == 0 {
			return err // The cluster is untouched.
		}
		if err == nil {
			slog.Info("Running ndb_restore", "step", next.name)
			err = run(ctx, append([]string{
				"--ndb-connectstring=" + node.ConnectString(job.Managers), fmt.Sprint("--ndb-nodeid=", node.RestoreID),
				fmt.Sprint("--backupid=", next.part.ID), fmt.Sprint("--nodeid=", next.part.Node), "--backup-path=" + folder,
			}, next.options...))
		}
		if err != nil {
			return fmt.Errorf("step %d of %d (%s) failed, and the cluster's tables must be dropped before another attempt: %w", i+1, len(steps), next.name, err)
		}
	}
	return nil
}

// verify returns the parts of a backup that is whole. It reads every byte and keeps none, since the pod has
// room for only one part, and a restore that stops halfway cannot be taken up again.
func verify(ctx context.Context, s store) ([]manifest, error) {
	have, err := readContents(ctx, s)
	switch {
	case err != nil:
		return nil, err
	case len(have.sizes) == 0:
		return nil, agent.Refuse("there is no backup in %s", s)
	case len(have.manifests) == 0:
		return nil, agent.Refuse("the backup in %s is incomplete: the manifests of all its nodes are missing", s)
	}
	if err := have.check(); err != nil {
		return nil, agent.Refuse("the backup in %s is incomplete: %v", s, err)
	}
	for _, m := range have.manifests {
		for _, f := range m.Files {
			if err := fetch(ctx, s, m, f, io.Discard); err != nil {
				return nil, err
			}
		}
	}
	return have.manifests, nil
}

// download replaces what the folder has with one part.
func download(ctx context.Context, s store, m manifest, folder string) error {
	err := os.RemoveAll(folder)
	if err != nil {
		return err
	}
	for _, f := range m.Files {
		path := filepath.Join(folder, f.Path)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if err != nil {
			return err
		}
		to, err := os.Create(path)
		if err != nil {
			return err
		}
		err = errors.Join(fetch(ctx, s, m, f, to), to.Close())
		if err != nil {
			return err
		}
	}
	return nil
}

func fetch(ctx context.Context, s store, m manifest, f file, to io.Writer) error {
	sum := sha256.New()
	err := s.get(ctx, m.nameOf(f), io.MultiWriter(to, sum))
	if err == nil && hex.EncodeToString(sum.Sum(nil)) != f.SHA256 {
		return agent.Refuse("the backup in %s is incomplete: %s has the wrong checksum", s, m.nameOf(f))
	}
	return err
}
