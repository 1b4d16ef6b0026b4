package ndbd

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// An action is a request that the node has agreed to.
type action struct {
	commit func() error
	// after, if set, runs last, and is told whether the request was committed.
	after func(committed bool)
}

func (n *node) serve(ctx context.Context, listener net.Listener, tasks *sync.WaitGroup) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		tasks.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			n.answer(conn)
		})
	}
}

func (n *node) answer(conn net.Conn) {
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	input := bufio.NewReader(conn)
	if first, err := input.Peek(1); err != nil || first[0] != '{' {
		n.noteClient(conn, input)
		return
	}
	requests := json.NewDecoder(input)
	var request link.Request
	if requests.Decode(&request) != nil || request.To != n.ID {
		return
	}
	if request.From != 0 {
		n.locked(func() { n.peers[request.From] = request.Address })
	}
	act, err := n.prepare(request)
	n.reply(conn, request.Op, err)
	if err != nil || act.commit == nil {
		return
	}
	var next link.Request
	committed := requests.Decode(&next) == nil && next.Op == link.Commit
	if committed {
		n.reply(conn, next.Op, act.commit())
	}
	if act.after != nil {
		act.after(committed)
	}
}

func (n *node) reply(conn net.Conn, op link.Op, err error) {
	reply := link.Reply{State: n.state()}
	if op == link.GetConfig {
		reply.State.Config = n.config.Text
	}
	if err != nil && !errors.As(err, &reply.Code) {
		reply.Message = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(reply)
}

// noteClient reads a real mysqld's node id from its greeting. The mysqld gets no further, and so calls
// again for as long as it lives, which is the only sign of life that it gives.
func (n *node) noteClient(conn net.Conn, input *bufio.Reader) {
	// Two lines of login come first.
	for range 2 {
		if _, err := input.ReadString('\n'); err != nil {
			return
		}
	}
	_, _ = io.WriteString(conn, "ok\n")
	var id int
	if _, err := fmt.Fscan(input, &id); err != nil {
		return
	}
	n.locked(func() { n.clients[id] = time.Now() })
	// Silence makes it wait for seconds, where after a hang-up it would call again at once.
	_, _ = io.Copy(io.Discard, input)
}
