package servers

import (
	"net/netip"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
)

// Database is a server on loopback whose data outlives a kill. It runs at the latest until its test ends.
type Database struct {
	// Address stays the same across restarts.
	Address string

	t       testing.TB
	command []string
	log     string
	ping    func() error
	group   *host.Group
}

func reservePort(t testing.TB) (address netip.AddrPort) {
	t.Helper()
	var ports host.Ports
	if err := ports.Reserve(&address); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(ports.Release)
	return address
}

func startDatabase(t testing.TB, address netip.AddrPort, command []string, ping func() error) *Database {
	t.Helper()
	d := &Database{Address: address.String(), t: t, command: command, log: filepath.Join(t.TempDir(), "log"), ping: ping}
	t.Cleanup(d.Kill)
	d.Start()
	return d
}

// Start starts the server again, and waits until it answers.
func (d *Database) Start() {
	d.t.Helper()
	log, err := host.OpenLog(d.log)
	if err != nil {
		d.t.Fatal(err)
	}
	defer log.Close()
	command := exec.Command(d.command[0], d.command[1:]...)
	command.Stdout, command.Stderr, command.Env = log, log, []string{}
	if d.group, err = host.Start(command); err != nil {
		d.t.Fatal(err)
	}
	for deadline := time.After(2 * patience); d.ping() != nil; {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-d.group.Done():
		case <-deadline:
		}
		d.t.Fatalf("%s did not start: %v\n%s", d.command[0], d.ping(), host.LastLines(d.log))
	}
}

// Kill gives the server no chance to save anything, and returns once it is gone.
func (d *Database) Kill() {
	if d.group != nil {
		d.group.Kill()
		d.group = nil
	}
}
