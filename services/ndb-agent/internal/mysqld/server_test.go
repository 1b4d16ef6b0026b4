package mysqld

import (
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

const oddSetting = "a \"b\" 'c' # \\n\nport=1\\"

// A start takes seconds, so three servers and few restarts serve all cases.
func TestServer(t *testing.T) {
	client := useMySQL(t)
	p := newPod(t, client, 148, map[string]string{"sql_mode": "ANSI,NO_BACKSLASH_ESCAPES", "report-user": oddSetting, "log-slow-extra": ""})
	write(t, p.place.data+".partial/ibdata1", "left by an interrupted initialization")
	write(t, p.place.scripts+"/2/b.sql", "DELIMITER //\nCREATE PROCEDURE init.note(n INT) BEGIN INSERT INTO init.runs (n) VALUES (n); END//\nDELIMITER ;\nCALL init.note(2);")
	write(t, p.place.scripts+"/2/a.sql", "CREATE DATABASE init; CREATE TABLE init.runs (id SERIAL, n INT);")
	write(t, p.place.scripts+"/10/a.sql", "CREATE USER x IDENTIFID BY 'script-secret';")
	_, err := p.Command(t.Context())
	check(t, err)
	a, b := newPod(t, client, 149, map[string]string{}), newPod(t, client, 150, map[string]string{})
	for _, source := range []*pod{a, b} {
		// A copy is quicker than an initialization. Without auto.cnf it gets a UUID of its own.
		check(t, os.CopyFS(source.place.data, os.DirFS(p.place.data)))
		check(t, os.Remove(source.place.data+"/auto.cnf"))
		source.dataNodes.Store(2)
		check(t, source.launch(t.Context()))
	}
	check(t, p.launch(t.Context()))

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a failing init script is named, and the others run once", p.initScripts},
		{"settings stay text", p.settings},
		{"odd characters in accounts stay text", p.oddAccounts},
		{"grants converge", p.grants},
		{"a bad account holds up no other", p.badAccounts},
		{"a certificate is rotated, and a bad one is not", p.certificates},
		{"each table is reorganized once", p.reorganizes},
		{"a channel follows its sources", func(t *testing.T) { p.replicates(t, a, b) }},
		{"a restart with no manager changes nothing", func(t *testing.T) { p.resumes(t, a, b) }},
		{"an agent that is locked out asks for a restart", p.lockedOut},
		{"no password is logged", p.keepsSecrets},
	} {
		if !t.Run(step.name, step.run) && !p.Ready() {
			return
		}
	}
}

func (p *pod) initScripts(t *testing.T) {
	p.await(t, "an answer", func() bool { return p.observation().answers() })
	if ended, _ := p.scripts.result(); ended || p.server() != nil {
		t.Fatal("the scripts have not waited for data nodes")
	}
	p.dataNodes.Store(2)
	p.await(t, "a failure", func() bool { return p.failure != nil })
	want(t, p.failure, "10/a.sql", "ERROR 1064", "IDENTIFID")
	wantNo(t, p.failure, "script-secret")

	write(t, p.place.scripts+"/10/a.sql", "CALL init.note(10);")
	p.kill()
	check(t, p.launch(t.Context()))
	p.awaitConnected(t)
	if p.Ready() {
		t.Error("ready before any Configure")
	}
	check(t, p.configure(t, "1", nil))
	if !p.Ready() {
		t.Error("not ready")
	}
	if got := value(p.root, "SELECT GROUP_CONCAT(n ORDER BY id) FROM init.runs"); got != "2,10" {
		t.Errorf("the scripts ran as %s, want 2,10", got)
	}
	p.dataNodes.Store(0)
	p.await(t, "unreadiness", func() bool { return !p.Ready() })
	p.dataNodes.Store(2)
	p.await(t, "readiness", p.Ready)
}

func (p *pod) settings(t *testing.T) {
	if got := value(p.root, "SELECT @@report_user"); got != oddSetting {
		t.Errorf("got %q, want %q", got, oddSetting)
	}
	want(t, value(p.root, "SELECT CONCAT_WS(' ', @@log_slow_extra, @@server_id, @@ndb_log_bin, @@binlog_format, @@relay_log)"), "1 1148 1 ROW relay")
	want(t, value(p.root, "SELECT COUNT(*) FROM mysql.user WHERE authentication_string = '' OR user = 'root' AND host = 'localhost'"), "0")
	want(t, p.metrics(t), "ndb_sql_ready_data_nodes 2", "ndb_sql_max_connections 151", "ndb_sql_queries_total", "ndb_sql_certificate_expiry",
		`ndb_memory_used_bytes{data_node="4",memory_type="Data memory"}`)
	wantNo(t, p.metrics(t), "ndb_replication", "ndb_sql_queries_total 0", "ndb_sql_connections 0")
}

