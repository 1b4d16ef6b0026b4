package ndbd

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"bitflow.com/bitflow/tests/ndb/standin/backup"
	"bitflow.com/bitflow/tests/ndb/standin/config"
	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// backupTime keeps a backup under way long enough for a client that does not wait for it to go wrong.
const backupTime = 500 * time.Millisecond

func (n *node) prepare(r link.Request) (action, error) {
	switch r.Op {
	case link.GetState, link.GetConfig:
		return action{}, nil
	case link.Join:
		return action{commit: func() error { return n.joinAsTold(r) }}, nil
	case link.Start:
		return action{commit: n.start}, nil
	case link.Stop:
		return n.prepareStop(r)
	case link.CreateGroup:
		return n.prepareGroup(r)
	case link.Backup:
		return n.prepareBackup(r)
	case link.Load:
		return action{commit: func() error {
			return errors.Join(n.store.addRows(r.Text), n.update(func(c *link.Cluster) { c.Restore = r.Cluster.Restore }))
		}}, nil
	}
	return action{}, fmt.Errorf("unknown operation %q", r.Op)
}

func (n *node) joinAsTold(r link.Request) error {
	err := n.adopt(r.Cluster, r.Rows[r.Cluster.GroupOf(n.ID)])
	if err != nil {
		n.end(err)
	}
	return err
}

func (n *node) start() error {
	n.locked(func() {
		if n.status == link.NotStarted {
			n.status = link.Starting
		}
	})
	return nil
}

// prepareStop says that it is stopping before it looks at the others, so two partners never both leave.
func (n *node) prepareStop(r link.Request) (action, error) {
	n.mu.Lock()
	was := n.status
	if was == link.ShuttingDown {
		defer n.mu.Unlock()
		if n.systemStop {
			return action{}, link.SystemStopping
		}
		return action{}, link.NodeStopping
	}
	n.status, n.systemStop = link.ShuttingDown, r.Stop.System
	n.mu.Unlock()

	after := func(committed bool) {
		if committed {
			n.end(stopOrder{r.Stop})
			return
		}
		n.locked(func() { n.status, n.systemStop = was, false })
	}
	if was == link.Started && !r.Stop.Abort && !r.Stop.System {
		states, _ := n.survey()
		stays := func(id int) bool { return states[id].Status == link.Started && !slices.Contains(r.Nodes, id) }
		if _, lost := lostGroup(states[n.ID].Cluster, stays); lost {
			after(false)
			return action{}, link.WouldCrash
		}
	}
	return action{commit: func() error { return nil }, after: after}, nil
}

func (n *node) prepareGroup(r link.Request) (action, error) {
	for _, id := range r.Nodes {
		if n.config.Node(id).Kind != config.Data {
			return action{}, link.UndefinedNode
		}
	}
	return action{commit: func() error {
		return n.update(func(c *link.Cluster) {
			c.Groups = maps.Clone(c.Groups)
			for _, id := range r.Nodes {
				c.Groups[id] = r.Group
			}
		})
	}}, nil
}

func (n *node) prepareBackup(r link.Request) (action, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.backingUp {
		return action{}, link.BackupRunning
	}
	dir := backup.Dir(n.store.backupRoot, r.Backup)
	if _, err := os.Stat(dir); err == nil {
		return action{}, link.BackupExists
	}
	n.backingUp = true
	done := func() { n.locked(func() { n.backingUp = false }) }
	return action{
		commit: func() error {
			// The next backup may be asked for as soon as the reply is out.
			defer done()
			return n.writeBackup(dir, r)
		},
		after: func(committed bool) {
			if !committed {
				done()
			}
		},
	}, nil
}

func (n *node) writeBackup(dir string, r link.Request) error {
	time.Sleep(backupTime)
	files := backup.Files{ID: r.Backup, Node: n.ID, Nodes: r.Nodes, Rows: n.store.rows().Text}
	err := files.Write(dir, n.ID == slices.Max(r.Nodes))
	if err != nil {
		return fmt.Errorf("%w: %w", link.BackupFileError, err)
	}
	journal.Print(n.Journal, "ndbd-backup", "id", n.ID, "backup", r.Backup)
	return n.update(func(c *link.Cluster) { c.LastBackup = max(c.LastBackup, r.Backup) })
}
