package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"bitflow.com/bitflow/libs/dburl"
)

const (
	mysqlManifest = `(id TINYINT PRIMARY KEY, version BIGINT NOT NULL, data MEDIUMBLOB NOT NULL)`
	mysqlSegments = `(
	segment BIGINT NOT NULL, k VARBINARY(80) NOT NULL, part SMALLINT NOT NULL, parts SMALLINT NOT NULL, data VARBINARY(5000) NOT NULL,
	PRIMARY KEY (segment, k, part))`

	// deletedRows keeps a transaction within what NDB allows by default.
	deletedRows = 2000
)

// MySQL's error numbers.
const (
	noSuchDatabase = 1049
	duplicateKey   = 1062
	tableFull      = 1114
	noSuchTable    = 1146
)

type mysqlTables struct {
	db                 *sql.DB
	manifest, segments string // quoted
}

func openMySQL(ctx context.Context, where Database) (tables, error) {
	address, err := dburl.ParseMySQL(where.URL, "")
	if err != nil {
		return nil, err
	}
	config, table := address.Config, cmp.Or(address.Table, defaultTable)
	// The driver escapes the values itself, which saves two round trips for each statement.
	config.InterpolateParams, config.ReadTimeout, config.WriteTimeout = true, 30*time.Second, 30*time.Second
	if where.CA != nil {
		host, _, _ := net.SplitHostPort(config.Addr)
		if config.TLS, err = trusting(where.CA, host); err != nil {
			return nil, err
		}
	}
	t := &mysqlTables{manifest: backquoted(table + "_manifest"), segments: backquoted(table + "_segments")}
	if t.db, err = connectMySQL(config); err != nil {
		return nil, err
	}
	// Only what is missing, because even CREATE … IF NOT EXISTS needs a privilege that the user may lack.
	_, _, err = t.loadManifest(ctx, 0)
	if number := mysqlNumber(err); number == noSuchDatabase || number == noSuchTable {
		err = t.create(ctx, config.Clone(), number == noSuchDatabase)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", address, err), t.close())
	}
	return t, nil
}

func connectMySQL(config *mysql.Config) (*sql.DB, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	return db, nil
}

func (t *mysqlTables) create(ctx context.Context, config *mysql.Config, databaseToo bool) error {
	if databaseToo {
		name := backquoted(config.DBName)
		config.DBName = ""
		server, err := connectMySQL(config)
		if err != nil {
			return err
		}
		defer server.Close()
		if _, err := server.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS "+name); err != nil {
			return err
		}
	}
	// In an NDB cluster, a table of another engine would exist only on the SQL node that answers now.
	var engine string
	err := t.db.QueryRowContext(ctx, "SELECT IF(COUNT(*), 'NDBCLUSTER', 'InnoDB') FROM information_schema.ENGINES "+
		"WHERE LOWER(ENGINE) = 'ndbcluster' AND SUPPORT IN ('YES', 'DEFAULT')").Scan(&engine)
	for _, table := range []string{t.segments + mysqlSegments, t.manifest + mysqlManifest} {
		if err == nil {
			_, err = t.db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+table+" ENGINE="+engine)
		}
	}
	return err
}

func backquoted(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func mysqlNumber(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}

// exec gives the number of rows that it has changed.
func (t *mysqlTables) exec(ctx context.Context, statement string, values ...any) (int64, error) {
	result, err := t.db.ExecContext(ctx, statement, values...)
	if mysqlNumber(err) == tableFull {
		return 0, fmt.Errorf("%w: %w", errFull, err)
	} else if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (t *mysqlTables) loadManifest(ctx context.Context, known int64) (version int64, data []byte, _ error) {
	err := t.db.QueryRowContext(ctx, "SELECT version, IF(version = ?, NULL, data) FROM "+t.manifest+" WHERE id = 0", known).Scan(&version, &data)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil, nil
	}
	return version, data, err
}

func (t *mysqlTables) swapManifest(ctx context.Context, old, version int64, data []byte) (bool, error) {
	if old != 0 {
		changed, err := t.exec(ctx, "UPDATE "+t.manifest+" SET version = ?, data = ? WHERE id = 0 AND version = ?", version, data, old)
		return changed == 1, err
	}
	_, err := t.exec(ctx, "INSERT INTO "+t.manifest+" (id, version, data) VALUES (0, ?, ?)", version, data)
	if mysqlNumber(err) == duplicateKey {
		return false, nil
	}
	return err == nil, err
}

func (t *mysqlTables) insert(ctx context.Context, segment int64, rows []row) error {
	values := make([]any, 0, 5*len(rows))
	for _, r := range rows {
		if r.data == nil {
			r.data = []byte{} // nil would be NULL
		}
		values = append(values, segment, r.key, r.part, r.parts, r.data)
	}
	_, err := t.exec(ctx, "REPLACE INTO "+t.segments+" (segment, k, part, parts, data) VALUES (?,?,?,?,?)"+strings.Repeat(",(?,?,?,?,?)", len(rows)-1), values...)
	return err
}

func (t *mysqlTables) selectKeys(ctx context.Context, segment int64, keys [][]byte) ([]row, error) {
	values := []any{segment}
	for _, key := range keys {
		values = append(values, key)
	}
	return t.selectRows(ctx, "k IN (?"+strings.Repeat(",?", len(keys)-1)+") ORDER BY k, part", values...)
}

func (t *mysqlTables) selectRange(ctx context.Context, segment int64, from, to []byte, limit int) ([]row, error) {
	return t.selectRows(ctx, "k >= ? AND k < ? ORDER BY k, part LIMIT ?", segment, from, to, limit)
}

func (t *mysqlTables) selectRows(ctx context.Context, rest string, values ...any) (rows []row, _ error) {
	result, err := t.db.QueryContext(ctx, "SELECT k, part, parts, data FROM "+t.segments+" WHERE segment = ? AND "+rest, values...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for result.Next() {
		var r row
		if err := result.Scan(&r.key, &r.part, &r.parts, &r.data); err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
	return rows, result.Err()
}

// drop goes from the last key to the first, so that no entry outlives those it refers to.
func (t *mysqlTables) drop(ctx context.Context, segment int64) error {
	for {
		deleted, err := t.exec(ctx, "DELETE FROM "+t.segments+" WHERE segment = ? ORDER BY k DESC, part DESC LIMIT ?", segment, deletedRows)
		if err != nil || deleted < deletedRows {
			return err
		}
	}
}

func (t *mysqlTables) close() error { return t.db.Close() }
