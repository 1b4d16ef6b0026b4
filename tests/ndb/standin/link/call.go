package link

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// An Op is what a data node is asked to do.
type Op string

// A data node checks a request and answers with its state. It carries out any but the first two only
// after a [Commit] on the same connection, so that all nodes act or none does.
const (
	GetState    Op = "state"
	GetConfig   Op = "config"
	Join        Op = "join"
	Start       Op = "start"
	Stop        Op = "stop"
	CreateGroup Op = "create-group"
	Backup      Op = "backup"
	Load        Op = "load"
	Commit      Op = "commit"
)

// A Request is for one data node. Each operation reads the fields that it needs.
type Request struct {
	Op Op
	// To guards against an address that another node has taken over.
	To int
	// From and Address introduce a data node to its peer.
	From    int
	Address string

	Nodes   []int
	Cluster Cluster
	// Rows are by group in a Join. A Load adds Text.
	Rows   map[int]Rows
	Text   string
	Group  int
	Backup int
	Stop   StopOptions
}

// StopOptions say how a node stops, and what it does then.
type StopOptions struct {
	// Abort and System skip the check that the node can be spared.
	Abort, System             bool
	Restart, Initial, NoStart bool
}

// A Reply has a code or a message if the request failed.
type Reply struct {
	Code    Code
	Message string
	State   State
}

const (
	dialTimeout = 2 * time.Second
	// A node that is slow on a busy machine must not be taken for dead.
	replyTimeout = 30 * time.Second
)

type call struct {
	net.Conn
	replies *json.Decoder
}

func open(id int, address string, request Request) (call, State, error) {
	conn, err := net.DialTimeout("tcp", address, dialTimeout)
	if err != nil {
		return call{}, State{}, fmt.Errorf("reach data node %d: %w", id, err)
	}
	c := call{conn, json.NewDecoder(conn)}
	request.To = id
	state, err := c.ask(request)
	if err != nil {
		c.Close()
	}
	return c, state, err
}

func (c call) ask(request Request) (State, error) {
	_ = c.SetDeadline(time.Now().Add(replyTimeout))
	err := json.NewEncoder(c).Encode(request)
	if err != nil {
		return State{}, err
	}
	var reply Reply
	err = c.replies.Decode(&reply)
	switch {
	case err != nil:
		return State{}, err
	case reply.Code != 0:
		return State{}, reply.Code
	case reply.Message != "":
		return State{}, errors.New(reply.Message)
	}
	return reply.State, nil
}

// Survey returns the state of those nodes that answer.
func Survey(addresses map[int]string, request Request) map[int]State {
	var (
		states = map[int]State{}
		mu     sync.Mutex
		calls  sync.WaitGroup
	)
	for id, address := range addresses {
		calls.Go(func() {
			c, state, err := open(id, address, request)
			if err != nil {
				return
			}
			c.Close()
			mu.Lock()
			defer mu.Unlock()
			states[id] = state
		})
	}
	calls.Wait()
	return states
}

// Prepared is a request that several nodes have agreed to.
type Prepared []call

// Prepare asks the nodes in order of id. If one refuses, the others forget the request.
func Prepare(addresses map[int]string, request Request) (Prepared, error) {
	var prepared Prepared
	for _, id := range slices.Sorted(maps.Keys(addresses)) {
		c, _, err := open(id, addresses[id], request)
		if err != nil {
			prepared.close()
			return nil, err
		}
		prepared = append(prepared, c)
	}
	return prepared, nil
}

// Commit returns when all the nodes have carried the request out.
func (p Prepared) Commit() error {
	defer p.close()
	failures := make([]error, len(p))
	var calls sync.WaitGroup
	for i, c := range p {
		calls.Go(func() { _, failures[i] = c.ask(Request{Op: Commit}) })
	}
	calls.Wait()
	return errors.Join(failures...)
}

func (p Prepared) close() {
	for _, c := range p {
		c.Close()
	}
}

// Do prepares and commits.
func Do(addresses map[int]string, request Request) error {
	prepared, err := Prepare(addresses, request)
	if err != nil {
		return err
	}
	return prepared.Commit()
}

// Having returns the addresses of the nodes with that status.
func Having(status string, states map[int]State, addresses map[int]string) map[int]string {
	having := maps.Clone(addresses)
	maps.DeleteFunc(having, func(id int, _ string) bool { return states[id].Status != status })
	return having
}
