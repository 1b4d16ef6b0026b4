// Package restore stands in for ndb_restore.
package restore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"bitflow.com/bitflow/tests/ndb/standin/backup"
	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// Options are ndb_restore's flags.
type Options struct {
	ConnectString string
	// Slot is its own node id, or 0 for any that is free.
	Slot int
	// Backup, Node and Path name the files.
	Backup, Node int
	Path         string

	Meta, Data, DisableIndexes, RebuildIndexes, Epoch bool

	Journal io.Writer
}

// Run carries out the steps that the options name.
func Run(ctx context.Context, o Options) error {
	if err := o.check(); err != nil {
		return err
	}
	files, err := backup.Read(o.Path, o.Backup, o.Node)
	if err != nil {
		return err
	}
	session, err := link.Dial(ctx, link.Addresses(o.ConnectString)...)
	if err != nil {
		return err
	}
	defer session.End()
	_, err = session.Reserve(o.Slot, 1)
	if err != nil {
		return fmt.Errorf("could not alloc node id: %w", err)
	}
	directory, err := session.Directory()
	if err != nil {
		return err
	}
	for _, step := range o.steps() {
		err := apply(step, files, directory.Addresses)
		if err != nil {
			return fmt.Errorf("restore %s: %w", step, err)
		}
		journal.Print(o.Journal, "restore", "step", step, "node", o.Node, "backup", o.Backup)
	}
	return nil
}

func (o Options) steps() []string {
	wanted := map[string]bool{"meta": o.Meta, "data": o.Data, "indexes": o.RebuildIndexes, "epoch": o.Epoch}
	return slices.DeleteFunc([]string{"meta", "data", "indexes", "epoch"}, func(step string) bool { return !wanted[step] })
}

func (o Options) check() error {
	switch {
	case o.Backup == 0 || o.Node == 0 || o.Path == "":
		return errors.New("--backupid, --nodeid and --backup-path are required")
	case len(o.steps()) == 0:
		return errors.New("one of --restore-meta, --restore-data, --rebuild-indexes and --restore-epoch is required")
	case o.DisableIndexes && o.RebuildIndexes:
		return errors.New("--disable-indexes and --rebuild-indexes contradict each other")
	case (o.Meta || o.Data) && !o.DisableIndexes:
		// The real one tries, but may then fail on unique keys, depending on the data.
		return errors.New("--restore-meta and --restore-data need --disable-indexes")
	}
	return nil
}

func apply(step string, files backup.Files, addresses map[int]string) error {
	states := link.Survey(addresses, link.Request{Op: link.GetState})
	started := link.Having(link.Started, states, addresses)
	if len(started) == 0 {
		return errors.New("cluster nodes not ready: no data node is started")
	}
	request := link.Request{Op: link.Load}
	hasRows := false
	for id := range started {
		request.Cluster, hasRows = states[id].Cluster, hasRows || states[id].Rows.Text != ""
	}
	if err := advance(&request.Cluster.Restore, step, files, hasRows); err != nil {
		return err
	}
	if step == "data" {
		request.Text = files.Rows
	}
	return link.Do(started, request)
}

// advance records a step, unless it is out of order. All steps but the first may be repeated.
func advance(progress *link.Restore, step string, files backup.Files, hasRows bool) error {
	switch {
	case step == "meta" && (progress.Backup != 0 || hasRows):
		return errors.New("create table failed: 721: Schema object with given name already exists")
	case step == "meta":
		progress.Backup = files.ID
	case progress.Backup != files.ID:
		return errors.New("unable to find table: --restore-meta of this backup comes first")
	case step == "data" && progress.Indexed:
		return errors.New("the indexes have been rebuilt, which comes last")
	case step == "data":
		progress.Nodes = append(progress.Nodes, files.Node)
	case step == "indexes":
		for _, node := range files.Nodes {
			if !slices.Contains(progress.Nodes, node) {
				return fmt.Errorf("the data of the backup's node %d has not been restored", node)
			}
		}
		progress.Indexed = true
	}
	return nil
}
