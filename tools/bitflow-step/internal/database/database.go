// Package database keeps samples in a table of MySQL or Cassandra, with one row for each value.
package database

import "context"

const defaultTable = "samples"

// Destination names a table, and how to log in to it.
type Destination interface {
	// Open does not connect yet.
	Open() (Table, error)
	// String leaves out the user and the password.
	String() string
}

// Table is a connection to one table, which is made again whenever it breaks.
type Table interface {
	// Storable reports whether the database would take a row. Its batch would otherwise be tried for ever, and hold up all others.
	Storable(Row) bool
	// Insert doubles no row that is there already, and so may be repeated when it is unknown whether it worked.
	// Without rows, it checks that it could write some.
	Insert(context.Context, []Row) error
	// Misconfigured reports whether the server has refused the address itself, which waiting will not mend.
	Misconfigured(error) bool
	Close() error
}
