package database

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"bitflow.com/bitflow/libs/dburl"
)

// The key begins with the time, so that rows are appended and a range of time is read in one piece.
const columns = `(
	time   DATETIME(6) NOT NULL,
	id     BINARY(16)  NOT NULL,
	tags   JSON        NOT NULL,
	metric MEDIUMTEXT  NOT NULL,
	value  DOUBLE,
	PRIMARY KEY (time, id)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin`

const (
	// maxKeyBytes is MySQL's limit for a key in JSON.
	maxKeyBytes = 1<<16 - 1
	// maxMetricBytes keeps a batch within the 16 MiB that a column and, on some servers, a statement may take.
	maxMetricBytes = 4 << 20
)

// Address is a Destination in MySQL.
type Address struct{ dburl.MySQL }

// ParseAddress reads a mysql:// URL, where password stands in for one that is left out.
func ParseAddress(text, password string) (Address, error) {
	a, err := dburl.ParseMySQL(text, password)
	a.Table = cmp.Or(a.Table, defaultTable)
	return Address{a}, err
}

type mysqlTable struct {
	db   *sql.DB
	name string // quoted
}

// Open does not connect yet.
func (a Address) Open() (Table, error) {
	connector, err := mysql.NewConnector(a.Config)
	if err != nil {
		return nil, err
	}
	return &mysqlTable{sql.OpenDB(connector), "`" + strings.ReplaceAll(a.Table, "`", "``") + "`"}, nil
}

func (*mysqlTable) Storable(r Row) bool {
	var tags map[string]string
	if len(r.Tags) > maxKeyBytes {
		_ = json.Unmarshal([]byte(r.Tags), &tags) // It is ours.
	}
	for key := range tags {
		if len(key) > maxKeyBytes {
			return false
		}
	}
	return len(r.Metric) <= maxMetricBytes
}

func (t *mysqlTable) Insert(ctx context.Context, rows []Row) error {
	err := t.insert(ctx, rows)
	// Only now, because even CREATE TABLE IF NOT EXISTS needs a privilege that the user may lack.
	if number(err) == noSuchTable {
		if _, err := t.db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+t.name+" "+columns); err != nil {
			return err
		}
		err = t.insert(ctx, rows)
	}
	if err != nil {
		// After a failover, the old primary keeps its connections and refuses their writes. A new one finds the new primary.
		t.db.SetMaxIdleConns(0)
		t.db.SetMaxIdleConns(1)
	}
	return err
}

func (t *mysqlTable) insert(ctx context.Context, rows []Row) error {
	// INSERT IGNORE would also pass over rows that are wrong in other ways.
	statement, err := t.db.PrepareContext(ctx, "INSERT INTO "+t.name+" (time, id, tags, metric, value) VALUES (?,?,?,?,?)"+
		strings.Repeat(",(?,?,?,?,?)", max(0, len(rows)-1))+" ON DUPLICATE KEY UPDATE id = id")
	if err != nil {
		return err
	}
	defer statement.Close()
	if len(rows) == 0 {
		return nil
	}
	values := make([]any, 0, 5*len(rows))
	for _, r := range rows {
		values = append(values, r.Time, r.ID[:], r.Tags, r.Metric, r.Value)
	}
	_, err = statement.ExecContext(ctx, values...)
	return err
}

func (t *mysqlTable) Close() error { return t.db.Close() }

// MySQL's error numbers.
const (
	databaseDenied  = 1044
	loginDenied     = 1045
	noSuchDatabase  = 1049
	noSuchColumn    = 1054
	nameTooLong     = 1059
	badDatabaseName = 1102
	badTableName    = 1103
	tableDenied     = 1142
	columnDenied    = 1143
	noSuchTable     = 1146
)

func (*mysqlTable) Misconfigured(err error) bool {
	return slices.Contains([]uint16{
		databaseDenied, loginDenied, noSuchDatabase, noSuchColumn, nameTooLong, badDatabaseName, badTableName, tableDenied, columnDenied,
	}, number(err))
}

func number(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}
