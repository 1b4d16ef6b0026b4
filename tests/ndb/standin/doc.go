// Standin takes the place of the NDB Cluster programs that no package registry has. It acts as
// ndb_mgmd, ndbmtd, ndb_restore or mysqld, by the name that it is called by. It is strict, and shares
// no code with the operator, so that each is a check of the other. It is never shipped.
//
// # The image
//
// testbed.NDB(version) returns the testbed.Archive of the image testbed.NDBRepository:VERSION, that is
// container-registry.oracle.com/mysql/community-cluster:VERSION. It builds this program by itself.
// The image has it as /usr/sbin/{ndb_mgmd,ndbmtd,mysqld} and /usr/bin/ndb_restore, the real MySQL 9.6.0
// under /opt/mysql, and mysql, sh, bash, cat, ls, mkdir, rm, sleep, tee and touch on its PATH.
// The stand-ins report the version in NDB_STANDIN_VERSION, which the image sets to its tag.
//
// # Data
//
// A data node's rows are the lines of DataDir/standin-rows. No file means no rows. Nothing replicates a
// write, so write the file on every node of a group. A node that restarts takes its partner's file, and
// a restart of the whole cluster takes each group's newest. --initial wipes it. A backup holds it, and a
// restore gives every node the distinct rows of all the backup's nodes. DataDir must exist.
//
// # Faults
//
//   - If standin-hang exists beside DataDir (/var/lib/ndb/standin-hang) when ndbmtd starts, it deletes
//     the file and stays in start phase 4 until it is ended.
//   - DataMemory above 1024G passes ndb_mgmd, but ndbmtd cannot allocate it and exits with 1.
//   - When a whole node group is down, all data nodes exit with 1.
//
// # The journal
//
// Each notable event is one line on standard output, which package journal reads back:
//
//	standin: <RFC3339Nano> <event> key=value…
//
// Lists are separated by commas, and flags are true or false. A value that is empty or has a space is
// quoted as in Go. A result is Ok, or the text of the refusal.
//
//	ndb_mgmd     mgmd-start        id generation version
//	             mgmd-stopped      id how=mgm|signal
//	             nodeid            id type=NDB|API|MGM     an id was handed out
//	             nodeid-refused    id result
//	             config            to generation           to is 0 for a client without an id
//	             stop              nodes force abort result
//	             restart           nodes force abort initial result
//	             stop-all          stop result
//	             create-nodegroup  nodes result
//	             backup            id result               when it has ended, or was refused
//	ndbmtd       ndbd-start        id initial generation version
//	             ndbd-hang         id
//	             ndbd-started      id group                group is -256 without one
//	             ndbd-stopped      id how=mgm|signal
//	             ndbd-backup       id backup               its files are written
//	             crash             group id
//	ndb_restore  restore           step=meta|data|indexes|epoch node backup
package main
