package push_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

// machine is a node_exporter in a network namespace of its own, which has nothing but its loopback device.
type machine struct {
	// address is outside the namespace: the exporter inherits its socket. So scrapes are no traffic in there.
	address string
	// traffic is a connection inside it.
	traffic net.Conn
}

func newMachine(t *testing.T) *machine {
	program := servers.NodeExporterProgram(t)
	outside := must(net.Listen("tcp", "127.0.0.1:0"))
	defer outside.Close()
	socket := must(outside.(*net.TCPListener).File())
	defer socket.Close()

	// All machines share CPU and memory, so only the network is collected. Debian's build leaves out the loopback device.
	command := exec.Command("/bin/sh", "-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"`, "sh", program, "--web.systemd-socket",
		"--web.disable-exporter-metrics", "--collector.disable-defaults", "--collector.netdev", "--collector.netdev.device-exclude=^$")
	command.ExtraFiles = []*os.File{socket}

	m, failed := &machine{address: outside.Addr().String()}, make(chan error, 1)
	go func() {
		defer close(failed)
		runtime.LockOSThread() // The thread ends with the goroutine, so nothing else comes to run in the namespace.
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			failed <- err
			return
		}
		raiseLoopback()
		inside := must(net.Listen("tcp", "127.0.0.1:0"))
		defer inside.Close()
		m.traffic = must(net.Dial("tcp", inside.Addr().String()))
		go func(receiver net.Conn) {
			defer receiver.Close()
			_, _ = io.Copy(io.Discard, receiver)
		}(must(inside.Accept()))
		start(t, command)
	}()
	if err := <-failed; errors.Is(err, unix.EPERM) {
		t.Skip("a network namespace needs root")
	} else {
		rig.Must(t, err)
	}
	t.Cleanup(func() { m.traffic.Close() })
	return m
}

func raiseLoopback() {
	socket, request := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)), must(unix.NewIfreq("lo"))
	defer unix.Close(socket)
	request.SetUint16(unix.IFF_UP)
	must(0, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// load sends up to 40 MB a second until the test ends.
func (m *machine) load() {
	block, ticker := make([]byte, 2e6), time.NewTicker(50*time.Millisecond)
	defer ticker.Stop()
	for range ticker.C {
		if _, err := m.traffic.Write(block); err != nil {
			return
		}
	}
}

func TestTrafficOnOneOfTwoMachinesRaisesAnAlertAndItsScore(t *testing.T) {
	t.Parallel()
	busy, quiet, alertmanager, receiver := newMachine(t), newMachine(t), servers.NewAlertmanager(t), freeAddress(t)
	alertmanager.Start()
	prometheus := servers.StartPrometheus(t, fmt.Sprintf(`
scrape_configs:
- job_name: node
  scrape_interval: 250ms
  static_configs: [{targets: ["%s"], labels: {instance: busy}}, {targets: ["%s"], labels: {instance: quiet}}]
remote_write:
- url: http://%s/api/v1/write
  write_relabel_configs: [{source_labels: [__name__], regex: "(node|scrape)_.*", action: keep}]
  queue_config: {min_shards: 3, batch_send_deadline: 1s}`, busy.address, quiet.address, receiver))
	runExample(t, "remote-write.yaml", "//:9201", "//"+receiver,
		"alertmanager-operated.monitoring:9093", alertmanager.Address, "prometheus-operated.monitoring:9090", prometheus.Address)

	const received = `node_network_receive_bytes_total{device="lo"}`
	count := func(promQL string) float64 { return number(t, prometheus, promQL) }
	rig.Eventually(t, func() error {
		// The preset learns from 60 values. A rate needs two scrapes in a row, and some may time out.
		learned := count(`min(count_over_time(anomaly_score[10m]) - 2 * (count_over_time(up[10m]) - sum_over_time(up[10m])))`)
		return rig.Equal("whether both machines are known", true, learned > 70 && count("count("+received+")") == 2)
	})
	rig.Must(t, rig.Equal("alerts while nothing happens", 0, len(alertmanager.Notifications())))

	go busy.load()
	rig.Eventually(t, func() error {
		return rig.Equal("whether there is an alert", true, len(alertmanager.Notifications()) > 0)
	})
	alerted := time.Now()
	rig.Eventually(t, func() error {
		return rig.Equal("whether both have scores from after it", true, count("min(timestamp(anomaly_score))") > float64(alerted.Unix()+1))
	})
	for _, n := range alertmanager.Notifications() {
		rig.Must(t, rig.Equal("the alert", []any{"busy", "node", "lo", true},
			[]any{n.Labels["instance"], n.Labels["job"], n.Labels["device"], strings.HasPrefix(n.Labels["metric"], "node_network_")}))
	}
	highest := func(instance string) float64 {
		return count(`max_over_time(anomaly_score{job="node", instance="` + instance + `"}[10m])`)
	}
	if highest("busy") < 0.5 || !(highest("quiet") < 0.5) {
		t.Errorf("the highest scores are %v for busy and %v for quiet", highest("busy"), highest("quiet"))
	}
}
