package mgmd

import (
	"slices"

	"bitflow.com/bitflow/tests/ndb/standin/config"
	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

func (s *session) createGroup(a arguments) string {
	const header = "create nodegroup reply"
	ids := a.nodes("nodes")
	group, err := s.newGroup(slices.Compact(slices.Sorted(slices.Values(ids))))
	journal.Print(s.Journal, "create-nodegroup", "nodes", ids, "result", result(err))
	if err != nil {
		return reply(header, "ng", -1, "error_code", int(link.CodeOf(err)), "result", codedResult(err))
	}
	return reply(header, "ng", group, "result", "Ok")
}

func (s *session) newGroup(ids []int) (group int, _ error) {
	states, addresses := s.surveyAll()
	started := link.Having(link.Started, states, addresses)
	var cluster link.Cluster
	for id := range started {
		cluster = states[id].Cluster
	}
	switch {
	case len(started) == 0:
		return 0, link.NoDataNodes
	case len(ids) != cluster.Replicas:
		return 0, link.WrongNodeCount
	}
	for _, id := range ids {
		switch {
		case s.config.Node(id).Kind != config.Data:
			return 0, link.UndefinedNode
		case cluster.GroupOf(id) != link.Groupless:
			return 0, link.AlreadyInGroup
		case started[id] == "":
			return 0, link.GroupNotStarted
		}
	}
	// A node that is starting has copied the groups already, and would miss the new one.
	if len(link.Having(link.Starting, states, addresses)) > 0 {
		return 0, link.NodesInMotion
	}
	group = len(cluster.Groups) / cluster.Replicas
	return group, link.Do(started, link.Request{Op: link.CreateGroup, Nodes: ids, Group: group})
}
