// Package store keeps incidents and samples, in files, in MySQL or in Cassandra.
//
// Records are appended to a log, which is later rewritten in compressed form and merged with its neighbours. Each of
// these is a segment: ordered keys and values that arrived in one stretch of time, and that are only ever deleted
// together. A manifest lists the segments, and is replaced atomically. A backend has to offer no more than that.
// docs/history-storage.md describes the format.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Config says where to keep how much.
type Config struct {
	// Dir is the embedded store's folder, if Database is nil.
	Dir string
	// Database is called for each attempt to connect, so a password may change, and a database may come later.
	Database func(context.Context) (Database, error)
	// Retention is that of samples, since their arrival. Zero keeps them for ever.
	Retention time.Duration
	// IncidentRetention is that of incidents, since their last arrival. Zero keeps them for ever.
	IncidentRetention time.Duration
	// MaxBytes is zero for no limit.
	MaxBytes int64
	Log      *zap.Logger
	// Now is nil for time.Now.
	Now func() time.Time
}

// Database is where to connect to.
type Database struct {
	// URL is mysql://USER:PASSWORD@HOST:PORT/DATABASE or cassandra://USER:PASSWORD@HOST:PORT/KEYSPACE.
	URL string
	// CA is the authority of the server's certificate in PEM, or nil.
	CA []byte
	// Replication has the replicas in each datacenter, for a keyspace that is missing.
	Replication map[string]int
}

// Stats has counters since the start, and the present state.
type Stats struct {
	Bytes    int64
	Up       bool
	DiskFull bool
	// EvictedBytes is what was deleted before its time, for MaxBytes or a full disk.
	Values, Incidents, EvictedBytes uint64
}

// parallelReads bounds the memory of reads, of which each has a bound.
const parallelReads = 2

// Store is the history's service.
type Store struct {
	pb.UnimplementedHistoryServiceServer

	config Config
	reads  *semaphore.Weighted
	// wake tells Run that a log has been closed.
	wake       chan struct{}
	connecting singleflight.Group
	queue      commitQueue

	mu       sync.Mutex
	session  *session
	failure  error
	failedAt time.Time
	closed   bool

	bytes atomic.Int64
	// diskFull is set during a shortage, and refusing if the last commit has found no space at all.
	diskFull, refusing         atomic.Bool
	values, incidents, evicted atomic.Uint64
}

// Open does not wait for a database, nor for a folder that another process still holds. Calls are Unavailable meanwhile.
func Open(config Config) (*Store, error) {
	switch {
	case config.Database == nil && config.Dir == "":
		return nil, errors.New("the history needs a folder or a database")
	case config.Retention < 0 || config.IncidentRetention < 0:
		return nil, errors.New("the history's retention is negative")
	case config.MaxBytes != 0 && config.MaxBytes < minBytes:
		return nil, fmt.Errorf("the history's size limit is %d bytes, and has to be at least 1 MiB", config.MaxBytes)
	}
	config.Log = cmp.Or(config.Log, zap.NewNop())
	if config.Now == nil {
		config.Now = time.Now
	}
	s := &Store{config: config, reads: semaphore.NewWeighted(parallelReads), wake: make(chan struct{}, 1)}
	if config.Database == nil {
		_, err := s.connect(context.Background())
		if err != nil && !errors.Is(err, errLocked) && !errors.Is(err, errFull) {
			return nil, err
		}
	}
	return s, nil
}

// Run compacts and deletes until the context ends, and then closes the store.
func (s *Store) Run(ctx context.Context) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		_ = s.use(ctx, func(c *session) error { return c.maintain(ctx) }) // It logs, and the next round tries again.
		select {
		case <-ctx.Done():
			return s.close()
		case <-ticker.C:
		case <-s.wake:
		}
	}
}

// Stats does no I/O.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{
		Bytes: s.bytes.Load(), Up: s.session != nil, DiskFull: s.diskFull.Load() || s.refusing.Load(),
		Values: s.values.Load(), Incidents: s.incidents.Load(), EvictedBytes: s.evicted.Load(),
	}
}

// DescribeStore is that of the HistoryService.
func (s *Store) DescribeStore(ctx context.Context, _ *pb.DescribeStoreRequest) (*pb.DescribeStoreResponse, error) {
	response := new(pb.DescribeStoreResponse)
	err := s.use(ctx, func(c *session) error {
		m, err := c.refresh(ctx)
		if err != nil {
			return err
		}
		response.Namespaces = namespacesOf(slices.Concat(c.readable(m, samples), c.readable(m, incidents)))
		if s.refusing.Load() {
			response.Warning = "The history's disk is too full to take new records. Give it more space."
		} else if m.Shortage != nil {
			response.Warning = "The history's disk is full, so the oldest records are deleted before their time. " +
				"Give it more space, keep fewer sources, or shorten the retention."
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}
