package mysqld

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// mysqld reads an option file in pieces of 4096 bytes, and would take the rest of a longer line for another option.
const longestLine = 4000

var (
	optionName    = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_.]*$`)
	optionEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
)

// options are lines of an option file. One with an empty value is a bare flag.
type options map[string]string

// myCnf returns the server's option file. Of two lines for one option, the later counts.
func (s *Server) myCnf() (string, error) {
	defaults := options{
		"tmpdir": s.place.scratch, "secure-file-priv": "NULL", "skip-name-resolve": "", "loose-mysqlx": "OFF",
		// A table of another engine would exist only on the node that its creator's connection happened to reach.
		"default-storage-engine": "NDBCLUSTER",
		// Readiness waits for the data nodes. ndb-wait-setup keeps its default, as tables are read-only until that has ended.
		"ndb-wait-connected": "1",
		// A source that goes silent is otherwise noticed only after a minute.
		"replica-net-timeout": "10", "relay-log-recovery": "ON",
	}
	if s.config.Binlog {
		// A replica changes its source at an epoch that both have logged, even if nothing was written.
		defaults["ndb-log-empty-epochs"], defaults["binlog-expire-logs-seconds"], defaults["max-binlog-size"] = "ON", "259200", "128M"
	}
	return optionFile("mysqld", defaults, s.config.Settings, s.fixedOptions(), s.certificate.options())
}

func (s *Server) fixedOptions() options {
	fixed := options{
		"datadir": s.place.data, "socket": s.place.socket(), "pid-file": filepath.Join(s.place.scratch, "mysqld.pid"),
		"init-file": s.place.initFile(), "bind-address": s.place.bindAddress, "port": fmt.Sprint(s.place.port),
		"ndbcluster": "", "ndb-connectstring": s.place.connectString, "ndb-nodeid": fmt.Sprint(s.id),
		"server-id": fmt.Sprint(s.config.ServerIDBase + uint32(s.id)),
		// The default name has the host's in it.
		"relay-log": "relay",
		// The agent starts the channel, once there are data nodes to take its rows.
		"skip-replica-start": "",
	}
	if s.config.Binlog {
		fixed["log-bin"], fixed["loose-binlog-format"], fixed["ndb-log-bin"] = "binlog", "ROW", "ON"
	} else {
		fixed["skip-log-bin"] = ""
	}
	if os.Geteuid() == 0 {
		fixed["user"] = "root"
	}
	return fixed
}

func optionFile(section string, parts ...options) (string, error) {
	lines := []string{"[" + section + "]"}
	for _, part := range parts {
		for _, name := range slices.Sorted(maps.Keys(part)) {
			line := name
			if value := part[name]; value != "" {
				line += `="` + optionEscaper.Replace(value) + `"`
			}
			switch {
			case !optionName.MatchString(name):
				return "", fmt.Errorf("setting %q: a name has only letters, digits, dashes, underscores and dots", name)
			case len(line) > longestLine:
				return "", fmt.Errorf("setting %q: my.cnf holds at most %d bytes in a line", name, longestLine)
			case strings.Contains(line, "\x00"):
				return "", fmt.Errorf("setting %q: my.cnf cannot hold a NUL", name)
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n") + "\n", nil
}
