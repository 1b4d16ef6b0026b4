package supervisor

import (
	"context"
	"log/slog"
	"net"
	"slices"

	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/cassandra-agent/internal/jolokia"
)

// resolve leaves out the names that have no address, as a Service without pods has none.
func resolve(ctx context.Context, names []string) (addresses []string) {
	for _, name := range names {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		found, _ := net.DefaultResolver.LookupHost(ctx, name)
		cancel()
		addresses = append(addresses, found...)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// memberSeeds includes the node itself. It has its data already, and so can start when no other is up.
func (a *supervisor) memberSeeds(ctx context.Context) []string {
	for _, names := range a.config.Seeds {
		if others := slices.DeleteFunc(resolve(ctx, names), func(seed string) bool { return seed == a.address }); len(others) > 0 {
			return append(others, a.address)
		}
	}
	return []string{a.address}
}

// followSeeds joins up nodes that started at the same time with new addresses, and so without hearing of each other.
func (a *supervisor) followSeeds(ctx context.Context) {
	a.mu.Lock()
	start, state := a.start, a.state
	a.mu.Unlock()
	if state != pb.State_STATE_UP {
		return
	}
	seeds := a.memberSeeds(ctx)
	if slices.Equal(seeds, start.Seeds) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	start.Seeds = seeds
	err := start.WriteSettings()
	if err == nil {
		err = jolokia.Do(ctx, jolokia.Call(nil, "org.apache.cassandra.net:type=Gossiper", "reloadSeeds"))
	}
	if err != nil {
		slog.Warn("Cannot update the seeds", "error", err)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.start.Seeds = seeds
}
