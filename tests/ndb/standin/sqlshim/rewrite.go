package sqlshim

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"
)

const quotedName = "`((?:[^`]|``)+)`"

var (
	reorganize = regexp.MustCompile(`(?s)^ALTER TABLE ` + quotedName + `\.` + quotedName + `.*REORGANIZE PARTITION`)
	optimize   = regexp.MustCompile(`^OPTIMIZE TABLE ` + quotedName + `\.` + quotedName)
)

const (
	globalStatus = `(SELECT VARIABLE_NAME, IF(VARIABLE_NAME = 'Ndb_number_of_ready_data_nodes', '%d', VARIABLE_VALUE) AS VARIABLE_VALUE
		FROM performance_schema.global_status) AS global_status`
	memoryUsage = `(SELECT node_id, memory_type, 1048576 AS used, 67108864 AS total
		FROM JSON_TABLE('[%s]', '$[*]' COLUMNS (node_id INT PATH '$')) AS nodes,
		(SELECT 'Data memory' AS memory_type UNION SELECT 'Long message buffer') AS types) AS memoryusage`
)

func (c *cluster) rewrite(query string) string {
	if names := reorganize.FindStringSubmatch(query); names != nil {
		journal(query)
		// The node group may be only a moment old.
		c.refresh()
		return fmt.Sprintf("CALL standin.reorganize_table(%s, %d)", arguments(query, names), c.view().grouped)
	}
	if names := optimize.FindStringSubmatch(query); names != nil {
		journal(query)
		return fmt.Sprintf("CALL standin.optimize_table(%s)", arguments(query, names))
	}
	if strings.Contains(query, "MAX(epoch)") {
		journal(query)
	}
	if version := os.Getenv("NDB_STANDIN_VERSION"); version != "" {
		query = strings.Replace(query, "SELECT @@version,", "SELECT "+literal(version+"-cluster")+",", 1)
	}
	started := c.view().started
	return strings.NewReplacer(
		"performance_schema.global_status", fmt.Sprintf(globalStatus, len(started)),
		"ndbinfo.memoryusage", fmt.Sprintf(memoryUsage, strings.Join(started, ",")),
		"ndbinfo.dictionary_tables", "standin.dictionary_tables",
		"ndbinfo.table_fragments", "standin.table_fragments",
		"mysql.ndb_apply_status", "standin.ndb_apply_status",
	).Replace(query)
}

func arguments(query string, names []string) string {
	return literal(query) + ", " + literal(strings.ReplaceAll(names[1], "``", "`")) + ", " + literal(strings.ReplaceAll(names[2], "``", "`"))
}

func literal(text string) string { return fmt.Sprintf("_utf8mb4 X'%x'", text) }

func journal(query string) {
	fmt.Printf("standin: %s sql statement=%q\n", time.Now().UTC().Format(time.RFC3339Nano), query)
}
