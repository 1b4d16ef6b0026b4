package accounts

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

const (
	everything  = "*.*"
	grantOption = "GRANT OPTION"
)

var (
	privilegeName  = regexp.MustCompile(`^[A-Z][A-Z_ ]*$`)
	patternEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

	allOnTable = []string{
		"ALTER", "CREATE", "CREATE VIEW", "DELETE", "DROP", "INDEX", "INSERT", "REFERENCES", "SELECT", "SHOW VIEW", "TRIGGER", "UPDATE",
	}
	allOnDatabase = slices.Concat(allOnTable, []string{
		"ALTER ROUTINE", "CREATE ROUTINE", "CREATE TEMPORARY TABLES", "EVENT", "EXECUTE", "LOCK TABLES",
	})
)

// dialect is what the meaning of a grant depends on in one server.
type dialect struct {
	allOnEverything []string
	// literalDatabases is set with partial_revokes, under which a database's name is no pattern.
	literalDatabases bool
}

func readDialect(ctx context.Context, db *sql.DB) (dialect, error) {
	var d dialect
	rows, err := sqltext.Rows(ctx, db, "SELECT PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES WHERE GRANTEE = "+sqltext.String(agentAccount))
	if err != nil {
		return d, err
	}
	for _, row := range rows {
		if privilege := row["PRIVILEGE_TYPE"]; privilege != storedUser {
			d.allOnEverything = append(d.allOnEverything, privilege)
		}
	}
	err = db.QueryRowContext(ctx, "SELECT @@partial_revokes").Scan(&d.literalDatabases)
	return d, err
}

// level returns what follows ON, and what ALL means there.
func (d dialect) level(grant *pb.Grant) (on string, all []string) {
	switch database := grant.GetDatabase(); {
	case grant.GetTable() != "":
		return sqltext.Name(database) + "." + sqltext.Name(grant.GetTable()), allOnTable
	case database == "":
		return everything, d.allOnEverything
	case d.literalDatabases:
		return sqltext.Name(database) + ".*", allOnDatabase
	default:
		return sqltext.Name(patternEscaper.Replace(database)) + ".*", allOnDatabase
	}
}

// rights returns those that an account declares, without the ones that the error names. ALL is spelt out, since
// revoking it would take the privileges that stay too, and granting it would make a stored user.
func (d dialect) rights(account *pb.Account) (Rights, error) {
	rights := Rights{Privileges: map[string][]string{}}
	for _, role := range account.GetRoles() {
		rights.Roles = union(rights.Roles, []string{quote(role, "%")})
	}
	if account.GetSuperuser() {
		rights.Privileges[everything] = union(d.allOnEverything, []string{grantOption})
	}
	var problems []error
	for _, grant := range account.GetGrants() {
		on, all := d.level(grant)
		for _, written := range grant.GetPrivileges() {
			switch privilege := strings.ToUpper(strings.Join(strings.Fields(written), " ")); {
			case !privilegeName.MatchString(privilege):
				problems = append(problems, fmt.Errorf("%q is no privilege", written))
			case privilege == storedUser:
				problems = append(problems, errors.New(storedUser+" cannot be granted: every SQL node gets the account without it"))
			case privilege == "ALL" || privilege == "ALL PRIVILEGES":
				rights.Privileges[on] = union(rights.Privileges[on], all)
			case privilege != "USAGE":
				rights.Privileges[on] = union(rights.Privileges[on], []string{privilege})
			}
		}
	}
	return rights, errors.Join(problems...)
}
