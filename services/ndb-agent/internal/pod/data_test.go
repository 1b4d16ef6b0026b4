package pod

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
)

func TestAVolumeIsWipedOnlyOnOrderAndOnlyUntilItHasStarted(t *testing.T) {
	dir := t.TempDir()
	// Each call is as after a restart of the pod.
	with := func(layout string, redundancy int32) *volume {
		return &volume{self: self{volume: dir, config: node.Config{Layout: layout, Redundancy: redundancy}}}
	}
	want := func(when string, v *volume, initial bool, failure error) {
		t.Helper()
		if got, err := v.check(); got != initial || !errors.Is(err, failure) {
			t.Fatalf("%s: initial is %t, and the error %v", when, got, err)
		}
	}

	want("a new volume", with("typo", 2), true, nil)
	want("a corrected spec", with("a", 2), true, nil)
	if err := with("a", 2).started(); err != nil {
		t.Fatal(err)
	}
	if err := with("a", 2).wipe(); !errors.Is(err, errNoWipeDue) {
		t.Errorf("a wipe with the same layout: %v", err)
	}
	if _, err := with("b", 3).check(); !strings.Contains(fmt.Sprint(err), "redundancy 2, not 3") || with("b", 3).wipe() == nil {
		t.Errorf("another redundancy: %v", err)
	}
	want("another layout", with("b", 2), false, errNeedsWipe)
	if err := with("b", 2).wipe(); err != nil {
		t.Fatal(err)
	}
	want("after the order", with("b", 2), true, nil)
	want("after a start that failed", with("b", 2), true, nil)
	if err := with("b", 2).started(); err != nil {
		t.Fatal(err)
	}
	want("after a start", with("b", 2), false, nil)
	if err := errors.Join(os.Remove(filepath.Join(dir, agent.RecordFile)), os.MkdirAll(filepath.Join(with("b", 2).dataDir(), "ndb_0_fs"), 0o700)); err != nil {
		t.Fatal(err)
	}
	want("files without a record", with("b", 2), false, nil)
}

// withManager returns node 3, whose management node has that to say, and a function that tells which stops it was asked for.
func withManager(t *testing.T, address, partner, refusal string) (*dataNode, func() string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	var mu sync.Mutex
	var stops []string
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			var request []string
			for lines := bufio.NewScanner(conn); lines.Scan() && lines.Text() != ""; {
				request = append(request, lines.Text())
			}
			if len(request) > 1 {
				mu.Lock()
				stops = append(stops, request[0])
				mu.Unlock()
				fmt.Fprintf(conn, "stop reply\nresult: %s\n\n", refusal)
			} else {
				fmt.Fprintf(conn, "node status\nnodes: 2\nnode.3.type: NDB\nnode.3.status: STARTED\nnode.3.address: %s\nnode.4.type: NDB\nnode.4.status: %s\n\n", address, partner)
			}
			conn.Close()
		}
	}()
	m := &managers{
		self:   self{id: 3, address: netip.MustParseAddr("127.0.0.3"), config: node.Config{Managers: []string{"mgmd"}}},
		port:   listener.Addr().(*net.TCPAddr).Port,
		lookup: func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil },
	}
	return &dataNode{managers: m}, func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(stops, ", ")
	}
}

func TestAllNodesAreStoppedOnlyIfNoneCanTakeOver(t *testing.T) {
	const wouldCrash = "Node shutdown would cause system crash"
	for _, test := range []struct{ partner, refusal, want string }{
		{"STARTED", "Ok", "stop v2"},
		{"SHUTTING_DOWN", "Operation not allowed while nodes are starting or stopping.", "stop v2"},
		{"STARTING", wouldCrash, "stop v2"},
		{"NO_CONTACT", wouldCrash, "stop v2, stop all"},
	} {
		d, stops := withManager(t, "127.0.0.3", test.partner, test.refusal)
		if err := d.askToStop(t.Context()); stops() != test.want {
			t.Errorf("with a partner that is %s: got %q and %v, want %q", test.partner, stops(), err, test.want)
		}
	}
}

func TestAManagerWithoutANameIsTrustedOnlyIfItKnowsThisPod(t *testing.T) {
	for address, want := range map[string]string{"::ffff:127.0.0.3": "stop v2", "127.0.0.9": ""} {
		d, stops := withManager(t, address, "STARTED", "Ok")
		d.first(t.Context())
		d.lookup = func(context.Context, string) ([]string, error) { return nil, errors.New("no such host") }
		if err := d.askToStop(t.Context()); stops() != want {
			t.Errorf("with node 3 at %s: got %q and %v, want %q", address, stops(), err, want)
		}
	}
}
