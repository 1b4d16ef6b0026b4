package accounts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

// Ledger has what each account may have been given, and so what may be taken from it. Accounts, roles and the
// levels of privileges are in it as they are written in SQL.
type Ledger map[string]Rights

// Rights are one account's.
type Rights struct {
	// Privileges are by what they are on.
	Privileges map[string][]string `json:"privileges,omitempty"`
	Roles      []string            `json:"roles,omitempty"`
}

func (r Rights) plus(other Rights) Rights {
	sum := Rights{Privileges: map[string][]string{}, Roles: union(r.Roles, other.Roles)}
	maps.Copy(sum.Privileges, r.Privileges)
	for on, privileges := range other.Privileges {
		sum.Privileges[on] = union(sum.Privileges[on], privileges)
	}
	return sum
}

func nameOf(account *pb.Account) string {
	if account.GetRole() {
		return quote(account.GetName(), "%")
	}
	return quote(account.GetName(), cmp.Or(account.GetHost(), "%"))
}

// quote folds the host's case as MySQL does, so that a new spelling does not drop the account as an old one.
func quote(name, host string) string {
	return sqltext.String(name) + "@" + sqltext.String(strings.ToLower(host))
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func minus(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return slices.Contains(b, item) })
}
