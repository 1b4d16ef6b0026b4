package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"golang.org/x/sync/errgroup"

	"bitflow.com/bitflow/libs/dburl"
)

const (
	// A partition is one series on one day, which is read in one piece and stays small.
	cassandraColumns = `(
	metric text, tags text, day date, time timestamp, micros smallint, id blob, value double,
	PRIMARY KEY ((metric, tags, day), time, micros, id)
) WITH compaction = {'class': 'TimeWindowCompactionStrategy'}`

	// maxPartitionKey is Cassandra's limit, less the day and what frames the parts.
	maxPartitionKey = 1<<16 - 32
	// The rows of a batch belong to many nodes, so each is sent by itself, to one that owns it.
	parallelInserts = 64
)

// CassandraAddress is a Destination.
type CassandraAddress struct{ dburl.Cassandra }

// ParseCassandra reads a cassandra:// URL, where the arguments stand in for a user and a password that are left out.
func ParseCassandra(text, user, password string) (CassandraAddress, error) {
	a, err := dburl.ParseCassandra(text, user, password)
	a.Table = cmp.Or(a.Table, defaultTable)
	return CassandraAddress{a}, err
}

// Open does not connect yet.
func (a CassandraAddress) Open() (Table, error) { return &cassandraTable{CassandraAddress: a}, nil }

type cassandraTable struct {
	CassandraAddress
	session *gocql.Session
}

func (*cassandraTable) Storable(r Row) bool {
	return len(validText(r.Metric))+len(r.Tags) <= maxPartitionKey
}

// validText keeps Cassandra from refusing a name. The row's id is still that of the name as it came.
func validText(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func (t *cassandraTable) name() string { return fmt.Sprintf("%q.%q", t.Keyspace, t.Table) }

func (t *cassandraTable) Insert(ctx context.Context, rows []Row) (err error) {
	if t.session == nil {
		err = t.connect(ctx)
	}
	if err == nil {
		err = t.insert(ctx, rows)
	}
	if err != nil {
		// Every pod may have a new address by now. A new session looks the Service up again.
		_ = t.Close()
	}
	return err
}

func (t *cassandraTable) connect(ctx context.Context) (err error) {
	if t.session, err = t.Connect(); err != nil {
		return err
	}
	var exists string
	err = t.session.Query("SELECT table_name FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?", t.Keyspace, t.Table).ScanContext(ctx, &exists)
	// Only now, because even CREATE TABLE IF NOT EXISTS needs a permission that the user may lack.
	if errors.Is(err, gocql.ErrNotFound) {
		err = t.session.Query("CREATE TABLE IF NOT EXISTS " + t.name() + " " + cassandraColumns).ExecContext(ctx)
	}
	return err
}

func (t *cassandraTable) insert(ctx context.Context, rows []Row) error {
	statement := "INSERT INTO " + t.name() + " (metric, tags, day, time, micros, id, value) VALUES (?, ?, ?, ?, ?, ?, ?)"
	if t.TTL > 0 {
		statement += fmt.Sprintf(" USING TTL %d", int64(t.TTL.Seconds()))
	}
	if len(rows) == 0 {
		// Unlike the session, this notices that every node is gone.
		return t.session.Query("SELECT key FROM system.local").ExecContext(ctx)
	}
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(parallelInserts, len(rows)) {
		group.Go(func() (err error) {
			for i := next.Add(1) - 1; i < int64(len(rows)) && err == nil; i = next.Add(1) - 1 {
				r := rows[i]
				day, micros := r.Time.UTC().Truncate(24*time.Hour), int16(r.Time.Nanosecond()/1000%1000)
				err = t.session.Query(statement, validText(r.Metric), r.Tags, day, r.Time.UnixMilli(), micros, r.ID[:], r.Value.Float64).ExecContext(ctx)
			}
			return err
		})
	}
	return group.Wait()
}

func (*cassandraTable) Misconfigured(err error) bool {
	if refusal, ok := errors.AsType[gocql.RequestError](err); ok {
		return slices.Contains([]int{gocql.ErrCodeUnauthorized, gocql.ErrCodeInvalid, gocql.ErrCodeConfig}, refusal.Code())
	}
	// Of a failed connection, the driver keeps only the text.
	text := cmp.Or(err, errors.New("")).Error()
	return strings.Contains(text, "password are incorrect") || strings.Contains(text, "must not be null") || strings.Contains(text, "failed to verify certificate")
}

func (t *cassandraTable) Close() error {
	if t.session != nil {
		t.session.Close()
		t.session = nil
	}
	return nil
}
