package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bitflow.com/bitflow/libs/cassandra/cql"
	"bitflow.com/bitflow/libs/cassandra/node"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

// These rules change where keyspaces have replicas, and bring the data there.

const (
	systemAuth   = "system_auth"
	systemTraces = "system_traces"
	// DefaultReplicas is what the keyspaces that the manager looks after have in each datacenter that is large enough.
	DefaultReplicas = 3
)

// IsSystem reports whether a keyspace is one of Cassandra's own that have replicas.
func IsSystem(keyspace string) bool {
	return keyspace == systemAuth || keyspace == systemTraces || keyspace == "system_distributed"
}

// limit returns the most replicas that the manager gives a keyspace here, or 0 for one of the user's.
func (dc *Datacenter) limit(keyspace *pb.Keyspace) int32 {
	if IsSystem(keyspace.GetName()) {
		return DefaultReplicas
	}
	return dc.ManagedKeyspaces[keyspace.GetName()]
}

func (dc *Datacenter) keyspaces() []*pb.Keyspace {
	if n := dc.first((*Node).Up); n != nil {
		return n.Agent.GetKeyspaces()
	}
	return nil
}

func keyspaceNames(n *Node) (names []string) {
	for _, keyspace := range n.Agent.GetKeyspaces() {
		if keyspace.GetName() != systemTraces {
			names = append(names, keyspace.GetName())
		}
	}
	return names
}

// inRing counts the hosts of each datacenter, also of those that run elsewhere.
func (c *Cluster) inRing() map[string]int32 {
	counts, seen := map[string]int32{}, map[string]bool{}
	for peer := range c.peers() {
		if !seen[peer.GetHostId()] {
			seen[peer.GetHostId()] = true
			counts[peer.GetDatacenter()]++
		}
	}
	return counts
}

// replicate alters the keyspaces whose replicas change does something to. It returns nil if there are none.
func (c *Cluster) replicate(dc *Datacenter, reason string, change func(*pb.Keyspace, map[string]int32)) *Step {
	var names, statements []string
	inRing := c.inRing()
	// system_auth is last, as a login may fail between its change and its repair.
	for _, keyspace := range slices.SortedStableFunc(slices.Values(dc.keyspaces()), func(a, b *pb.Keyspace) int {
		return strings.Count(a.GetName(), systemAuth) - strings.Count(b.GetName(), systemAuth)
	}) {
		replicas := map[string]int32{}
		maps.Copy(replicas, keyspace.GetReplicas())
		change(keyspace, replicas)
		if !maps.Equal(replicas, keyspace.GetReplicas()) {
			maps.DeleteFunc(replicas, func(name string, _ int32) bool { return inRing[name] == 0 }) // Cassandra would refuse them.
			names, statements = append(names, keyspace.GetName()), append(statements, cql.Replicate(keyspace.GetName(), replicas))
		}
	}
	if len(names) == 0 {
		return nil
	}
	step := wait(reason, nil, "changing the replication of %s", strings.Join(names, ", "))
	step.Statements = statements
	return c.withCoordinator(step, Execute)
}

// nameDatacenters has the system's keyspaces name the datacenters that there are. The first node does that
// before another joins, as no data has to move then.
func (c *Cluster) nameDatacenters(dc *Datacenter) *Step {
	if dc.first(marked(node.MarkRebuilding)) != nil {
		return nil
	}
	inRing := c.inRing()
	return c.replicate(dc, reasonIn(dc, ReasonUpdating), func(keyspace *pb.Keyspace, replicas map[string]int32) {
		if dc.limit(keyspace) == 0 {
			return
		}
		maps.DeleteFunc(replicas, func(name string, _ int32) bool { return inRing[name] == 0 })
		if len(replicas) == 0 {
			for name, hosts := range inRing {
				replicas[name] = min(hosts, dc.limit(keyspace))
			}
		}
	})
}

func reasonIn(dc *Datacenter, reason string) string {
	if !dc.Initialized {
		return ReasonStarting
	}
	return reason
}

func (c *Cluster) replicateManaged(dc *Datacenter) *Step {
	hosts, reason := int32(len(dc.where((*Node).member))), reasonIn(dc, ReasonScalingUp)
	if dc.surplus() != nil {
		if blocked := c.tooManyReplicas(dc); blocked != nil {
			return blocked
		}
		hosts, reason = hosts-1, ReasonScalingDown
	}
	return c.replicate(dc, reason, func(keyspace *pb.Keyspace, replicas map[string]int32) {
		have, want := replicas[dc.Name], min(hosts, dc.limit(keyspace))
		if dc.Initialized && have > 0 {
			// One at a time, with a repair between, every quorum includes a replica that has the data.
			want = min(max(want, have-1), have+1)
		}
		if dc.limit(keyspace) > 0 {
			replicas[dc.Name] = want
		}
	})
}

