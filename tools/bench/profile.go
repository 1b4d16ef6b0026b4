package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/shirou/gopsutil/v4/process"

	"bitflow.com/bitflow/tests/rig"
)

var profiles = flag.String("profiles", "", "`folder` for a CPU profile of each service, taken in a fan-out of its own")

// cpuSeconds returns what each running process has used so far.
func (c *cluster) cpuSeconds(ctx context.Context) (map[string]float64, error) {
	pids := map[string]int{"bench": os.Getpid()}
	for _, name := range slices.Concat([]string{"etcd", "kube-apiserver", "kube-controller-manager"}, rig.Services) {
		if pid := c.Process(name).PID(); pid != 0 {
			pids[name] = pid
		}
	}
	seconds := map[string]float64{}
	for name, pid := range pids {
		times, err := (&process.Process{Pid: int32(pid)}).TimesWithContext(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the CPU time of %s: %w", name, err)
		}
		seconds[name] = times.User + times.System
	}
	return seconds, nil
}

// noteCPU says where each contender's time went, by the median of its rounds.
func (g *race) noteCPU(r *report) {
	for _, contender := range slices.Sorted(maps.Keys(g.cpu)) {
		text := ""
		for _, name := range slices.Sorted(maps.Keys(g.cpu[contender])) {
			text += fmt.Sprintf("%s %.2f, ", strings.TrimPrefix(name, "bitflow-"), median(g.cpu[contender][name]))
		}
		r.note("CPU seconds in a fan-out by %s: %s", contender, strings.TrimSuffix(text, ", "))
	}
}

// profile runs a contender once more, with the services' profilers on.
func (g *race) profile(ctx context.Context, run contender) error {
	if *profiles == "" {
		return nil
	}
	var taking sync.WaitGroup
	failures := make([]error, len(rig.Services))
	for i, service := range rig.Services {
		taking.Go(func() {
			_, profile := rig.Get("http://" + g.MetricsAddress(service) + "/debug/pprof/profile?seconds=4")
			failures[i] = os.WriteFile(filepath.Join(*profiles, service+".pprof"), []byte(profile), 0o600)
		})
	}
	_, err := run(ctx)
	taking.Wait()
	return errors.Join(append(failures, err)...)
}
