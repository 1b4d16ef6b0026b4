package mysqld

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

const (
	queryTimeout = 5 * time.Second
	// staleAfter is when an answer stops counting, should Watch no longer be called.
	staleAfter = 3 * queryTimeout
)

// lockedOut are the errors for a wrong password, an expired one, and a locked account.
var lockedOut = []uint16{1045, 1820, 1862, 3118}

// observation is what the process last said.
type observation struct {
	// at is zero if it has not answered the last question.
	at               time.Time
	up               bool
	version          string
	certificateError string

	generation, dataNodes, readyDataNodes int64
	connections, maxConnections, queries  int64
	certificateExpiry                     time.Time
}

func (o observation) answers() bool { return time.Since(o.at) < staleAfter }

// Watch looks at the running process, and does what is due. It is up once it has answered and run its init
// scripts. An error is a reason to end it.
func (s *Server) Watch(ctx context.Context) (up bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	last := s.observation()
	seen, silence := s.observe(ctx)
	if slices.Contains(lockedOut, sqltext.Refusal(silence)) {
		// mysqld serves on after its init file has failed, and only a new start runs that again.
		return false, fmt.Errorf("the agent cannot log in: %w", silence)
	} else if silence != nil {
		if last.answers() {
			slog.Warn("mysqld does not answer", "error", silence)
		}
		last.at = time.Time{}
		s.publish(last)
		return last.up, nil
	}
	if problem := s.certificate.follow(ctx, s.db); problem != nil {
		seen.certificateError = problem.Error()
	}
	seen.up = last.up
	if !seen.up {
		seen.up, err = s.runScripts(ctx, seen.readyDataNodes > 0)
	}
	if seen.up {
		s.replication.start(ctx, func(ctx context.Context) error {
			s.channel.Tend(ctx, seen.readyDataNodes > 0)
			return nil
		})
	}
	s.publish(seen)
	return seen.up, err
}

func (s *Server) observe(ctx context.Context) (observation, error) {
	rows, err := sqltext.Rows(ctx, s.db, `SELECT VARIABLE_NAME, VARIABLE_VALUE FROM performance_schema.global_status WHERE VARIABLE_NAME IN
		('Ndb_config_generation', 'Ndb_number_of_data_nodes', 'Ndb_number_of_ready_data_nodes', 'Threads_connected', 'Queries', 'Ssl_server_not_after')`)
	if err != nil {
		return observation{}, err
	}
	seen := observation{at: time.Now()}
	numbers := map[string]*int64{
		"Ndb_config_generation": &seen.generation, "Ndb_number_of_data_nodes": &seen.dataNodes,
		"Ndb_number_of_ready_data_nodes": &seen.readyDataNodes, "Threads_connected": &seen.connections, "Queries": &seen.queries,
	}
	for _, row := range rows {
		if number, ok := numbers[row["VARIABLE_NAME"]]; ok {
			*number, _ = strconv.ParseInt(row["VARIABLE_VALUE"], 10, 64)
		} else {
			// It is empty without TLS.
			seen.certificateExpiry, _ = time.Parse("Jan _2 15:04:05 2006 MST", row["VARIABLE_VALUE"])
		}
	}
	err = s.db.QueryRowContext(ctx, "SELECT @@version, @@max_connections").Scan(&seen.version, &seen.maxConnections)
	seen.version, _, _ = strings.Cut(seen.version, "-")
	return seen, err
}

func (s *Server) observation() observation {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.seen
}

func (s *Server) publish(seen observation) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.seen = seen
}

// Ready says whether clients should be sent here. It never waits for the process.
func (s *Server) Ready() bool {
	return s.connected() == nil && s.record.get().Admitted
}

// connected says why NDB tables cannot be used.
func (s *Server) connected() error {
	switch seen := s.observation(); {
	case !seen.up || !seen.answers():
		return errors.New("mysqld is not up")
	case seen.readyDataNodes == 0:
		return errors.New("mysqld is connected to no started data node")
	}
	return nil
}

// Describe fills in what Watch has last seen. It never waits for the process.
func (s *Server) Describe(_ context.Context, node *pb.Node) {
	seen := s.observation()
	node.Generation = seen.generation
	if !seen.up {
		return
	}
	node.Version = seen.version
	node.Server = &pb.Server{
		Ready: s.Ready(), Configured: s.record.get().Configured, CertificateError: seen.certificateError, Channel: s.channel.Status(),
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	node.Server.Reorganization = proto.CloneOf(s.reorganization)
}