func (c *Cluster) repairManaged(dc *Datacenter) *Step {
	members := dc.where((*Node).member)
	for i, n := range members {
		var keyspaces []string
		marks := map[string]string{}
		for _, keyspace := range n.Agent.GetKeyspaces() {
			name, replicas := keyspace.GetName(), int(keyspace.GetReplicas()[dc.Name])
			// If every node has all of a keyspace, the first one's repair does for all.
			due := replicas > 0 && (replicas > 1 || len(keyspace.GetReplicas()) > 1) && (i == 0 || replicas < len(members))
			if due && dc.limit(keyspace) > 0 && name != systemTraces && !n.has(node.MarkRebuilding) && n.mark(markRepaired+name) != strconv.Itoa(replicas) {
				keyspaces, marks[markRepaired+name] = append(keyspaces, name), strconv.Itoa(replicas)
			} else if replicas == 1 && !due && i == 0 && n.has(markRepaired+name) && n.mark(markRepaired+name) != "1" {
				marks[markRepaired+name] = "" // Or a return to the number of replicas before would pass for repaired.
			}
		}
		if len(marks) > 0 {
			return startTask(n, c.repairTask(dc, keyspaces, marks), needsSchema)
		}
	}
	return nil
}

// source returns the running datacenter, other than dc, that has the most replicas of a keyspace and all of its data.
func (c *Cluster) source(dc *Datacenter, keyspace *pb.Keyspace) (best string) {
	inRing := c.inRing()
	for _, name := range slices.Sorted(maps.Keys(keyspace.GetReplicas())) {
		unfit := slices.ContainsFunc(c.Datacenters, func(other *Datacenter) bool {
			lacksData := other.first(func(n *Node) bool { return n.has(node.MarkRebuilding) && !n.has(markRebuilt+keyspace.GetName()) }) != nil
			// One that is to leave still has the data, but is no place to leave it.
			return other.Name == name && (other.Stopped || lacksData || other.Decommission && dc.Decommission)
		})
		if name != dc.Name && inRing[name] > 0 && !unfit && keyspace.GetReplicas()[name] > keyspace.GetReplicas()[best] {
			best = name
		}
	}
	return best
}

// rebuild gives a new datacenter its replicas, and then their data.
func (c *Cluster) rebuild(dc *Datacenter) *Step {
	rebuilding := dc.where(marked(node.MarkRebuilding))
	if len(rebuilding) == 0 {
		return nil
	}
	if at := slices.IndexFunc(c.Datacenters, func(other *Datacenter) bool { return other.Stopped }); at >= 0 {
		return askUser("datacenter %s is stopped, and may have data that this one needs: resume it", c.Datacenters[at].Name)
	}
	hosts := int32(len(dc.where((*Node).member)))
	extend := c.replicate(dc, ReasonRebuilding, func(keyspace *pb.Keyspace, replicas map[string]int32) {
		chosen := dc.RebuildKeyspaces == nil || slices.Contains(*dc.RebuildKeyspaces, keyspace.GetName()) || dc.limit(keyspace) > 0
		if source := c.source(dc, keyspace); chosen && source != "" && replicas[dc.Name] == 0 {
			replicas[dc.Name] = min(hosts, cmp.Or(dc.limit(keyspace), replicas[source]))
		}
	})
	if extend != nil && extend.Action != None {
		return extend
	}

	done := map[string]string{node.MarkRebuilding: ""}
	for _, n := range rebuilding {
		task := &pb.Task{Kind: pb.Task_KIND_REBUILD, Marks: map[string]string{}}
		for _, keyspace := range n.Agent.GetKeyspaces() {
			name, source := keyspace.GetName(), c.source(dc, keyspace)
			done[markRebuilt+name] = ""
			if keyspace.GetReplicas()[dc.Name] > 0 && source != "" && !n.has(markRebuilt+name) && cmp.Or(task.GetDatacenter(), source) == source {
				task.Datacenter, task.Keyspaces, task.Marks[markRebuilt+name] = source, append(task.Keyspaces, name), set
			}
		}
		if len(task.GetKeyspaces()) > 0 {
			return startTask(n, task, needsSchema)
		}
	}
	simpleRoles := slices.ContainsFunc(dc.keyspaces(), func(k *pb.Keyspace) bool { return k.GetName() == systemAuth && k.GetSimpleReplicas() > 0 })
	if len(dc.ExternalSeeds) > 0 && (extend != nil || simpleRoles) {
		return askUser("no node here can check a login yet: on the existing cluster, give %s NetworkTopologyStrategy with %d replicas in datacenter %s",
			systemAuth, min(hosts, DefaultReplicas), dc.Name)
	}
	return cmp.Or(extend, wait(ReasonRebuilding, nil, "opening the datacenter to clients").do(Mark, needsSchema).marking(rebuilding, done))
}
