package pod

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"time"

	"bitflow.com/bitflow/libs/ndb/mgm"
	"bitflow.com/bitflow/libs/ndb/node"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/process"
)

// linger is how long a management node whose pod is deleted waits for a data node to ask it for a stop.
const linger = time.Second

var generationLine = regexp.MustCompile(`(?mi)^\s*ConfigGenerationNumber\s*[=:]\s*(\d+)\s*$`)

// managementNode is ndb_mgmd.
type managementNode struct {
	self
	client mgm.Client
	// generation is that of the present process, once it has answered.
	generation int64

	mu sync.Mutex
	// backups has the outcome of each that this agent has begun. An entry is replaced, and never changed.
	backups map[uint32]*pb.BackUpResponse
}

func (m *managementNode) prepare(ctx context.Context) (*exec.Cmd, int64, error) {
	m.generation = 0
	config, err := os.ReadFile(node.ConfigFile)
	if err != nil {
		return nil, 0, waitFor("the config: %v", err)
	}
	generation := generationIn(config)
	if generation < m.config.Generation {
		return nil, 0, waitFor("the kubelet to bring generation %d of config.ini; the pod has %d", m.config.Generation, generation)
	}
	if err := m.checkName(ctx); err != nil {
		return nil, 0, err
	}
	// Without a cache, the file is all that counts, and --initial deletes nothing.
	cmd := exec.Command("/usr/sbin/ndb_mgmd", "-f", node.ConfigFile, "--initial", "--nodaemon", "--config-cache=0", fmt.Sprint("--ndb-nodeid=", m.id))
	cmd.Dir = m.dataDir()
	return cmd, generation, nil
}

func generationIn(config []byte) int64 {
	match := generationLine.FindSubmatch(config)
	if match == nil {
		return 0
	}
	generation, _ := strconv.ParseInt(string(match[1]), 10, 64) // it is all digits
	return generation
}

func (m *managementNode) watch(ctx context.Context) (sighting, error) {
	version, err := m.client.Version(ctx)
	if err == nil && m.generation == 0 {
		// The kubelet may have replaced the file since it was looked at.
		m.generation, err = m.client.Generation(ctx)
	}
	return sighting{up: err == nil, generation: m.generation, version: version}, nil
}

// stop waits for the data nodes. When a whole cluster is deleted, they need a management node to stop gracefully,
// and go one after the other.
func (m *managementNode) stop(ctx context.Context, p *process.Process) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for needed := time.Now(); time.Since(needed) < linger && !p.EndsWithin(pollFast); {
		if nodes, err := m.client.Status(ctx); err == nil && nodes.AnyDataNode(mgm.ShuttingDown) {
			needed = time.Now()
		}
	}
	p.Terminate(signalTimeout)
}

// backUp begins a backup if it is new, and says how far it has got.
func (m *managementNode) backUp(ctx context.Context, id uint32) *pb.BackUpResponse {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.backups[id] != nil {
		return m.backups[id]
	}
	m.backups[id] = &pb.BackUpResponse{Running: true}
	go func() {
		outcome := &pb.BackUpResponse{}
		err := m.client.BackUp(context.WithoutCancel(ctx), id)
		if err != nil {
			outcome.Error = err.Error()
		}
		slog.Info("A backup has ended", "id", id, "error", outcome.GetError())
		m.mu.Lock()
		defer m.mu.Unlock()
		m.backups[id] = outcome
	}()
	return m.backups[id]
}
