package store

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"sync"
)

const (
	// defaultTable is what the names of the tables begin with, unless the URL has another.
	defaultTable = "history"
	// partBytes lets InnoDB fit three rows into a page, and is well within NDB's limit for a row.
	partBytes = 5000
	// rowOverhead is about what a row takes beside its key and its data.
	rowOverhead = 32
	// statementRows is how many rows one statement writes, or how many keys it asks for.
	statementRows = 256
)

// A row is one part of a value.
type row struct {
	key, data   []byte
	part, parts int
}

// tables is what differs between databases. Rows are selected in the order of their keys and parts.
type tables interface {
	loadManifest(ctx context.Context, known int64) (version int64, data []byte, err error)
	swapManifest(ctx context.Context, old, version int64, data []byte) (bool, error)
	// insert writes all rows or none.
	insert(ctx context.Context, segment int64, rows []row) error
	selectKeys(ctx context.Context, segment int64, keys [][]byte) ([]row, error)
	selectRange(ctx context.Context, segment int64, from, to []byte, limit int) ([]row, error)
	drop(ctx context.Context, segment int64) error
	close() error
}

// database keeps all segments in one table.
type database struct {
	tables

	mu    sync.Mutex
	sizes map[int64]int64
}

func openDatabase(ctx context.Context, lookUp func(context.Context) (Database, error)) (backend, error) {
	where, err := lookUp(ctx)
	if err != nil {
		return nil, err
	}
	d := &database{sizes: map[int64]int64{}}
	switch scheme, _, _ := strings.Cut(where.URL, "://"); scheme {
	case "mysql":
		d.tables, err = openMySQL(ctx, where)
	case "cassandra":
		d.tables, err = openCassandra(ctx, where)
	default:
		err = errors.New("the database's URL begins with neither mysql:// nor cassandra://")
	}
	return d, err
}

func trusting(authority []byte, host string) (*tls.Config, error) {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: host}
	if !config.RootCAs.AppendCertsFromPEM(authority) {
		return nil, errors.New("the database's CA has no certificate in PEM")
	}
	return config, nil
}

func (*database) create(int64, bool) error { return nil }

func (d *database) put(ctx context.Context, segment int64, entries []entry) error {
	var rows []row
	for _, e := range entries {
		parts := max(1, (len(e.value)+partBytes-1)/partBytes)
		for part := range parts {
			rows = append(rows, row{e.key, e.value[part*partBytes : min(len(e.value), (part+1)*partBytes)], part, parts})
		}
	}
	for some := range slices.Chunk(rows, statementRows) {
		if err := d.insert(ctx, segment, some); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range rows {
		d.sizes[segment] += int64(len(r.key) + len(r.data) + rowOverhead)
	}
	return nil
}

// assemble leaves out a value that lacks a part. It was never acknowledged, or is being deleted.
func assemble(rows []row) (entries []entry) {
	for i, r := range rows {
		if last := i + r.parts - 1; r.part != 0 || last >= len(rows) || !bytes.Equal(rows[last].key, r.key) {
			continue
		}
		value := make([]byte, 0, r.parts*len(r.data))
		for _, part := range rows[i : i+r.parts] {
			value = append(value, part.data...)
		}
		entries = append(entries, entry{r.key, value})
	}
	return entries
}

func (d *database) get(ctx context.Context, segment int64, keys [][]byte) ([][]byte, error) {
	values := make([][]byte, 0, len(keys))
	for some := range slices.Chunk(keys, statementRows) {
		rows, err := d.selectKeys(ctx, segment, some)
		if err != nil {
			return nil, err
		}
		found := map[string][]byte{}
		for _, e := range assemble(rows) {
			found[string(e.key)] = e.value
		}
		for _, key := range some {
			values = append(values, found[string(key)])
		}
	}
	return values, nil
}

func (d *database) scan(ctx context.Context, segment int64, from, to []byte, budget int) (entries []entry, more bool, _ error) {
	limit := budget / 512 // Most rows are smaller.
	for more = bytes.Compare(from, to) < 0; more && len(entries) == 0; {
		rows, err := d.selectRange(ctx, segment, from, to, limit)
		if err != nil {
			return nil, false, err
		}
		entries, more = assemble(rows), len(rows) == limit
		if more {
			last := rows[limit-1]
			from = past(last.key)
			if last.part+1 < last.parts {
				if rows, err = d.selectKeys(ctx, segment, [][]byte{last.key}); err != nil {
					return nil, false, err
				}
				entries = append(entries, assemble(rows)...)
			}
		}
	}
	for i := range entries {
		if budget <= 0 {
			return slices.Clone(entries[:i]), true, nil
		}
		budget -= sizeOf(entries[i : i+1])
	}
	return entries, more, nil
}

func (d *database) drop(ctx context.Context, segment int64) error {
	d.mu.Lock()
	delete(d.sizes, segment)
	d.mu.Unlock()
	return d.tables.drop(ctx, segment)
}

func (d *database) size(segment int64) int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.sizes[segment]
}

func (*database) free() (int64, bool) { return 0, false }
