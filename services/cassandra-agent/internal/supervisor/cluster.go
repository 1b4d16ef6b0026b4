package supervisor

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/cassandra-agent/internal/jolokia"
)

const snitch = "org.apache.cassandra.db:type=EndpointSnitchInfo"

// readCluster adds what the node knows of the ring and the keyspaces.
func readCluster(ctx context.Context, n *pb.Node) error {
	var hosts, tokens map[string]string
	var live, joining, leaving, moving, keyspaces []string
	var gossip string
	err := jolokia.Do(ctx,
		jolokia.Read(&n.Version, storageService, "ReleaseVersion"),
		jolokia.Read(&hosts, storageService, "HostIdToEndpoint"),
		jolokia.Read(&tokens, storageService, "TokenToEndpointMap"),
		jolokia.Read(&live, storageService, "LiveNodes"),
		jolokia.Read(&joining, storageService, "JoiningNodes"),
		jolokia.Read(&leaving, storageService, "LeavingNodes"),
		jolokia.Read(&moving, storageService, "MovingNodes"),
		jolokia.Read(&keyspaces, storageService, "NonLocalStrategyKeyspaces"),
		jolokia.Read(&gossip, "org.apache.cassandra.net:type=FailureDetector", "AllEndpointStates"),
	)
	if err != nil {
		return err
	}

	// Stargate's nodes gossip, and have host ids, but own nothing.
	owners := map[string]bool{}
	for _, address := range tokens {
		owners[address] = !slices.Contains(joining, address)
	}
	var details []jolokia.Request
	for hostID, address := range hosts {
		if owners[address] {
			peer := &pb.Peer{HostId: hostID, Address: address, Live: slices.Contains(live, address)}
			n.Ring = append(n.Ring, peer)
			details = append(details, jolokia.Call(&peer.Datacenter, snitch, "getDatacenter(java.lang.String)", address),
				jolokia.Call(&peer.Rack, snitch, "getRack(java.lang.String)", address))
		}
	}
	slices.SortFunc(n.GetRing(), func(a, b *pb.Peer) int { return cmp.Compare(a.GetHostId(), b.GetHostId()) })
	n.RingChanging = len(joining)+len(leaving)+len(moving) > 0
	n.SchemaAgreed = schemaAgreed(gossip, func(address string) bool { return owners[address] && slices.Contains(live, address) })

	slices.Sort(keyspaces)
	replication := make([]string, len(keyspaces))
	for i, keyspace := range keyspaces {
		details = append(details, jolokia.Call(&replication[i], storageService, "getKeyspaceReplicationInfo", keyspace))
	}
	err = jolokia.Do(ctx, details...)
	for i, keyspace := range keyspaces {
		n.Keyspaces = append(n.Keyspaces, readReplication(keyspace, replication[i]))
	}
	return err
}

// schemaAgreed reads what `nodetool gossipinfo` prints. Asking each node for its schema would wait for those that are dying.
func schemaAgreed(gossip string, counts func(address string) bool) bool {
	versions, address := map[string]bool{}, ""
	for line := range strings.Lines(gossip) {
		if !strings.HasPrefix(line, " ") {
			address = strings.TrimSpace(line[strings.LastIndex(line, "/")+1:])
		} else if strings.HasPrefix(line, "  SCHEMA:") && counts(address) {
			versions[strings.TrimSpace(line[strings.LastIndex(line, ":"):])] = true
		}
	}
	return len(versions) <= 1
}

var replicaCount = regexp.MustCompile(`(.+?)=(\d+)(?:/\d+)?(?:, |$)`)

// readReplication reads a text such as "NetworkTopologyStrategy {dc1=3, dc2=3}".
func readReplication(name, text string) *pb.Keyspace {
	keyspace := &pb.Keyspace{Name: name, Replicas: map[string]int32{}}
	strategy, options, _ := strings.Cut(strings.TrimSuffix(text, "}"), " {")
	for _, match := range replicaCount.FindAllStringSubmatch(options, -1) {
		count, _ := strconv.ParseInt(match[2], 10, 32) // Cassandra has read it as one
		if strategy == "SimpleStrategy" {
			keyspace.SimpleReplicas = int32(count)
		} else if count > 0 {
			keyspace.Replicas[match[1]] = int32(count)
		}
	}
	return keyspace
}