func (p *pod) metrics(t *testing.T) string {
	registry := prometheus.NewPedanticRegistry()
	check(t, registry.Register(p.Metrics()))
	families, err := registry.Gather()
	check(t, err)
	var text strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&text, family)
		check(t, err)
	}
	return text.String()
}

func (p *pod) reorganizes(t *testing.T) {
	// The stand-in's views would hide a column that the real ones lack.
	want(t, value(p.root, `SELECT CONCAT('missing: ', COUNT(*)) FROM information_schema.columns WHERE table_schema = 'standin'
		AND table_name IN ('dictionary_tables', 'table_fragments')
		AND (table_name, column_name) NOT IN (SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'ndbinfo')`), "missing: 0")
	p.exec(t, "INSERT INTO standin.ndb_tables (database_name, table_name, data_nodes, optimize_error) VALUES "+
		"('a', 'fails', 2, 'Out of memory'), ('b', 'od`d', 2, NULL), ('b', 'wide', 4, NULL), ('b', 'NDB$BLOB_7_1', 2, NULL)")
	count, err := p.CountTables(t.Context(), nil)
	if check(t, err); count.GetTables() != 3 {
		t.Errorf("%d tables, want 3", count.GetTables())
	}
	_, err = p.db.ExecContext(t.Context(), "ALTER TABLE `b`.`wide` ALGORITHM=INPLACE REORGANIZE PARTITION")
	want(t, err, "SQL syntax")
	p.dataNodes.Store(4)
	want(t, p.reorganize(t), "a.fails", "optimize: Out of memory")
	p.exec(t, "UPDATE standin.ndb_tables SET optimize_error = NULL")
	for range 2 {
		if end := p.reorganize(t); end.GetError() != "" {
			t.Error(end)
		}
	}
	for statement, times := range map[string]int{
		"ALTER TABLE `a`.`fails`": 1, "OPTIMIZE TABLE `a`.`fails`": 2, "ALTER TABLE `b`.`od``d`": 1, "OPTIMIZE TABLE `b`.`od``d`": 1, "`wide` ALGORITHM=INPLACE,": 0, "BLOB_7": 0,
	} {
		if got := strings.Count(p.log.String(), statement); got != times {
			t.Errorf("%s: %d times, want %d", statement, got, times)
		}
	}
}

func (p *pod) reorganize(t *testing.T) *pb.Reorganization {
	_, err := p.Reorganize(t.Context(), &pb.ReorganizeRequest{DataNodes: 4})
	check(t, err)
	p.await(t, "the reorganization", func() bool { return !p.server().GetReorganization().GetRunning() })
	return p.server().GetReorganization()
}

func (p *pod) lockedOut(t *testing.T) {
	p.exec(t, "SET sql_log_bin = 0; DROP USER 'bitflow-agent'@localhost")
	p.db.SetMaxIdleConns(0)
	p.await(t, "a failure", func() bool { return p.failure != nil })
	want(t, p.failure, "cannot log in")
}

func (p *pod) keepsSecrets(t *testing.T) {
	wantNo(t, p.log.String(), "-secret", p.password)
	var texts string
	for _, name := range []string{"bitflow.json", "data/binlog.000001", "data/binlog.000002", "data/binlog.000003"} {
		content, err := os.ReadFile(p.place.volume + "/" + name)
		check(t, err)
		texts += string(content)
	}
	wantNo(t, texts, "-secret", "IDENTIFIED", p.password)
}

func TestOptionFileRefuses(t *testing.T) {
	for name, bad := range map[string]options{
		"a name that starts a line":       {"a\nport": "1"},
		"a directive":                     {"!include /etc/my.cnf": ""},
		"a line that mysqld would divide": {"a": strings.Repeat("\n", 2100)},
		"a NUL":                           {"a": "\x00"},
	} {
		if _, err := optionFile("mysqld", bad); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
