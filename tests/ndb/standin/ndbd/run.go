// Package ndbd stands in for ndbmtd, the data node.
package ndbd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"bitflow.com/bitflow/tests/ndb/standin/config"
	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// Options are ndbmtd's flags and surroundings.
type Options struct {
	ID            int
	ConnectString string
	Initial       bool
	Version       string
	Journal       io.Writer
}

const (
	// connectPatience is as long as the real node's twelve tries take.
	connectPatience = time.Minute
	mostMemory      = 1024 << 30
)

// Run is a data node until a management node stops it or ctx ends, which stands for a signal. Both return nil.
func Run(ctx context.Context, o Options) error {
	for how := (link.StopOptions{Initial: o.Initial}); ; {
		err := runOnce(ctx, o, how)
		var order stopOrder
		switch {
		case errors.As(err, &order):
			journal.Print(o.Journal, "ndbd-stopped", "id", o.ID, "how", "mgm")
			if how = order.StopOptions; !how.Restart {
				return nil
			}
		case ctx.Err() != nil:
			journal.Print(o.Journal, "ndbd-stopped", "id", o.ID, "how", "signal")
			return nil //nolint:nilerr // being told to stop is no failure
		default:
			return err
		}
	}
}

// A stopOrder is why a node ends when a management node has told it to.
type stopOrder struct{ link.StopOptions }

func (stopOrder) Error() string { return "stopped by a management node" }

func runOnce(ctx context.Context, o Options, how link.StopOptions) error {
	session, cfg, err := fetchConfig(ctx, o)
	if err != nil {
		return err
	}
	defer session.Close()
	journal.Print(o.Journal, "ndbd-start", "id", o.ID, "initial", how.Initial, "generation", cfg.Generation(), "version", o.Version)
	own := cfg.Node(o.ID)
	if size := own.Number("DataMemory"); size > mostMemory {
		return fmt.Errorf("error 2327: Memory allocation failure, please decrease some configuration parameters: DataMemory is %d MB", size>>20)
	}
	store, cluster, err := openStore(own, how.Initial)
	if err != nil {
		return err
	}
	// The address by which the management node was reached is the pod's, or loopback in a test.
	host, _, _ := net.SplitHostPort(session.LocalAddr().String())
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(own.Number("ServerPort"))))
	if err != nil {
		return err
	}

	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer listener.Close()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	n := &node{
		Options: o, config: cfg, store: store, address: listener.Addr().String(), end: end,
		status: link.Starting, cluster: cluster, peers: map[int]string{}, clients: map[int]time.Time{},
	}
	if how.NoStart {
		n.status = link.NotStarted
	}
	tasks.Go(func() { n.serve(ctx, listener, &tasks) })
	hello := link.Hello{ID: o.ID, Port: listener.Addr().(*net.TCPAddr).Port, Version: o.Version}
	for _, address := range link.Addresses(o.ConnectString) {
		tasks.Go(func() { link.Keep(ctx, address, hello, n.learn) })
	}
	return n.live(ctx)
}

// fetchConfig returns the session too, as that holds the node's id.
func fetchConfig(ctx context.Context, o Options) (*link.Session, *config.Config, error) {
	for deadline := time.Now().Add(connectPatience); ; {
		session, err := link.Dial(ctx, link.Addresses(o.ConnectString)...)
		if err == nil {
			var cfg *config.Config
			cfg, err = configFrom(session, o.ID)
			if err == nil {
				return session, cfg, nil
			}
			session.Close()
		}
		if errors.Is(err, errNotConfigured) || time.Now().After(deadline) || !link.Sleep(ctx, link.Tick) {
			return nil, nil, err
		}
	}
}

var errNotConfigured = errors.New("failed to allocate nodeid")

func configFrom(session *link.Session, id int) (*config.Config, error) {
	reply, err := session.Reserve(id, 0)
	if reply["error_code"] == "1102" {
		return nil, fmt.Errorf("%w: %w", errNotConfigured, err)
	} else if err != nil {
		return nil, err
	}
	directory, err := session.Directory()
	if err != nil {
		return nil, err
	}
	return config.Parse(directory.Config)
}
