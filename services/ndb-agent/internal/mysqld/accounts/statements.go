package accounts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

const (
	errSyntax      = 1064
	errNameTooLong = 1470
)

// neverGranted are REVOKE's errors for what GRANT has refused too, or what someone else has revoked.
var neverGranted = []uint16{
	errSyntax, errNameTooLong,
	1059, 1102, 1103, // a name that no database or table can have
	1141, 1147, // no such grant
	1144, 1221, 3619, // not a privilege of that level
	3523, // no such role
}

// create makes an account or sets its password, and says whether that has worked.
func (s *session) create(ctx context.Context, account *pb.Account) bool {
	name := nameOf(account)
	if account.GetRole() {
		// It may have been a user until now.
		return s.exec(ctx, name, "CREATE ROLE IF NOT EXISTS "+name) && s.exec(ctx, name, "ALTER USER "+name+" ACCOUNT LOCK")
	}
	if account.GetPassword() == "" {
		s.refuse(name, errors.New("its password is empty"))
		return false
	}
	identified := name + " IDENTIFIED BY " + sqltext.String(account.GetPassword()) + anyPassword
	return s.broken == nil &&
		s.note(name, sqltext.ExecSecret(ctx, s.db, "CREATE USER IF NOT EXISTS "+identified)) &&
		s.note(name, sqltext.ExecSecret(ctx, s.db, "ALTER USER "+identified))
}

func (s *session) grant(ctx context.Context, name string, rights Rights) {
	for _, on := range slices.Sorted(maps.Keys(rights.Privileges)) {
		s.grantOn(ctx, name, on, rights.Privileges[on])
	}
	var roles []string
	for _, role := range rights.Roles {
		if s.exec(ctx, name, "GRANT "+role+" TO "+name) {
			roles = append(roles, role)
		}
	}
	if len(roles) > 0 {
		s.exec(ctx, name, "SET DEFAULT ROLE "+strings.Join(roles, ", ")+" TO "+name)
	}
}

func (s *session) grantOn(ctx context.Context, name, on string, privileges []string) {
	target := " ON " + on + " TO " + name
	if s.try(ctx, "GRANT "+strings.Join(privileges, ", ")+target) == nil {
		return
	}
	// One by one, the good ones are granted and the bad ones named. A missing table is reported only once.
	var last uint16
	for _, privilege := range privileges {
		err := s.try(ctx, "GRANT "+privilege+target)
		number := sqltext.Refusal(err)
		if number == errSyntax {
			s.refuse(name, fmt.Errorf("MySQL knows no privilege %s", privilege))
		} else if err != nil && (number == 0 || number != last) {
			s.note(name, fmt.Errorf("grant %s on %s: %w", privilege, on, err))
		}
		last = number
	}
}

// drop says whether an account is gone. One whose name MySQL cannot take has never been there.
func (s *session) drop(ctx context.Context, name string) bool {
	err := s.try(ctx, "DROP USER IF EXISTS "+name)
	return sqltext.Refusal(err) == errNameTooLong || s.note(name, err)
}

// revoke takes away what is no longer wanted, and says whether all of that is gone.
func (s *session) revoke(ctx context.Context, name string, given, wanted Rights) bool {
	surplus := minus(given.Roles, wanted.Roles)
	for _, on := range slices.Sorted(maps.Keys(given.Privileges)) {
		for _, privilege := range minus(given.Privileges[on], wanted.Privileges[on]) {
			surplus = append(surplus, privilege+" ON "+on)
		}
	}
	gone := true
	for _, right := range surplus {
		err := s.try(ctx, "REVOKE IF EXISTS "+right+" FROM "+name+" IGNORE UNKNOWN USER")
		if err != nil && !slices.Contains(neverGranted, sqltext.Refusal(err)) {
			gone = s.note(name, fmt.Errorf("revoke %s: %w", right, err))
		}
	}
	// After this one, MySQL 9.6 revokes dynamic privileges in its tables but not in its memory, where they stay in force.
	if slices.Contains(surplus, grantOption+" ON "+everything) {
		return s.exec(ctx, name, "FLUSH PRIVILEGES") && gone
	}
	return gone
}
