// Package cql writes the statements that take no bound values, so that users' names and passwords stay text in them.
package cql

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Text quotes a string.
func Text(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// Name quotes an identifier.
func Name(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }

func replication(replicas map[string]int32) string {
	options := "replication = {'class': 'NetworkTopologyStrategy'"
	for _, datacenter := range slices.Sorted(maps.Keys(replicas)) {
		options += fmt.Sprintf(", %s: %d", Text(datacenter), replicas[datacenter])
	}
	return options + "}"
}

// CreateKeyspace leaves one that exists as it is.
func CreateKeyspace(keyspace string, replicas map[string]int32) string {
	return "CREATE KEYSPACE IF NOT EXISTS " + Name(keyspace) + " WITH " + replication(replicas)
}

// Replicate gives a keyspace these replicas, and no others.
func Replicate(keyspace string, replicas map[string]int32) string {
	return "ALTER KEYSPACE " + Name(keyspace) + " WITH " + replication(replicas)
}

// Login is a role that has a password.
type Login struct {
	Username, Password string
	Superuser          bool
}

// Default is the login that a new cluster has.
var Default = Login{Username: "cassandra", Password: "cassandra", Superuser: true}

// Statements create the role, or change it. A role cannot run them on itself.
func (l Login) Statements() []string {
	// The password is only in the second, as Cassandra 5 refuses to set one twice within seconds.
	return []string{
		"CREATE ROLE IF NOT EXISTS " + Text(l.Username),
		fmt.Sprintf("ALTER ROLE %s WITH PASSWORD = %s AND LOGIN = true AND SUPERUSER = %t", Text(l.Username), Text(l.Password), l.Superuser),
	}
}

// Disable takes every right from a role, and creates it so if it is missing.
func Disable(role string) []string {
	return []string{"CREATE ROLE IF NOT EXISTS " + Text(role), "ALTER ROLE " + Text(role) + " WITH LOGIN = false AND SUPERUSER = false"}
}

// ResetSuperuser writes a role's row, which is all that a node that asks for no login allows.
func ResetSuperuser(role, bcryptHash string) string {
	return fmt.Sprintf("UPDATE system_auth.roles SET can_login = true, is_superuser = true, salted_hash = %s WHERE role = %s", Text(bcryptHash), Text(role))
}
