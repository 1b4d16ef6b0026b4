SET sql_log_bin = 0;
SET sql_mode = 'STRICT_ALL_TABLES';
CREATE DATABASE IF NOT EXISTS standin COLLATE utf8mb4_bin;
CREATE TABLE IF NOT EXISTS standin.ndb_apply_status (
  server_id INT UNSIGNED PRIMARY KEY, epoch BIGINT UNSIGNED NOT NULL) ENGINE=InnoDB;
CREATE TABLE IF NOT EXISTS standin.ndb_tables (
  table_id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, database_name VARCHAR(64) NOT NULL, table_name VARCHAR(64) NOT NULL,
  data_nodes INT UNSIGNED NOT NULL, optimize_error TEXT, UNIQUE (database_name, table_name)) ENGINE=InnoDB COLLATE=utf8mb4_bin;
CREATE OR REPLACE SQL SECURITY INVOKER VIEW standin.dictionary_tables AS
  SELECT table_id, database_name, table_name FROM standin.ndb_tables UNION ALL SELECT 0, 'mysql', 'ndb_apply_status';
CREATE OR REPLACE SQL SECURITY INVOKER VIEW standin.table_fragments AS
  WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 143)
  SELECT table_id, n AS partition_id, n + 3 AS current_primary, (n + 1) % data_nodes + 3 AS current_first_backup,
    0 AS current_second_backup, 0 AS current_third_backup
  FROM standin.ndb_tables JOIN numbers ON n < data_nodes;
delimiter $$
CREATE PROCEDURE IF NOT EXISTS standin.check_statement(statement TEXT, db TEXT, name TEXT) SQL SECURITY INVOKER
BEGIN
  DECLARE CONTINUE HANDLER FOR 1049, 1146 BEGIN END;
  SET @statement = statement;
  PREPARE parsed FROM @statement;
  IF NOT EXISTS (SELECT 1 FROM ndb_tables WHERE database_name = db AND table_name = name) THEN
    SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'No such table in standin.ndb_tables';
  END IF;
END$$
CREATE PROCEDURE IF NOT EXISTS standin.reorganize_table(statement TEXT, db TEXT, name TEXT, nodes INT) SQL SECURITY INVOKER
BEGIN
  CALL check_statement(statement, db, name);
  UPDATE ndb_tables SET data_nodes = nodes WHERE database_name = db AND table_name = name;
END$$
CREATE PROCEDURE IF NOT EXISTS standin.optimize_table(statement TEXT, db TEXT, name TEXT) SQL SECURITY INVOKER
BEGIN
  CALL check_statement(statement, db, name);
  SELECT CONCAT(db, '.', name) AS `Table`, 'optimize' AS Op,
    IF(optimize_error IS NULL, 'status', 'error') AS Msg_type, IFNULL(optimize_error, 'OK') AS Msg_text
  FROM ndb_tables WHERE database_name = db AND table_name = name;
END$$
