// Package sqlshim stands in for what mysqld can only learn from real data nodes. It runs the real mysqld,
// and relays its Unix socket, on which the agent logs in. There it points the queries for ndbinfo,
// mysql.ndb_apply_status and Ndb_number_of_ready_data_nodes at InnoDB tables in the schema standin. The
// real server still parses and runs them. Clients on the TCP port reach the real server untouched.
//
// The data nodes that are ready are those that the management server calls STARTED, or last did.
// ndbinfo.memoryusage has rows for each of them.
//
// # What a test declares
//
// The schema exists once the node is up, and is kept on its volume. SQL nodes do not share it, so a test runs
// these as root, over TCP, on every SQL node that may be asked. On a node that is a replication source,
// first run SET sql_log_bin = 0 on the same connection, or the row reaches the replica too.
//
// An NDB table that spans two data nodes. It need not exist otherwise:
//
//	INSERT INTO standin.ndb_tables (database_name, table_name, data_nodes) VALUES ('shop', 'orders', 2)
//
// REORGANIZE PARTITION sets its data_nodes to the number of started data nodes that are in a node group.
// To have its OPTIMIZE TABLE fail, with a result row as the real one does:
//
//	UPDATE standin.ndb_tables SET optimize_error = 'Out of memory' WHERE table_name = 'orders'
//
// The epoch that a replica has applied, or that a restore has left:
//
//	REPLACE INTO standin.ndb_apply_status (server_id, epoch) VALUES (0, 4711)
//
// Where a source's binary log goes on after that epoch. This table is the real one. Take the file and the
// position from SHOW BINARY LOG STATUS on that source. A restart deletes the rows whose File does not exist:
//
//	INSERT INTO mysql.ndb_binlog_index
//	  (Position, File, epoch, inserts, updates, deletes, schemaops, orig_server_id, orig_epoch, gci, next_position, next_file)
//	  VALUES (4, './binlog.000002', 4711, 0, 0, 0, 0, 0, 0, 0, 158, './binlog.000002')
//
// A source's user needs REPLICATION SLAVE on *.*, and SELECT on mysql.ndb_binlog_index.
//
// # The journal
//
// Each REORGANIZE PARTITION, OPTIMIZE TABLE and query for the last epoch is a line on standard output:
//
//	standin: <RFC3339Nano> sql statement="ALTER TABLE `shop`.`orders` ALGORITHM=INPLACE, REORGANIZE PARTITION"
//	standin: <RFC3339Nano> sql statement="OPTIMIZE TABLE `shop`.`orders`"
//	standin: <RFC3339Nano> sql statement="SELECT MAX(epoch) FROM mysql.ndb_apply_status"
package sqlshim
