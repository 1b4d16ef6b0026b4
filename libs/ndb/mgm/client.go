// Package mgm is a client for the text protocol of ndb_mgmd. It has only the commands that the agent needs, and
// cannot send force, with which a stop that would be refused ends all data nodes instead.
package mgm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// The longest that a command takes. A context can make it shorter.
const (
	askTimeout    = 5 * time.Second
	changeTimeout = 5 * time.Minute
	backupTimeout = 24 * time.Hour
)

// Client talks to one management node. Replies do not say which request they are for, so each command has a
// connection of its own: what comes late is then never taken for the next answer.
type Client struct {
	// Address is a host and a port.
	Address string
}

type request struct {
	command string
	// arguments are whole lines. They are made of numbers and constants alone, so none needs escaping.
	arguments []string
	// header is the reply's first line.
	header  string
	timeout time.Duration
	// read gets the reply's fields, and whatever follows them.
	read func(reply fields, rest io.Reader) error
}

func (c Client) do(ctx context.Context, r request) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	err := c.exchange(ctx, r)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil && !IsRefusal(err) {
		err = ctx.Err()
	}
	return fmt.Errorf("%s: %w", r.command, err)
}

func (c Client) exchange(ctx context.Context, r request) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	_, err = io.WriteString(conn, strings.Join(append([]string{r.command}, r.arguments...), "\n")+"\n\n")
	if err != nil {
		return err
	}
	in := bufio.NewReaderSize(conn, maxLine)
	reply, err := readReply(in, r.header)
	if err != nil {
		return err
	}
	return r.read(reply, in)
}

// Version returns the management node's own, such as 9.6.0.
func (c Client) Version(ctx context.Context) (version string, err error) {
	err = c.do(ctx, request{command: "get version", header: "version", timeout: askTimeout, read: func(reply fields, _ io.Reader) error {
		id, err := reply.number("id")
		version = versionOf(id)
		return err
	}})
	return version, err
}

// Stop ends a data or management node gracefully. For a data node, it returns when that has stopped.
func (c Client) Stop(ctx context.Context, id int32) error {
	return c.do(ctx, request{"stop v2", []string{"node: " + list(id), "abort: 0"}, "stop reply", changeTimeout, readResult})
}

// StopDataNodes ends them all together, after they have written what is committed to disk.
func (c Client) StopDataNodes(ctx context.Context) error {
	return c.do(ctx, request{"stop all", []string{"abort: 0", `stop: "db"`}, "stop reply", changeTimeout, readResult})
}

// CreateNodeGroup forms one of started data nodes that are in none.
func (c Client) CreateNodeGroup(ctx context.Context, ids []int32) error {
	return c.do(ctx, request{"create nodegroup", []string{"nodes: " + list(ids...)}, "create nodegroup reply", changeTimeout, readResult})
}

// BackUp has each data node write its part of the backup with that id, and returns when all have.
func (c Client) BackUp(ctx context.Context, id uint32) error {
	return c.do(ctx, request{"start backup", []string{"completed: 2", fmt.Sprint("backupid: ", id)}, "start backup reply", backupTimeout, readResult})
}

func readResult(reply fields, _ io.Reader) error { return reply.result() }

func list(ids ...int32) string {
	return strconv.Quote(strings.Trim(fmt.Sprint(ids), "[]"))
}

func versionOf(id int64) string {
	if id <= 0 {
		return ""
	}
	return fmt.Sprintf("%d.%d.%d", id>>16&0xff, id>>8&0xff, id&0xff)
}
