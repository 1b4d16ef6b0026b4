package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"bitflow.com/bitflow/libs/cassandra/node"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/cassandra-agent/internal/jolokia"
	"bitflow.com/bitflow/services/cassandra-agent/internal/launch"
	"bitflow.com/bitflow/services/cassandra-agent/internal/volume"
)

const (
	storageService = "org.apache.cassandra.db:type=StorageService"

	watchEvery  = time.Second
	followEvery = 10 * time.Second
	// askTimeout is for what Cassandra answers from memory.
	askTimeout = 5 * time.Second
	// drainTimeout leaves part of the pod's grace period for the process to end.
	drainTimeout = 100 * time.Second
)

var errLeft = errors.New("the node has left the ring")

// runProcess returns nil only if the context has ended, and the process has then been drained.
func (a *supervisor) runProcess(ctx context.Context, order *pb.JoinRequest) error {
	var secrets launch.Secrets
	cmd, err := a.prepare(ctx, order, &secrets)
	if err != nil {
		return err
	}
	log := newOutput(os.Stdout)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start Cassandra: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()

	watch, follow := time.NewTicker(watchEvery), time.NewTicker(followEvery)
	defer watch.Stop()
	defer follow.Stop()
	for {
		select {
		case err := <-ended:
			return log.explain(err)
		case <-ctx.Done():
			a.drain(context.WithoutCancel(ctx))
			_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
			<-ended
			return nil
		case <-follow.C:
			a.followSecrets(ctx, &secrets)
			a.followSeeds(ctx)
		case <-watch.C:
			if err := cmp.Or(log.fatal(), a.watch(ctx, log.started())); err != nil {
				_ = cmd.Process.Kill() // it may have ended
				<-ended
				return err
			}
		}
	}
}

func (a *supervisor) prepare(ctx context.Context, order *pb.JoinRequest, secrets *launch.Secrets) (*exec.Cmd, error) {
	start := launch.Start{Config: a.config, Address: a.address, Seeds: order.GetSeeds(), Replaces: order.GetReplaces(), Record: a.currentRecord()}
	switch {
	case start.Record.Member:
		start.Seeds = a.memberSeeds(ctx)
	case len(start.Seeds) == 0:
		start.Seeds = []string{a.address}
	default:
		// A node that is its own seed would join without its data.
		start.Seeds = slices.DeleteFunc(resolve(ctx, start.Seeds), func(seed string) bool { return seed == a.address })
		if len(start.Seeds) == 0 {
			return nil, fmt.Errorf("none of the seeds %q has an address", order.GetSeeds())
		}
	}
	a.mu.Lock()
	a.start = start
	a.mu.Unlock()

	if a.config.NodeTLS || a.config.ClientTLS {
		_, err := secrets.WriteStores()
		if err != nil {
			return nil, fmt.Errorf("the TLS Secret cannot be used: %w", err)
		}
	}
	cmd, err := start.Command()
	slog.Info("Starting Cassandra", "seeds", start.Seeds, "replaces", start.Replaces, "rescue", start.Rescue())
	return cmd, errors.Join(err, secrets.WriteJMXUsers())
}

// watch notes how far the node has got. It fails only for a reason to end the process.
func (a *supervisor) watch(ctx context.Context, started bool) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var mode, hostID string
	var serving bool
	if jolokia.Do(ctx,
		jolokia.Read(&mode, storageService, "OperationMode"), jolokia.Read(&hostID, storageService, "LocalHostId"),
		jolokia.Read(&serving, storageService, "NativeTransportRunning"),
	) != nil {
		return nil // It has not got that far, or is in a pause.
	}

	a.mu.Lock()
	a.serving = serving
	wasUp, record := !a.upSince.IsZero(), a.record
	a.mu.Unlock()
	switch {
	case mode == "DECOMMISSIONED":
		return errLeft
	case mode == "DRAINED":
		return errors.New("the node was drained by someone else, and is started again")
	case mode != "NORMAL":
		return nil
	case record.HostID != hostID:
		return a.change(func(r *volume.Record) { r.Member, r.HostID = true, hostID })
	}

	closed := record.Marks[node.MarkClosed] != ""
	if (serving || started && closed) && !wasUp {
		slog.Info("Cassandra is up", "hostID", hostID)
		a.mu.Lock()
		a.state, a.upSince = pb.State_STATE_UP, time.Now()
		a.mu.Unlock()
	}
	a.followMarkClosed(ctx, closed)
	return nil
}

// followMarkClosed acts when the mark changes. Who closes the port with nodetool is left to open it.
func (a *supervisor) followMarkClosed(ctx context.Context, closed bool) {
	a.mu.Lock()
	due := a.state == pb.State_STATE_UP && closed != (a.start.Record.Marks[node.MarkClosed] != "")
	a.mu.Unlock()
	if !due {
		return
	}
	operation, mark := "startNativeTransport()", ""
	if closed {
		operation, mark = "stopNativeTransport()", "true"
	}
	if err := jolokia.Do(ctx, jolokia.Call(nil, storageService, operation)); err != nil {
		slog.Warn("Cannot open or close the CQL port", "error", err)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.start.Record.Mark(map[string]string{node.MarkClosed: mark})
	a.upSince = time.Now() // Clients need time to come back, as after a start.
}

// drain has the node tell its clients and peers that it is going, and write what it holds in memory.
func (a *supervisor) drain(ctx context.Context) {
	a.mu.Lock()
	wasUp := a.state == pb.State_STATE_UP
	a.state = pb.State_STATE_STOPPING
	a.mu.Unlock()
	if !wasUp {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	slog.Info("Draining Cassandra")
	if err := jolokia.Do(ctx, jolokia.Call(nil, storageService, "drain")); err != nil {
		slog.Warn("The drain failed; the commit log has what was not flushed", "error", err)
	}
}

func (a *supervisor) followSecrets(ctx context.Context, secrets *launch.Secrets) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := secrets.WriteJMXUsers(); err != nil {
		slog.Warn("Cannot update the JMX users", "error", err)
	}
	if !a.config.NodeTLS && !a.config.ClientTLS {
		return
	}
	changed, err := secrets.WriteStores()
	if changed {
		// If this fails, Cassandra notices the new files by itself within ten minutes.
		err = jolokia.Do(ctx, jolokia.Call(nil, "org.apache.cassandra.net:type=MessagingService", "reloadSslCertificates"))
	}
	if err != nil {
		slog.Warn("Cannot load the new certificate", "error", err)
	}
}
