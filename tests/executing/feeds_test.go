package executing_test

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bitflow.com/bitflow/tests/rig"
)

const header = "time,tags,load"

// rows returns a part of an endless series in CSV: a noisy wave, with a spike now and then.
func rows(from, to int) []string {
	var part []string
	for i := from; i < to; i++ {
		value := 50 + 10*math.Sin(float64(i)/40) + rand.New(rand.NewPCG(1, uint64(i))).NormFloat64()
		if i%700 == 699 {
			value += float64(i) / 20
		}
		at := time.Date(2024, 1, 1, 0, 5*i, 0, 0, time.UTC)
		part = append(part, fmt.Sprintf("%s,,%g", at.Format(time.DateTime), value))
	}
	return part
}

// serve handles each connection of a listener, until that is closed.
func serve(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}

// A feed is a source on loopback that sends only what the test tells it to.
type feed struct {
	listener net.Listener

	mu       sync.Mutex
	accepted []net.Conn
	closed   int
}

func newFeed(t *testing.T) *feed {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	f := &feed{listener: listener}
	go serve(listener, f.handle)
	t.Cleanup(f.cut)
	return f
}

func (f *feed) handle(conn net.Conn) {
	_, _ = fmt.Fprintln(conn, header) // a reader that is gone shows below
	f.mu.Lock()
	f.accepted = append(f.accepted, conn)
	f.mu.Unlock()
	_, _ = io.Copy(io.Discard, conn)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed++
}

func (f *feed) url() string { return "tcp://" + f.listener.Addr().String() }

// connections counts all that it has had, and open those that it has.
func (f *feed) connections() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.accepted)
}

func (f *feed) open() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.accepted) - f.closed
}

// send waits for the feed's nth connection, and writes the rows to it.
func (f *feed) send(t *testing.T, n int, rows []string) {
	t.Helper()
	rig.Eventually(t, func() error { return rig.Equal("connections", n, f.connections()) })
	f.mu.Lock()
	conn := f.accepted[n-1]
	f.mu.Unlock()
	_, err := fmt.Fprintln(conn, strings.Join(rows, "\n"))
	rig.Must(t, err)
}

// cut ends its connections, and refuses new ones until restore.
func (f *feed) cut() {
	_ = f.listener.Close()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, conn := range f.accepted {
		_ = conn.Close()
	}
}

func (f *feed) restore(t *testing.T) {
	t.Helper()
	address := f.listener.Addr().String()
	rig.Eventually(t, func() error { // another connection may have borrowed the port
		listener, err := net.Listen("tcp", address)
		if err == nil {
			f.listener = listener
		}
		return err
	})
	go serve(f.listener, f.handle)
}

// A collector keeps the rows that steps send to it on loopback.
type collector struct {
	listener net.Listener

	mu   sync.Mutex
	rows []string
}

func newCollector(t *testing.T) *collector {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	c := &collector{listener: listener}
	go serve(listener, func(conn net.Conn) {
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if !strings.HasPrefix(lines.Text(), "time,") {
				c.mu.Lock()
				c.rows = append(c.rows, lines.Text())
				c.mu.Unlock()
			}
		}
	})
	return c
}

func (c *collector) url() string { return "csv+tcp://" + c.listener.Addr().String() }

// wait returns the rows once there are that many.
func (c *collector) wait(t *testing.T, count int) (rows []string) {
	t.Helper()
	rig.Eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		rows = slices.Clone(c.rows)
		return rig.Equal("rows", count, len(rows))
	})
	return rows
}
