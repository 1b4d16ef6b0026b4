package mysqld

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

func grant(database, table string, privileges ...string) []*pb.Grant {
	return []*pb.Grant{{Database: database, Table: table, Privileges: privileges}}
}

func (p *pod) grantsOf(t *testing.T, user string) string {
	rows, err := sqltext.Rows(t.Context(), p.db, "SHOW GRANTS FOR "+sqltext.String(user))
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, row := range rows {
		for _, line := range row {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func (p *pod) oddAccounts(t *testing.T) {
	const odd, password = "o'\"\\`%_?é", "odd'\"\\`\n?😀-secret\\"
	database, lookalike := sqltext.Name(odd), sqltext.Name(strings.Replace(odd, "_", "x", 1))
	p.exec(t, "CREATE DATABASE %[1]s; CREATE TABLE %[1]s.t (n INT); CREATE DATABASE %[2]s; CREATE TABLE %[2]s.t (n INT); CREATE TABLE init.%[1]s (n INT)", database, lookalike)
	role := &pb.Account{Name: odd + "role", Role: true, Grants: grant("init", odd, "select")}
	user := &pb.Account{Name: odd, Password: password, Grants: grant(odd, "", "SELECT"), Roles: []string{role.GetName()}}
	check(t, p.configure(t, "odd", nil, user, role, &pb.Account{Name: "far", Host: "A'b\\", Password: password}))
	db := p.login(t, odd, password)
	for _, allowed := range []string{database + ".t", "init." + database} {
		if got := value(db, "SELECT COUNT(*) FROM "+allowed); got != "0" {
			t.Error(got)
		}
	}
	want(t, value(db, "SELECT COUNT(*) FROM "+lookalike+".t"), "denied")

	user.Grants, user.Roles = nil, nil
	check(t, p.configure(t, "odd", nil, user, role))
	want(t, value(db, "SELECT COUNT(*) FROM "+database+".t"), "denied")
	want(t, value(db, "SELECT COUNT(*) FROM init."+database), "denied")
	check(t, p.configure(t, "none", nil))
	want(t, value(p.root, "SELECT GROUP_CONCAT(user ORDER BY user) FROM mysql.user"), "bitflow-agent,mysql.infoschema,mysql.session,mysql.sys,root")
}

func (p *pod) grants(t *testing.T) {
	want(t, value(p.root, "SELECT CONCAT('stored: ', COUNT(*)) FROM mysql.global_grants WHERE priv = 'NDB_STORED_USER'"), "stored: 0")
	want(t, value(p.root, "SELECT JSON_ARRAY(MIN(IS_GRANTABLE), COUNT(*) > 60) FROM information_schema.USER_PRIVILEGES WHERE GRANTEE LIKE '_root%'"), `["YES", true]`)
	app := &pb.Account{Name: "app", Password: "first-secret", Superuser: true, Grants: append(grant("init", "", "ALL"), grant("init", "runs", "all  privileges")...)}
	check(t, p.configure(t, "all", nil, app))
	want(t, p.grantsOf(t, "app"), "ALL PRIVILEGES ON `init`.*", "ALL PRIVILEGES ON `init`.`runs`")
	p.exec(t, "GRANT INSERT ON by_hand.* TO app")

	// A reader must never be refused while all around its privilege is revoked.
	reader, err := p.login(t, "app", "first-secret").Conn(t.Context())
	check(t, err)
	defer reader.Close()
	app.Superuser, app.Password, app.Grants = false, "second-secret", grant("init", "", "SELECT")
	done := make(chan error, 1)
	go func() { done <- p.configure(t, "less", nil, app) }()
	for len(done) == 0 {
		_, err := reader.ExecContext(t.Context(), "DO (SELECT COUNT(*) FROM init.runs)")
		check(t, err)
	}
	check(t, <-done)
	const remaining = "GRANT INSERT ON `by_hand`.* TO `app`@`%`\nGRANT SELECT ON `init`.* TO `app`@`%`\nGRANT USAGE ON *.* TO `app`@`%`"
	check(t, p.configure(t, "kept", nil, &pb.Account{Name: "app", Keep: true}, &pb.Account{Name: "absent", Keep: true}))
	if got := p.grantsOf(t, "app"); got != remaining {
		t.Errorf("got\n%s\nwant\n%s", got, remaining)
	}
	want(t, p.grantsOf(t, "absent"), "no such grant")
	check(t, p.login(t, "app", "second-secret").Ping())
	want(t, p.login(t, "app", "first-secret").Ping(), "Access denied")
}

func (p *pod) badAccounts(t *testing.T) {
	accounts := []*pb.Account{
		{Name: "typo", Password: "a-secret", Grants: grant("init", "", "SELECT", "SELCT", "NO SUCH", "RELOAD", "BACKUP_ADMIN"), Roles: []string{"nobody"}},
		{Name: "early", Password: "a-secret", Grants: grant("init", "missing", "SELECT", "EXECUTE")},
		{Name: "shared", Password: "a-secret", Grants: grant("", "", "NDB_STORED_USER", "SELCT")},
		{Name: strings.Repeat("long", 9), Password: "a-secret"},
		{Name: "bitflow-agent", Host: "localhost", Password: "a-secret"},
		{Name: "good", Password: "a-secret", Grants: grant("init", "", "SELECT")},
	}
	err := p.configure(t, "bad", nil, accounts...)
	want(t, err, "'typo'", "SELCT", "NO SUCH", "nobody", "'early'", "missing", "'shared'", "longlong", "reserved")
	wantNo(t, err, "good", "a-secret")
	if status.Code(err) != codes.FailedPrecondition || p.server().GetConfigured() != "" {
		t.Errorf("%v, %v", err, p.server())
	}
	want(t, p.grantsOf(t, "good"), "SELECT ON `init`")
	want(t, p.grantsOf(t, "typo"), "SELECT ON `init`")

	for _, account := range accounts {
		account.Grants, account.Roles = nil, nil
	}
	check(t, p.configure(t, "corrected", nil, accounts[:3]...))
	want(t, p.server().GetConfigured(), "corrected")
}
