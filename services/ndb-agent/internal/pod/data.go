package pod

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/ndb/mgm"
	"bitflow.com/bitflow/libs/ndb/node"
)

// refreshEvery is how often a started data node looks for its management nodes, to have their addresses when it stops.
const refreshEvery = 5 * time.Second

// connected are the statuses of a data node whose process runs.
var connected = []string{mgm.Starting, mgm.Started, mgm.ShuttingDown}

// dataNode is ndbmtd.
type dataNode struct {
	*managers
	disk *volume

	// These are of the present process.
	seen      sighting
	refreshed time.Time
}

func (d *dataNode) prepare(ctx context.Context) (*exec.Cmd, int64, error) {
	d.seen = sighting{}
	initial, err := d.disk.check()
	if err != nil {
		return nil, 0, err
	}
	views, err := d.admit(ctx)
	if err != nil {
		return nil, 0, err
	}
	var generations []int64
	for _, v := range views {
		// The id would be refused, and the last process's STARTED would be taken for the new one's.
		if slices.Contains(connected, v.own.Status) {
			return nil, 0, waitFor("the cluster to notice that the last process of node %d has ended", d.id)
		}
		generation, err := v.Generation(ctx)
		if err != nil {
			return nil, 0, waitFor("the config: %v", err)
		}
		if initial && generation < d.config.Generation {
			// Its files would be made with other settings than the record says.
			return nil, 0, waitFor("the management nodes to have generation %d of config.ini", d.config.Generation)
		}
		generations = append(generations, generation)
	}

	cmd := exec.Command("/usr/sbin/ndbmtd", "--foreground", fmt.Sprint("--ndb-nodeid=", d.id), "--ndb-connectstring="+node.ConnectString(d.config.Managers))
	cmd.Dir = d.dataDir()
	if initial {
		cmd.Args = append(cmd.Args, "--initial")
	}
	// It may take its config from any of them, and the manager must not think that it has a newer one than it has.
	return cmd, slices.Min(generations), nil
}

func (d *dataNode) watch(ctx context.Context) (sighting, error) {
	if d.seen.up {
		// It stays up whatever they say, since the database runs on without its management nodes.
		if time.Since(d.refreshed) > refreshEvery {
			d.refreshed = time.Now()
			d.first(ctx, mgm.Started)
		}
		return d.seen, nil
	}

	v, ok := d.first(ctx, mgm.Starting, mgm.Started)
	if !ok {
		return d.seen, nil
	}
	if v.own.Status == mgm.Starting {
		// Two management nodes can be a phase apart, and going to and fro would look like progress.
		d.seen.phase = max(d.seen.phase, v.own.StartPhase)
		return d.seen, nil
	}
	d.seen.serving = true
	// From now on it takes writes, which another initial start would destroy.
	err := d.disk.started()
	if err != nil {
		return d.seen, err
	}
	if generation, err := v.GenerationOf(ctx, d.id); err == nil {
		d.seen.up, d.seen.generation, d.seen.version = true, generation, v.own.Version
	}
	return d.seen, nil
}
