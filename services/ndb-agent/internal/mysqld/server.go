// Package mysqld is the agent's part in an SQL node: it prepares mysqld's files, and looks after its accounts,
// certificate and replication channel. The caller runs the process.
package mysqld

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/accounts"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/channel"
)

// Server is one SQL node, across the restarts of its process. Command and Watch are for one goroutine, and
// the other methods for any.
type Server struct {
	config  node.Config
	id      int32
	place   place
	db      *sql.DB
	record  *recordFile
	channel *channel.Channel

	certificate certificate
	scripts     task
	replication task
	reorganizer task
	configuring sync.Mutex

	mutex          sync.Mutex
	password       string
	seen           observation
	reorganization *pb.Reorganization
}

// place is where a server finds things, which for a test is not where a pod has them.
type place struct {
	mysqld, client                      string
	volume, data, scratch, tls, scripts string
	connectString, bindAddress          string
	port                                int
	failoverAfter                       time.Duration
}

func (p place) socket() string       { return filepath.Join(p.scratch, "mysqld.sock") }
func (p place) defaultsFile() string { return filepath.Join(p.scratch, "my.cnf") }
func (p place) clientFile() string   { return filepath.Join(p.scratch, "client.cnf") }
func (p place) initFile() string     { return filepath.Join(p.scratch, "start.sql") }

// New returns the SQL node with that node id, as its volume remembers it.
func New(config node.Config, id int32) (*Server, error) {
	return newAt(config, id, place{
		mysqld: "/usr/sbin/mysqld", client: "/usr/bin/mysql",
		volume: node.VolumeDir, data: node.DataDir, scratch: filepath.Join(agent.ScratchDir, "mysqld"), tls: agent.TLSDir, scripts: node.InitDir,
		connectString: node.ConnectString(config.Managers), bindAddress: "*", port: node.SQLPort,
		failoverAfter: 15 * time.Second,
	})
}

func newAt(config node.Config, id int32, at place) (*Server, error) {
	s := &Server{config: config, id: id, place: at, certificate: certificate{place: at}}
	connector, err := s.connector()
	if err != nil {
		return nil, fmt.Errorf("prepare the agent's login: %w", err)
	}
	s.db = sql.OpenDB(connector)
	// Idle connections are kept, so that clients who take all the others do not lock the agent out.
	s.db.SetMaxIdleConns(4)
	var recordErr, channelErr error
	s.record, recordErr = loadRecord(at.volume)
	s.channel, channelErr = channel.Load(s.db, at.volume, at.failoverAfter)
	if err := errors.Join(recordErr, channelErr); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

// Close ends the work in the background, and the agent's connections. It leaves the process alone.
func (s *Server) Close() error {
	s.stopTasks()
	return s.db.Close()
}

func (s *Server) stopTasks() {
	s.scripts.stop()
	s.replication.stop()
	s.reorganizer.stop()
}

func (s *Server) connector() (driver.Connector, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User = "unix", s.place.socket(), accounts.Agent
	config.Logger = new(mysql.NopLogger)
	// The user's settings must not change what the agent's statements mean, and these are for this server alone.
	config.Params = map[string]string{
		"sql_log_bin": "0", "sql_mode": "'NO_ENGINE_SUBSTITUTION'", "autocommit": "1",
		"sql_select_limit": "18446744073709551615", "max_execution_time": "0",
	}
	err := config.Apply(mysql.Charset("utf8mb4", ""), mysql.BeforeConnect(func(_ context.Context, config *mysql.Config) error {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		config.Passwd = s.password
		return nil
	}))
	if err != nil {
		return nil, err
	}
	return mysql.NewConnector(config)
}
