package mgmd

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"bitflow.com/bitflow/tests/ndb/standin/config"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

const connected = "CONNECTED"

type nodeStatus struct {
	status, version, address string
	phase, dynamicID, group  int
}

func (s *session) getStatus(a arguments) string {
	states, _ := s.survey()
	var pairs []any
	count := 0
	for _, kind := range []config.Kind{config.Data, config.Management, config.API} {
		if types, filtered := a["types"]; filtered && !slices.Contains(strings.Fields(types), string(kind)) {
			continue
		}
		for _, node := range s.config.Of(kind) {
			status, key := s.statusOf(node, states), fmt.Sprintf("node.%d.", node.ID())
			version := versionID(status.version)
			host, _, err := net.SplitHostPort(status.address)
			if err != nil {
				host = "0.0.0.0"
			}
			count++
			pairs = append(pairs, key+"type", kind, key+"status", status.status, key+"version", version, key+"mysql_version", version,
				key+"startphase", status.phase, key+"dynamic_id", status.dynamicID, key+"node_group", status.group,
				key+"connect_count", 0, key+"address", host)
		}
	}
	return reply("node status", append([]any{"nodes", count}, pairs...)...)
}

// statusOf gives group 0 for a data node that has not started, which is as misleading as the real server.
func (s *session) statusOf(node config.Section, states map[int]link.State) nodeStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := node.ID()
	state, answered := states[id]
	linked := s.linked[id]
	switch {
	case id == s.ID:
		return nodeStatus{status: connected, version: s.Version, address: s.conn.LocalAddr().String()}
	case linked != nil && node.Kind == config.Management:
		return nodeStatus{status: connected, version: linked.version, address: linked.address}
	case linked != nil && answered:
		status := nodeStatus{status: state.Status, version: state.Version, address: linked.address, phase: state.Phase}
		if state.Member && state.Status != link.Starting {
			status.dynamicID, status.group = id, state.Cluster.GroupOf(id)
		}
		return status
	case node.Kind == config.API && s.isConnected(id, states):
		return nodeStatus{status: connected, version: s.Version}
	}
	return nodeStatus{status: "NO_CONTACT"}
}

// isConnected needs a started data node, as that is what an API node connects to.
func (s *session) isConnected(id int, states map[int]link.State) bool {
	for _, state := range states {
		if state.Status == link.Started && (s.reserved[id] != nil || slices.Contains(state.Clients, id)) {
			return true
		}
	}
	return false
}
