package mgm

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// TypeData is the type of a data node. The others are MGM and API.
const TypeData = "NDB"

// Some statuses of a data node. A management node may report others.
const (
	Starting     = "STARTING"
	Started      = "STARTED"
	ShuttingDown = "SHUTTING_DOWN"
)

// noGroup is the lowest number that stands for none. A negative one does so too.
const noGroup = 65536

// Node is what a management node knows of one.
type Node struct {
	ID           int32
	Type, Status string
	// Version and Address are those of a node that is connected.
	Version, Address string
	StartPhase       int32
	// Group holds only if Grouped, which is set for a started data node that is in one.
	Grouped bool
	Group   int32
}

// Nodes are all that a management node's config has, in the order of their ids.
type Nodes []Node

// Find returns the node with that id.
func (nodes Nodes) Find(id int32) (Node, bool) {
	i := slices.IndexFunc(nodes, func(n Node) bool { return n.ID == id })
	if i < 0 {
		return Node{}, false
	}
	return nodes[i], true
}

// AnyDataNode reports whether one has that status.
func (nodes Nodes) AnyDataNode(status string) bool {
	return slices.ContainsFunc(nodes, func(n Node) bool { return n.Type == TypeData && n.Status == status })
}

// Status asks what each node is doing.
func (c Client) Status(ctx context.Context) (nodes Nodes, err error) {
	err = c.do(ctx, request{command: "get status", header: "node status", timeout: askTimeout, read: func(reply fields, _ io.Reader) error {
		nodes, err = nodesOf(reply)
		return err
	}})
	return nodes, err
}

func nodesOf(reply fields) (Nodes, error) {
	count, err := reply.number("nodes")
	if err != nil {
		return nil, err
	}
	var nodes Nodes
	for key, kind := range reply {
		name, isType := strings.CutSuffix(key, ".type")
		number, isNode := strings.CutPrefix(name, "node.")
		id, err := strconv.ParseInt(number, 10, 32)
		if !isType || !isNode || err != nil {
			continue
		}
		n := Node{ID: int32(id), Type: kind, Status: reply[name+".status"], Address: reply[name+".address"]}
		if n.Status == "" {
			return nil, fmt.Errorf("the reply has no status of node %d", id)
		}
		// What is missing of these is not known, as for a node that is not connected.
		version, _ := reply.number(name + ".version")
		phase, _ := reply.number(name + ".startphase")
		n.Version, n.StartPhase = versionOf(version), int32(phase)
		if group, err := reply.number(name + ".node_group"); err == nil && kind == TypeData && n.Status == Started && group >= 0 && group < noGroup {
			n.Grouped, n.Group = true, int32(group)
		}
		nodes = append(nodes, n)
	}
	if int64(len(nodes)) != count {
		return nil, fmt.Errorf("the reply describes %d of %d nodes", len(nodes), count)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return int(a.ID) - int(b.ID) })
	return nodes, nil
}
