// These tests run pods as real processes, on the local cluster's simulated kubelets.
package executing_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster/servers"
	"bitflow.com/bitflow/tools/shareddata"
	"bitflow.com/bitflow/tools/testbin"
)

// demo is a running `bitflowctl local up`.
type demo struct {
	*exec.Cmd
	t   *testing.T
	dir string

	mu  sync.Mutex
	out bytes.Buffer
}

func (d *demo) Write(text []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.out.Write(text)
}

func startDemo(t *testing.T, dir string, args ...string) *demo {
	bin, err := testbin.Dir()
	rig.Must(t, err)
	d := &demo{Cmd: exec.Command(filepath.Join(bin, "bitflowctl"), append([]string{"local", "up", "--dir", dir}, args...)...), t: t, dir: dir}
	d.Stdout, d.Stderr = d, d
	rig.Must(t, d.Start())
	t.Cleanup(func() {
		if d.ProcessState == nil {
			d.interrupt()
		}
	})
	return d
}

func (d *demo) waitFor(pattern string) (groups []string) {
	d.t.Helper()
	// The first run on a machine also installs Kubernetes.
	rig.EventuallyWithin(d.t, 5*rig.Patience, func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if groups = regexp.MustCompile(pattern).FindStringSubmatch(d.out.String()); groups != nil {
			return nil
		}
		if strings.Contains(d.out.String(), "bitflowctl: ") {
			d.t.Fatal(d.out.String())
		}
		return fmt.Errorf("no %q in:\n%s", pattern, d.out.String())
	})
	return groups
}

// interrupt presses Ctrl-C, and checks that nothing is left running.
func (d *demo) interrupt() {
	d.t.Helper()
	before := d.processes()
	rig.Must(d.t, d.Process.Signal(syscall.SIGINT), d.Wait())
	rig.Must(d.t, rig.Equal("processes that are left", nil, d.processes()), rig.Equal("there were some", true, len(before) > 9))
}

// processes returns those that have the cluster's folder in their arguments or variables.
func (d *demo) processes() (found []string) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		args, _ := os.ReadFile(folder + "/cmdline")
		env, _ := os.ReadFile(folder + "/environ")
		if bytes.Contains(append(env, args...), []byte(d.dir)) {
			found = append(found, string(args))
		}
	}
	return found
}

func TestTheDemo(t *testing.T) {
	dir := t.TempDir()
	t.Run("scores this machine's live metrics", func(t *testing.T) {
		d := startDemo(t, dir, "--demo")
		d.waitFor(`Pipeline: collect -> detect -> merge -> sink`)
		d.waitFor(`node-1 .* cpu_percent=[\d.]+ .* anomaly_score=`)
		d.waitFor(`node-2 .* cpu_percent=[\d.]+ .* anomaly_score=`)
		kubectl := d.waitFor(`Look around: +(.*) get .*`)
		run := func(args string) (string, error) {
			out, err := exec.Command("sh", "-c", kubectl[1]+" "+args).CombinedOutput()
			return string(out), err
		}
		if out, err := run("get bitflow-steps,bitflow-sources,pods"); err != nil || !strings.Contains(out, "collector-node-1") {
			t.Fatalf("the kubectl line gives %v: %s", err, out)
		}

		_, err := run("delete bso collector-node-1")
		rig.Must(t, err)
		rig.Eventually(t, func() error { // its collector registers it again
			_, err := run("get bso collector-node-1")
			return err
		})
		d.interrupt()
	})
	t.Run("then prints the incidents of an exporter", func(t *testing.T) {
		exporter := new(standInExporter)
		d := startDemo(t, dir, "--scrape", exporter.serve(t)+"?secret=$(HOME)", "--interval", "100ms")
		d.waitFor(`Pipeline: scrape -> detect -> sink`)
		d.waitFor(`Warm-up is over`)
		exporter.awaitScrapes(t, 40)
		exporter.loaded.Store(true)
		d.waitFor(`Incident opened: host=127.0.0.1 source=exporter-1\s+` + standInSeries + ` was 1000000000,`)
		exporter.loaded.Store(false)
		d.waitFor(`Incident closed after`)
	})
	t.Run("or sends them to Alertmanager", func(t *testing.T) {
		alertmanager, exporter := servers.NewAlertmanager(t), new(standInExporter)
		alertmanager.Start()
		d := startDemo(t, dir, "--scrape", exporter.serve(t), "--interval", "100ms", "--alertmanager", "http://"+alertmanager.Address)
		d.waitFor(`Warm-up is over`)
		exporter.awaitScrapes(t, 40)
		exporter.loaded.Store(true)
		d.waitFor(`Sent an alert.*On 127.0.0.1, ` + standInSeries + ` was 1000000000,`)
		rig.Eventually(t, func() error {
			return rig.Equal("notifications", []string{"firing"}, alertmanager.Statuses("127.0.0.1"))
		})
	})
	t.Run("then, in the same folder, finds the anomalies in recorded series", func(t *testing.T) {
		data := shareddata.Path(t, "nab")
		d := startDemo(t, dir, "--data", data)
		found := d.waitFor(`Found (\d+) anomalies in 32256 samples of 8 series`)[1]

		files, _ := filepath.Glob(filepath.Join(data, "*.csv"))
		alone := 0
		for _, file := range files {
			out, err := exec.Command(filepath.Join(filepath.Dir(d.Path), "bitflow-step"), "detect", "--in", file).Output()
			rig.Must(t, err)
			alone += bytes.Count(out, []byte(",1\n"))
		}
		rig.Must(t, rig.Equal("anomalies, against detect run on each file alone", fmt.Sprint(alone), found))
		d.waitFor(`ec2_request_latency_system_failure +2014-03-18 22:\d\d:00 .* ANOMALY`) // within a labelled window
	})
}
