// Package sqltext keeps users' names and values text in statements that take no placeholders, and their
// passwords out of errors. It assumes a session in utf8mb4 without NO_BACKSLASH_ESCAPES.
package sqltext

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"
)

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", `\0`)

// String returns a string literal.
func String(text string) string { return "'" + escaper.Replace(text) + "'" }

// Name returns a quoted identifier.
func Name(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Refusal returns the number of the server's error. It is 0 for any other, such as a lost connection.
func Refusal(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}

// The errors whose texts are known to quote no password.
const (
	errReadOnly       = 1290
	errAccountFailed  = 1396
	errPasswordPolicy = 1819
	errPasswordLength = 3056
)

// ExecSecret runs a statement that holds a password. Many of MySQL's errors quote a part of the statement, so
// most lose their text.
func ExecSecret(ctx context.Context, db *sql.DB, statement string) error {
	_, err := db.ExecContext(ctx, statement)
	switch number := Refusal(err); number {
	case 0, errReadOnly, errAccountFailed, errPasswordPolicy, errPasswordLength:
		return err
	default:
		return &mysql.MySQLError{Number: number, Message: "MySQL's text is left out, as it may quote the password"}
	}
}

// Rows returns a small result, with each row's values by column. NULL is empty.
func Rows(ctx context.Context, db *sql.DB, query string) ([]map[string]string, error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	var result []map[string]string
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, fmt.Errorf("read a row: %w", err)
		}
		row := map[string]string{}
		for i, column := range columns {
			row[column] = values[i].String
		}
		result = append(result, row)
	}
	return result, rows.Err()
}
