// Package channel runs an SQL node's replication from another cluster, and moves it between that cluster's SQL
// nodes by epoch. It keeps its orders on the volume, and so needs no manager.
//
// On every source, its user needs REPLICATION SLAVE on *.* and SELECT on mysql.ndb_binlog_index.
package channel

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

// Channel is mysqld's default channel. One that has never been Set is left to whoever has made it.
type Channel struct {
	db            *sql.DB
	volume        string
	failoverAfter time.Duration
	status        atomic.Pointer[pb.Channel]

	// working is held while statements run, and guards the rest.
	working sync.Mutex
	orders  *orders
	// silentSince is when the source was first found unreachable, and zero while it is reached.
	silentSince time.Time
	// triedAt paces repairs, and failure is why the last one has failed.
	triedAt time.Time
	failure error
	// gaps has, by source, the epoch after which its log is known to lack changes.
	gaps map[string]uint64
}

// Load returns the channel that the volume remembers. It leaves a source that has been unreachable for failoverAfter.
func Load(db *sql.DB, volume string, failoverAfter time.Duration) (*Channel, error) {
	c := &Channel{db: db, volume: volume, failoverAfter: failoverAfter, gaps: map[string]uint64{}}
	err := c.load()
	if err != nil {
		return nil, fmt.Errorf("read the replication channel from the volume: %w", err)
	}
	c.Forget()
	return c, nil
}

// Forget drops what was seen of a process that has ended.
func (c *Channel) Forget() {
	c.working.Lock()
	defer c.working.Unlock()
	c.silentSince, c.triedAt, c.failure = time.Time{}, time.Time{}, nil
	if c.orders != nil {
		c.status.Store(&pb.Channel{})
	}
}

// Status returns what Tend has last seen, or nil without a channel. It never waits.
func (c *Channel) Status() *pb.Channel { return proto.CloneOf(c.status.Load()) }

// Set stores the orders that Tend carries out. With nil, it removes the channel.
func (c *Channel) Set(ctx context.Context, replication *pb.Replication) error {
	if replication.GetKeep() {
		return nil
	}
	c.working.Lock()
	defer c.working.Unlock()
	var err error
	if replication != nil {
		err = c.accept(replication)
	} else if c.orders != nil {
		err = c.remove(ctx)
	}
	if err != nil {
		return fmt.Errorf("replication: %w", err)
	}
	return nil
}

func (c *Channel) remove(ctx context.Context) error {
	// By default a reset empties ndb_apply_status, without which a later channel would begin all over.
	err := c.exec(ctx, "STOP REPLICA FOR CHANNEL ''", "SET GLOBAL ndb_clear_apply_status = OFF", "RESET REPLICA ALL FOR CHANNEL ''")
	if err != nil && sqltext.Refusal(err) != errNoChannel {
		return err
	}
	err = c.save(nil)
	if err == nil {
		c.status.Store(nil)
	}
	return err
}

const errNoChannel = 3074

func (c *Channel) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		_, err := c.db.ExecContext(ctx, statement)
		if err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}
