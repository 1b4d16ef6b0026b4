package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/prometheus/procfs"

	"bitflow.com/bitflow/tools/localcluster/servers"
)

// collectorConfig leaves all that the job does not name at its default.
const collectorConfig = `
receivers:
  otlp: {protocols: {grpc: {endpoint: "%s"}}}
processors:
  filter: {metric_conditions: ['IsMatch(metric.name, "^go[.]")']}
  metrics_transform: {transforms: [{include: %s, action: update, new_name: %s}]}
  batch: {}
exporters:
  otlp_grpc: {endpoint: "%s", tls: {insecure: true}, compression: %s}
service:
  pipelines:
    metrics: {receivers: [otlp], processors: [filter, metrics_transform, batch], exporters: [otlp_grpc]}
`

// relay returns the command that takes OTLP at one address, drops and renames, and sends the rest to another.
type relay func(ctx context.Context, in, out, compression string) (*exec.Cmd, error)

// relayCost is what one run has taken.
type relayCost struct{ nanosPerPoint, peakMiB, fileMiB float64 }

// otlp is a suite in which all requests, in and out, have that compression.
func otlp(bin, name, compression string) suite {
	return suite{name, func(ctx context.Context, r *report) error {
		program, err := servers.CollectorWithProcessors(ctx, func(message string) { log.Println(message) })
		if err != nil {
			return err
		}
		dir, err := os.MkdirTemp("", "bitflow-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		step := func(ctx context.Context, in, out, compression string) (*exec.Cmd, error) {
			return exec.CommandContext(ctx, filepath.Join(bin, "bitflow-step"), "transform", "--ignore", `{__name__=~"go[.].*"}`, "--rename", oldName+"="+newName,
				"--in", "otlp://"+in, "--out", "otlp://"+out+"?compression="+compression), nil
		}
		collector := func(ctx context.Context, in, out, compression string) (*exec.Cmd, error) {
			config := filepath.Join(dir, "config.yaml")
			return exec.CommandContext(ctx, program, "--config", "file:"+config),
				os.WriteFile(config, fmt.Appendf(nil, collectorConfig, in, oldName, newName, out, compression), 0o600)
		}
		return compareRelays(ctx, r, name, compression, step, collector)
	}}
}

func compareRelays(ctx context.Context, r *report, name, compression string, step, collector relay) error {
	var peaks, files [2][]float64
	contend := func(i int, start relay) contender {
		return func(ctx context.Context) (float64, error) {
			cost, err := runRelay(ctx, start, compression)
			peaks[i], files[i] = append(peaks[i], cost.peakMiB), append(files[i], cost.fileMiB)
			return cost.nanosPerPoint, err
		}
	}
	cpu, err := alternate(ctx, *rounds, contend(0, step), contend(1, collector))
	if err != nil {
		return err
	}
	r.compare(name+"-cpu-vs-collector", "ns/point", atMost(0.7), cpu[0], cpu[1])
	r.compare(name+"-memory-vs-collector", "MiB", atMost(0.5), peaks[0], peaks[1])
	r.note("In %s, the programs' own files take %.1f and %.1f MiB of that memory", name, median(files[0]), median(files[1]))
	return nil
}

func runRelay(ctx context.Context, start relay, compression string) (cost relayCost, err error) {
	in, err := freeAddress(ctx)
	if err != nil {
		return cost, err
	}
	f, err := newFleet(ctx, in, compression)
	if err != nil {
		return cost, err
	}
	defer f.close()
	command, err := start(ctx, in, f.storeAddress, compression)
	if err != nil {
		return cost, err
	}
	var said bytes.Buffer
	command.Stderr, command.Env = &said, []string{} // Neither gets a setting for Go's runtime.
	if err := command.Start(); err != nil {
		return cost, err
	}
	cost, err = measureRelay(ctx, f, command.Process.Pid)
	_, _ = command.Process.Kill(), command.Wait() // It has done its work, or err tells why not.
	if err != nil {
		return cost, fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, &said)
	}
	return cost, nil
}

// measureRelay leaves the start out of the CPU time, but not out of the memory.
func measureRelay(ctx context.Context, f *fleet, pid int) (cost relayCost, err error) {
	const warmUp, measured = 2, 30
	process, err := procfs.NewProc(pid)
	if err != nil {
		return cost, err
	}
	var seconds []float64
	for _, collections := range []int{warmUp, measured} {
		if err := f.send(ctx, collections); err != nil {
			return cost, err
		}
		stat, err := process.Stat()
		if err != nil {
			return cost, err
		}
		seconds = append(seconds, stat.CPUTime())
	}
	status, err := process.NewStatus()
	return relayCost{(seconds[1] - seconds[0]) * 1e9 / (measured * fleetPoints), float64(status.VmHWM) / (1 << 20), float64(status.RssFile) / (1 << 20)}, err
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
