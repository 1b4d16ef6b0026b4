package mgmd

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"

	"bitflow.com/bitflow/tests/ndb/standin/config"
	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// The codes of a refused node id. A client tries again after the first only.
const (
	idBusy     = 1101
	idMismatch = 1102
)

var nodeTypes = map[int]config.Kind{0: config.Data, 1: config.API, 2: config.Management}

func (s *session) getNodeID(a arguments) string {
	kind := nodeTypes[a.number("nodetype")]
	id, code, refusal := s.reserve(a.number("nodeid"), kind)
	if code == 0 {
		s.nodeID = id
		journal.Print(s.Journal, "nodeid", "id", id, "type", kind)
		return reply("get nodeid reply", "nodeid", id, "result", "Ok")
	}
	journal.Print(s.Journal, "nodeid-refused", "id", id, "result", refusal)
	if _, knowsCodes := a["log_event"]; knowsCodes {
		return reply("get nodeid reply", "result", refusal, "error_code", code)
	}
	return reply("get nodeid reply", "result", refusal)
}

func (s *session) reserve(id int, kind config.Kind) (_, code int, refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	busy := func(id int) bool {
		return id == s.ID || s.linked[id] != nil || s.reserved[id] != nil && s.reserved[id] != s
	}
	if id == 0 {
		slots := s.config.Of(kind)
		free := slices.IndexFunc(slots, func(slot config.Section) bool { return !busy(slot.ID()) && slot.Number("Dedicated") == 0 })
		if free < 0 {
			return 0, idBusy, fmt.Sprintf("No free node id found for %s.", kind)
		}
		id = slots[free].ID()
	}
	switch configured := s.config.Node(id).Kind; {
	case configured == "":
		return id, idMismatch, fmt.Sprintf("No node defined with id=%d in config file.", id)
	case configured != kind:
		return id, idMismatch, fmt.Sprintf("Id %d configured as %s, connect attempted as %s.", id, configured, kind)
	case busy(id):
		return id, idBusy, fmt.Sprintf("Id %d already allocated by another node.", id)
	}
	s.reserved[id] = s
	return id, 0, ""
}

func (s *session) endSession(arguments) string {
	s.release(s.reserved)
	return "end session reply\n"
}

func (s *session) getConfig(a arguments) string {
	const header = "get config reply"
	cfg := s.config
	if id := a.number("from_node"); id != 0 && id != s.ID {
		var refusal string
		if cfg, refusal = s.configOf(id); cfg == nil {
			return reply(header, "result", refusal)
		}
	} else {
		journal.Print(s.Journal, "config", "to", s.nodeID, "generation", cfg.Generation())
	}
	// The real server breaks the text into lines, which a client has to expect.
	var content strings.Builder
	for chunk := range slices.Chunk(cfg.Binary(), 57) {
		content.WriteString(base64.StdEncoding.EncodeToString(chunk) + "\n")
	}
	return reply(header, "result", "Ok", "Content-Length", content.Len(), "Content-Type", "ndbconfig/octet-stream",
		"Content-Transfer-Encoding", "base64") + content.String() + "\n"
}

// configOf returns the config that a data node runs.
func (s *session) configOf(id int) (_ *config.Config, refusal string) {
	switch s.config.Node(id).Kind {
	case config.Data:
	case "":
		return nil, fmt.Sprintf("Nodeid %d does not exist.", id)
	default:
		return nil, fmt.Sprintf("Node %d is not a data node.", id)
	}
	state := link.Survey(only(s.addresses(config.Data), id), link.Request{Op: link.GetConfig})[id]
	// The real server takes a node for alive only once it has started.
	if state.Status != link.Started {
		return nil, fmt.Sprintf("Data node %d is not alive.", id)
	}
	cfg, err := config.Parse(state.Config)
	if err != nil {
		return nil, err.Error()
	}
	return cfg, ""
}

func only(addresses map[int]string, ids ...int) map[int]string {
	chosen := map[int]string{}
	for _, id := range ids {
		if address, known := addresses[id]; known {
			chosen[id] = address
		}
	}
	return chosen
}

func (s *session) hello(a arguments) string {
	host, _, _ := net.SplitHostPort(s.conn.RemoteAddr().String())
	s.mu.Lock()
	s.address, s.version = net.JoinHostPort(host, a["port"]), a["version"]
	s.linked[a.number("id")] = s
	s.mu.Unlock()
	addresses, _ := json.Marshal(s.addresses(config.Data))
	return reply(link.HelloCommand+" reply", "addresses", string(addresses))
}

func (s *session) directory(arguments) string {
	if s.config.Node(s.nodeID).Kind != "" {
		journal.Print(s.Journal, "config", "to", s.nodeID, "generation", s.config.Generation())
	}
	_, addresses := s.surveyAll()
	content, _ := json.Marshal(link.Directory{Config: s.config.Text, Addresses: addresses})
	return reply(link.DirectoryCommand+" reply", "directory", base64.StdEncoding.EncodeToString(content))
}
