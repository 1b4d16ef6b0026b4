// Package pod runs the one node of an NDB pod, and does what the cluster's manager asks of it.
package pod

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

// self is which node this is, and where.
type self struct {
	config node.Config
	id     int32
	// host is the pod's name in DNS.
	host    string
	address netip.Addr
	volume  string
}

// Run returns when the context has ended and the node has stopped. It outlives a process that fails, so that
// the manager can ask why, and can have it start again without the kubelet's back-off.
func Run(ctx context.Context) error {
	debug.SetGCPercent(50) // The heap is small, and what the agent holds is taken from the database's limit.
	me, err := readSelf()
	if err != nil {
		return err
	}
	err = os.MkdirAll(me.dataDir(), 0o770)
	if err != nil {
		return fmt.Errorf("create the data directory: %w", err)
	}
	s, err := newServer(me)
	if err != nil {
		return err
	}

	// The servers answer until the node has stopped, so that the manager sees it stopping.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return agent.ServeManager(serving, &pb.AgentService_ServiceDesc, s) })
	group.Go(func() error { return agent.ServeMetrics(serving, s.metrics(), s.ready) })
	s.supervisor.run(ctx)
	stopServing()
	return group.Wait()
}

func readSelf() (self, error) {
	me, name := self{volume: node.VolumeDir}, os.Getenv(node.PodVariable)
	err := agent.ReadConfig(&me.config)
	if err != nil {
		return me, err
	}
	me.host = name + "." + me.config.Domain
	me.address, err = netip.ParseAddr(os.Getenv(agent.AddressVariable))
	if err != nil {
		return me, fmt.Errorf("read %s: %w", agent.AddressVariable, err)
	}
	me.id, err = idOf(name, os.Getenv(node.IDsVariable))
	return me, err
}

func idOf(pod, list string) (int32, error) {
	var ids []int32
	if err := json.Unmarshal([]byte(list), &ids); err != nil {
		return 0, fmt.Errorf("read %s: %w", node.IDsVariable, err)
	}
	ordinal, err := strconv.Atoi(pod[strings.LastIndex(pod, "-")+1:])
	if err != nil || ordinal < 0 || ordinal >= len(ids) {
		return 0, fmt.Errorf("%s has no node id for the pod %q", node.IDsVariable, pod)
	}
	return ids[ordinal], nil
}

func (s self) dataDir() string { return filepath.Join(s.volume, filepath.Base(node.DataDir)) }

// checkName fails until DNS leads to this pod. NDB knows a node by its name, and turns away one that comes from elsewhere.
func (s self) checkName(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	found, _ := net.DefaultResolver.LookupHost(ctx, s.host) // a failure is waited out, like a wrong answer
	if !slices.ContainsFunc(found, s.hasAddress) {
		return waitFor("%s to resolve to the pod's address %s", s.host, s.address)
	}
	return nil
}

func (s self) hasAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Unmap() == s.address
}
