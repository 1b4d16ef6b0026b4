package sqlshim

import (
	"bufio"
	"io"
	"net"
	"strings"
	"sync"
	"time"
)

// cluster is the data nodes, as a management server last told of them.
type cluster struct {
	managers []string
	mutex    sync.Mutex
	last     view
}

type view struct {
	// started are node ids, and grouped counts those of them that are in a node group.
	started []string
	grouped int
}

func (c *cluster) view() view {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.last
}

func (c *cluster) follow() {
	for ; ; time.Sleep(250 * time.Millisecond) {
		c.refresh()
	}
}

func (c *cluster) refresh() {
	for _, manager := range c.managers {
		if seen, ok := ask(manager); ok {
			c.mutex.Lock()
			c.last = seen
			c.mutex.Unlock()
			return
		}
	}
}

func ask(manager string) (seen view, ok bool) {
	connection, err := net.DialTimeout("tcp", manager, time.Second)
	if err != nil {
		return view{}, false
	}
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.WriteString(connection, "get status\n\n") // a failure shows as a missing reply
	lines := bufio.NewScanner(connection)
	if !lines.Scan() || lines.Text() != "node status" {
		return view{}, false
	}
	reply := map[string]string{}
	for lines.Scan() && lines.Text() != "" {
		key, value, _ := strings.Cut(lines.Text(), ":")
		reply[key] = strings.TrimSpace(value)
	}
	for key, value := range reply {
		node, isStatus := strings.CutSuffix(key, ".status")
		if isStatus && value == "STARTED" && reply[node+".type"] == "NDB" {
			seen.started = append(seen.started, strings.TrimPrefix(node, "node."))
			if reply[node+".node_group"] != "-256" {
				seen.grouped++
			}
		}
	}
	return seen, lines.Err() == nil
}
