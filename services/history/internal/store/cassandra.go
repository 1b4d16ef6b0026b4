package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"bitflow.com/bitflow/libs/dburl"
)

const (
	cassandraManifest = `(id int PRIMARY KEY, version bigint, data blob)`
	// A segment is a partition. Deleting it takes one tombstone, which no read ever meets.
	cassandraSegments = `(segment bigint, k blob, part smallint, parts smallint, data blob, PRIMARY KEY (segment, k, part))
	WITH compaction = {'class': 'LeveledCompactionStrategy'}`
)

type cassandraTables struct {
	session            *gocql.Session
	manifest, segments string // quoted
	serial             gocql.Consistency
}

func openCassandra(ctx context.Context, where Database) (tables, error) {
	address, err := dburl.ParseCassandra(where.URL, "", "")
	t := &cassandraTables{serial: gocql.Serial}
	switch local := address.Consistency == gocql.LocalQuorum; {
	case err != nil:
		return nil, err
	case address.TTL != 0:
		return nil, errors.New("the Cassandra URL has a ttl; set the history's retention instead")
	case local && address.Datacenter != "":
		t.serial = gocql.LocalSerial
	case local: // A write and a read might be local to two different datacenters.
		address.Consistency = gocql.Quorum
	case address.Consistency != gocql.Quorum && address.Consistency != gocql.All:
		return nil, errors.New("the history needs the consistency LOCAL_QUORUM, QUORUM or ALL, to read what it has written")
	}
	if where.CA != nil {
		if address.TLS, err = trusting(where.CA, address.Host); err != nil {
			return nil, err
		}
	}
	if t.session, err = address.Connect(); err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	table := cmp.Or(address.Table, defaultTable)
	t.manifest, t.segments = fmt.Sprintf("%q.%q", address.Keyspace, table+"_manifest"), fmt.Sprintf("%q.%q", address.Keyspace, table+"_segments")
	if err := t.create(ctx, address.Keyspace, table, where.Replication); err != nil {
		t.session.Close()
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return t, nil
}

// create makes only what is missing, because even CREATE … IF NOT EXISTS needs a permission that the user may lack.
func (t *cassandraTables) create(ctx context.Context, keyspace, table string, replication map[string]int) error {
	err := t.session.Query("SELECT table_name FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?", keyspace, table+"_manifest").ScanContext(ctx, new(string))
	if !errors.Is(err, gocql.ErrNotFound) {
		return err
	}
	err = t.session.Query("SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = ?", keyspace).ScanContext(ctx, new(string))
	if errors.Is(err, gocql.ErrNotFound) {
		if len(replication) == 0 {
			return errors.New("the keyspace does not exist; create it")
		}
		replicas := ""
		for datacenter, count := range replication {
			replicas += fmt.Sprintf(", '%s': %d", strings.ReplaceAll(datacenter, "'", "''"), count)
		}
		err = t.session.Query(fmt.Sprintf("CREATE KEYSPACE IF NOT EXISTS %q WITH replication = {'class': 'NetworkTopologyStrategy'%s}", keyspace, replicas)).ExecContext(ctx)
	}
	for _, definition := range []string{t.segments + cassandraSegments, t.manifest + cassandraManifest} {
		if err == nil {
			err = t.session.Query("CREATE TABLE IF NOT EXISTS " + definition).ExecContext(ctx)
		}
	}
	return err
}

func (t *cassandraTables) loadManifest(ctx context.Context, known int64) (version int64, data []byte, _ error) {
	err := t.session.Query("SELECT version FROM "+t.manifest+" WHERE id = 0").ScanContext(ctx, &version)
	if err == nil && version != known {
		err = t.session.Query("SELECT version, data FROM "+t.manifest+" WHERE id = 0").ScanContext(ctx, &version, &data)
	}
	if errors.Is(err, gocql.ErrNotFound) {
		return 0, nil, nil
	}
	return version, data, err
}

func (t *cassandraTables) swapManifest(ctx context.Context, old, version int64, data []byte) (bool, error) {
	query := t.session.Query("UPDATE "+t.manifest+" SET version = ?, data = ? WHERE id = 0 IF version = ?", version, data, old)
	if old == 0 {
		query = t.session.Query("INSERT INTO "+t.manifest+" (id, version, data) VALUES (0, ?, ?) IF NOT EXISTS", version, data)
	}
	// A second attempt would report as refused what the first has done.
	return query.SerialConsistency(t.serial).Idempotent(false).RetryPolicy(nil).MapScanCASContext(ctx, map[string]any{})
}

func (t *cassandraTables) insert(ctx context.Context, segment int64, rows []row) error {
	// Within one partition, a batch is a single write. Its timestamp rises even if the clock is set back.
	batch := t.session.Batch(gocql.UnloggedBatch).WithTimestamp(unique() / 1000)
	statement := "INSERT INTO " + t.segments + " (segment, k, part, parts, data) VALUES (?, ?, ?, ?, ?)"
	for _, r := range rows {
		batch.Entries = append(batch.Entries, gocql.BatchEntry{Stmt: statement, Args: []any{segment, r.key, r.part, r.parts, r.data}, Idempotent: true})
	}
	return batch.ExecContext(ctx)
}

func (t *cassandraTables) selectKeys(ctx context.Context, segment int64, keys [][]byte) ([]row, error) {
	return t.selectRows(ctx, "k IN ?", segment, keys)
}

func (t *cassandraTables) selectRange(ctx context.Context, segment int64, from, to []byte, limit int) ([]row, error) {
	return t.selectRows(ctx, "k >= ? AND k < ? LIMIT ?", segment, from, to, limit)
}

func (t *cassandraTables) selectRows(ctx context.Context, rest string, values ...any) (rows []row, _ error) {
	result := t.session.Query("SELECT k, part, parts, data FROM "+t.segments+" WHERE segment = ? AND "+rest, values...).PageSize(1000).IterContext(ctx)
	for {
		var r row
		if !result.Scan(&r.key, &r.part, &r.parts, &r.data) {
			return rows, result.Close()
		}
		rows = append(rows, r)
	}
}

// drop dates its tombstone ahead, so that it also covers the writes of a process whose clock is fast.
func (t *cassandraTables) drop(ctx context.Context, segment int64) error {
	return t.session.Query("DELETE FROM "+t.segments+" WHERE segment = ?", segment).WithTimestamp(time.Now().Add(time.Hour).UnixMicro()).ExecContext(ctx)
}

func (t *cassandraTables) close() error {
	t.session.Close()
	return nil
}
