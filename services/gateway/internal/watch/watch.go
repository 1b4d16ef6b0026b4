// Package watch lets a page follow any number of the gateway's GET routes over one WebSocket. It asks
// those routes as the caller would, so it has no access rules of its own. docs/api.md has the messages.
package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"bitflow.com/bitflow/libs/loopback"
)

const (
	maxConnections, maxWatches = 256, 32
	// keptBytes is for the last replies of all watches. A reply that does not fit is sent whole when it changes.
	keptBytes = 64 << 20

	heartbeat    = 2 * time.Second
	writeTimeout = 30 * time.Second

	// closeUnauthenticated asks the page to connect again at once, for which its proxy has a new token.
	closeUnauthenticated websocket.StatusCode = 4401
)

// Server serves the connections.
type Server struct {
	// Routes answers the requests.
	Routes http.Handler
	// Changes returns what is closed once the reply of a route may have changed.
	Changes func(path string) <-chan struct{}
	// Rate is what all watches together may ask. They wait for their turn.
	Rate *rate.Limiter
	// Stopping ends the connections, which an http.Server has lost sight of.
	Stopping <-chan struct{}

	once              sync.Once
	connections, kept *semaphore.Weighted
}

// order starts a watch, or ends it if there is no path.
type order struct {
	ID   int    `json:"id"`
	Path string `json:"path"`
}

// message is a heartbeat if it is empty. With only an id, it says that the route works again.
type message struct {
	ID    int             `json:"id,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
	Patch json.RawMessage `json:"patch,omitempty"`
	Item  json.RawMessage `json:"item,omitempty"`
	Error *failure        `json:"error,omitempty"`
}

// failure is a google.rpc.Status.
type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type connection struct {
	*Server
	socket        *websocket.Conn
	authorization string
	// ctx lasts as long as the socket. The library closes that when the context of a write ends.
	ctx context.Context
}

func (s *Server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	s.once.Do(func() {
		s.connections, s.kept = semaphore.NewWeighted(maxConnections), semaphore.NewWeighted(keptBytes)
	})
	// A browser lets any page open a WebSocket, with the cookies that make a proxy add the user's token.
	if !loopback.FromOwnPage(request) {
		http.Error(w, "only the gateway's own pages may connect; a proxy has to pass on Host, or set X-Forwarded-Host", http.StatusForbidden)
		return
	}
	if !s.connections.TryAcquire(1) {
		http.Error(w, fmt.Sprintf("this gateway serves at most %d pages at once", maxConnections), http.StatusTooManyRequests)
		return
	}
	defer s.connections.Release(1)
	socket, err := websocket.Accept(w, request, &websocket.AcceptOptions{InsecureSkipVerify: true, CompressionMode: websocket.CompressionNoContextTakeover})
	if err != nil {
		return // Accept has answered.
	}
	defer socket.CloseNow() //nolint:errcheck // The page connects again, whatever has happened.

	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	c := &connection{Server: s, socket: socket, authorization: request.Header.Get("Authorization"), ctx: ctx}
	go c.beat()
	c.takeOrders()
}

func (c *connection) takeOrders() {
	stops := map[int]func(){}
	for {
		var o order
		if err := wsjson.Read(c.ctx, c.socket, &o); err != nil {
			return
		}
		if stop := stops[o.ID]; stop != nil {
			stop()
			delete(stops, o.ID)
		}
		if o.Path == "" {
			continue
		}
		w, problem := c.newWatch(o, len(stops))
		if problem != nil {
			c.send(message{ID: o.ID, Error: problem})
			continue
		}
		ctx, stop := context.WithCancel(c.ctx)
		stops[o.ID] = stop
		go w.run(ctx)
	}
}

// beat lets the page tell a quiet gateway from one that has stalled.
func (c *connection) beat() {
	for {
		c.send(message{})
		select {
		case <-time.After(heartbeat):
		case <-c.ctx.Done():
			return
		case <-c.Stopping:
			_ = c.socket.Close(websocket.StatusGoingAway, "the gateway is stopping") // The page connects again either way.
			return
		}
	}
}

func (c *connection) send(m message) {
	ctx, cancel := context.WithTimeout(c.ctx, writeTimeout)
	defer cancel()
	_ = wsjson.Write(ctx, c.socket, m) // A failure closes the socket, which ends takeOrders.
}
