package mysqld

import (
	"context"
	"fmt"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

// NDB's own dictionary is asked, since mysqld learns of tables that ndb_restore has made only after a while.
// It also has the hidden tables for blobs, and those of an ALTER TABLE that is under way.
const userTables = `FROM ndbinfo.dictionary_tables WHERE database_name NOT IN ('mysql', 'sys')
	AND table_name NOT LIKE 'NDB$%' AND table_name NOT LIKE '#sql%'`

type table struct {
	Database string `json:"database"`
	Name     string `json:"name"`
}

func (t table) String() string { return t.Database + "." + t.Name }
func (t table) quoted() string { return sqltext.Name(t.Database) + "." + sqltext.Name(t.Name) }

// spread is a table, and how many data nodes hold a part of it.
type spread struct {
	table
	dataNodes int
}

// CountTables says how many NDB tables users have.
func (s *Server) CountTables(ctx context.Context, _ *pb.CountTablesRequest) (*pb.CountTablesResponse, error) {
	if err := s.connected(); err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	response := new(pb.CountTablesResponse)
	if err := s.db.QueryRowContext(ctx, "SELECT COUNT(*) "+userTables).Scan(&response.Tables); err != nil {
		return nil, status.Errorf(codes.Unavailable, "count the NDB tables: %v", err)
	}
	return response, nil
}

func (s *Server) spreads(ctx context.Context) ([]spread, error) {
	tables, err := sqltext.Rows(ctx, s.db, "SELECT table_id, database_name, table_name "+userTables+" ORDER BY database_name, table_name")
	if err != nil {
		return nil, fmt.Errorf("list the NDB tables: %w", err)
	}
	// Backups count too: a table with one partition for each node group has its primaries on only some nodes.
	fragments, err := sqltext.Rows(ctx, s.db, `SELECT table_id, COUNT(DISTINCT
		NULLIF(ELT(replica, current_primary, current_first_backup, current_second_backup, current_third_backup), 0)) AS nodes
		FROM ndbinfo.table_fragments, (SELECT 1 AS replica UNION SELECT 2 UNION SELECT 3 UNION SELECT 4) AS replicas GROUP BY table_id`)
	if err != nil {
		return nil, fmt.Errorf("list the NDB tables' fragments: %w", err)
	}
	spans := map[string]int{}
	for _, row := range fragments {
		spans[row["table_id"]], _ = strconv.Atoi(row["nodes"])
	}
	var result []spread
	for _, row := range tables {
		result = append(result, spread{table{row["database_name"], row["table_name"]}, spans[row["table_id"]]})
	}
	return result, nil
}
