// Package accounts has one mysqld take on the users, roles and grants that the manager declares. It takes away
// only what it has given, so those that an administrator adds by hand stay.
package accounts

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

// Apply converges on the declared accounts, and can be repeated after any interruption. It returns what is wrong
// with single accounts, which holds up no other, apart from an error that has kept it from finishing.
func Apply(ctx context.Context, db *sql.DB, declared []*pb.Account, given Ledger, save func(Ledger) error) (refused []error, err error) {
	server, err := readDialect(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("read the server's privileges: %w", err)
	}
	s := &session{db: db}
	changing, wanted := s.plan(server, declared, given)

	// The ledger is written first, so that a crash leaves nothing granted that it lacks.
	ledger := Ledger{}
	maps.Copy(ledger, given)
	for name, rights := range wanted {
		ledger[name] = given[name].plus(rights)
	}
	err = save(maps.Clone(ledger))
	if err != nil {
		return nil, err
	}

	// All is granted before anything is revoked, as a privilege may be moving from a user to its role.
	changing = slices.DeleteFunc(changing, func(account *pb.Account) bool {
		// An account whose new password is refused still follows its grants.
		_, known := given[nameOf(account)]
		return !s.create(ctx, account) && !known
	})
	for _, account := range changing {
		s.grant(ctx, nameOf(account), wanted[nameOf(account)])
	}
	for _, name := range slices.Sorted(maps.Keys(ledger)) {
		if rights, stays := wanted[name]; !stays && s.drop(ctx, name) {
			delete(ledger, name)
		} else if stays && s.revoke(ctx, name, ledger[name], rights) {
			ledger[name] = rights
		}
	}
	if s.broken != nil {
		return nil, s.broken
	}
	return s.refused, save(ledger)
}

// plan returns the accounts to write, and the rights of all that stay.
func (s *session) plan(server dialect, declared []*pb.Account, given Ledger) (changing []*pb.Account, wanted Ledger) {
	wanted = Ledger{}
	for _, account := range declared {
		name := nameOf(account)
		_, twice := wanted[name]
		switch {
		case account.GetName() == "" || account.GetName() == Agent || strings.HasPrefix(account.GetName(), "mysql."):
			s.refuse(name, errors.New("this name is reserved"))
		case twice:
			s.refuse(name, errors.New("it is declared twice, and only the first counts"))
		case account.GetKeep():
			if rights, known := given[name]; known {
				wanted[name] = rights
			}
		default:
			rights, err := server.rights(account)
			if err != nil {
				s.refuse(name, err)
			}
			changing, wanted[name] = append(changing, account), rights
		}
	}
	return changing, wanted
}

// session gathers what MySQL refuses, and sends nothing more once it has lost the server.
type session struct {
	db      *sql.DB
	refused []error
	broken  error
}

func (s *session) refuse(name string, err error) {
	s.refused = append(s.refused, fmt.Errorf("account %s: %w", name, err))
}

// note files an error, and says whether there was none.
func (s *session) note(name string, err error) bool {
	if sqltext.Refusal(err) != 0 {
		s.refuse(name, err)
	} else if err != nil {
		s.broken = err
	}
	return err == nil
}

func (s *session) try(ctx context.Context, statement string) error {
	if s.broken != nil {
		return s.broken
	}
	_, err := s.db.ExecContext(ctx, statement)
	return err
}

func (s *session) exec(ctx context.Context, name, statement string) bool {
	return s.note(name, s.try(ctx, statement))
}
