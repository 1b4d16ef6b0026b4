// Package mgmd stands in for ndb_mgmd, the management node.
package mgmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"

	"bitflow.com/bitflow/tests/ndb/standin/config"
	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// Options are ndb_mgmd's flags and surroundings.
type Options struct {
	// File is config.ini. It is read at the start only.
	File    string
	ID      int
	Version string
	Journal io.Writer
}

var (
	errStopped   = errors.New("stopped by a client")
	errRestarted = errors.New("restarted by a client")
)

// Run is a management node until a client stops it or ctx ends, which stands for a signal. Both return nil.
// It listens on its PortNumber: on loopback if its HostName is there, and otherwise on all addresses.
func Run(ctx context.Context, o Options) error {
	for {
		err := runOnce(ctx, o)
		switch {
		case errors.Is(err, errRestarted):
			journal.Print(o.Journal, "mgmd-stopped", "id", o.ID, "how", "mgm")
		case errors.Is(err, errStopped):
			journal.Print(o.Journal, "mgmd-stopped", "id", o.ID, "how", "mgm")
			return nil
		case ctx.Err() != nil:
			journal.Print(o.Journal, "mgmd-stopped", "id", o.ID, "how", "signal")
			return nil //nolint:nilerr // being told to stop is no failure
		default:
			return err
		}
	}
}

type server struct {
	Options
	config *config.Config
	end    context.CancelCauseFunc

	mu sync.Mutex
	// reserved has the session that holds each node id, and linked the session by which each node is known.
	reserved, linked map[int]*session
}

func runOnce(ctx context.Context, o Options) error {
	cfg, err := load(ctx, o)
	if err != nil {
		return fmt.Errorf("could not load configuration from '%s': %w", o.File, err)
	}
	own := cfg.Node(o.ID)
	host := own.Values["HostName"]
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		host = ""
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, own.Values["PortNumber"]))
	if err != nil {
		return err
	}
	journal.Print(o.Journal, "mgmd-start", "id", o.ID, "generation", cfg.Generation(), "version", o.Version)

	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, end := context.WithCancelCause(ctx)
	s := &server{Options: o, config: cfg, end: end, reserved: map[int]*session{}, linked: map[int]*session{}}
	tasks.Go(func() {
		<-ctx.Done()
		listener.Close()
	})
	hello := link.Hello{ID: o.ID, Port: own.Number("PortNumber"), Version: o.Version}
	for _, other := range cfg.Of(config.Management) {
		if address := net.JoinHostPort(other.Values["HostName"], other.Values["PortNumber"]); other.ID() != o.ID {
			tasks.Go(func() { link.Keep(ctx, address, hello, func(map[int]string) {}) })
		}
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			end(err)
			return context.Cause(ctx)
		}
		tasks.Go(func() { (&session{server: s, conn: conn}).serve(ctx) })
	}
}

func load(ctx context.Context, o Options) (*config.Config, error) {
	ini, err := os.ReadFile(o.File)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse(string(ini))
	if err != nil {
		return nil, err
	}
	if cfg.Node(o.ID).Kind != config.Management {
		return nil, fmt.Errorf("node %d is not a management node in it", o.ID)
	}
	for _, node := range cfg.Nodes {
		if host := node.Values["HostName"]; host != "" && !cfg.AllowsUnresolved() {
			if _, err := net.DefaultResolver.LookupHost(ctx, host); err != nil {
				return nil, fmt.Errorf("could not resolve hostname [node %d], and AllowUnresolvedHostnames is not set: %w", node.ID(), err)
			}
		}
	}
	return cfg, nil
}

// addresses returns those of the linked nodes of one kind.
func (s *server) addresses(kind config.Kind) map[int]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	addresses := map[int]string{}
	for id, session := range s.linked {
		if s.config.Node(id).Kind == kind {
			addresses[id] = session.address
		}
	}
	return addresses
}

// survey asks the linked data nodes, and returns the states and addresses of those that answer.
func (s *server) survey() (map[int]link.State, map[int]string) {
	addresses := s.addresses(config.Data)
	states := link.Survey(addresses, link.Request{Op: link.GetState})
	for id := range addresses {
		if _, answered := states[id]; !answered {
			delete(addresses, id)
		}
	}
	return states, addresses
}

// surveyAll also finds the data nodes that have yet to link to this node, through those that have.
// An order for the whole cluster must not pass them by.
func (s *server) surveyAll() (map[int]link.State, map[int]string) {
	states, addresses := s.survey()
	others := map[int]string{}
	for _, state := range states {
		for id, address := range state.Peers {
			if addresses[id] == "" {
				others[id] = address
			}
		}
	}
	for id, state := range link.Survey(others, link.Request{Op: link.GetState}) {
		states[id], addresses[id] = state, others[id]
	}
	return states, addresses
}
