package pod

import (
	"context"
	"os/exec"
	"time"

	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld"
	"bitflow.com/bitflow/services/ndb-agent/internal/process"
)

// endpointDelay is how long a Service may still send new clients to a pod that is being deleted.
const endpointDelay = 2 * time.Second

// sqlNode is mysqld.
type sqlNode struct {
	*managers
	server *mysqld.Server
}

func (s *sqlNode) prepare(ctx context.Context) (*exec.Cmd, int64, error) {
	if _, err := s.admit(ctx); err != nil {
		return nil, 0, err
	}
	cmd, err := s.server.Command(ctx)
	return cmd, 0, err
}

func (s *sqlNode) watch(ctx context.Context) (sighting, error) {
	up, err := s.server.Watch(ctx)
	return sighting{up: up}, err
}

func (s *sqlNode) stop(_ context.Context, p *process.Process) {
	if s.server.Ready() {
		p.EndsWithin(endpointDelay)
	}
	p.Terminate(stopTimeout)
}
