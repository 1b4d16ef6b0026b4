// These tests run the steps of examples/node-exporter.yaml between a real node_exporter and a real Alertmanager.
package nodeexporter_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster/servers"
	"bitflow.com/bitflow/tools/testbin"
)

const host = "db-1"

// setup is how a test departs from the example.
type setup struct {
	exporter *servers.Server
	interval time.Duration
	tuning   []string
	// keep gets a copy of what is scraped, as CSV.
	keep io.Writer
}

type pipeline struct {
	*servers.Alertmanager
	scrapes, series atomic.Int64
	scrapedAt       atomic.Pointer[time.Time]
}

// exampleArgs returns the arguments of the example's steps, in their order.
func exampleArgs(t *testing.T) (all [][]string) {
	manifest, err := os.ReadFile(filepath.Join(testbin.Root(), "examples", "node-exporter.yaml"))
	rig.Must(t, err)
	for document := range bytes.SplitSeq(manifest, []byte("\n---\n")) {
		var step apiv1.BitflowStep
		rig.Must(t, yaml.UnmarshalStrict(document, &step))
		all = append(all, step.Spec.Template.Spec.Containers[0].Args)
	}
	return all
}

// start joins the steps by pipes, as a control plane would keep the machine from being idle. Of a repeated flag, the last counts.
func (s setup) start(t *testing.T) *pipeline {
	bin, err := testbin.Dir("bitflow-step")
	rig.Must(t, err)
	p, args := &pipeline{Alertmanager: servers.NewAlertmanager(t)}, exampleArgs(t)
	p.Start()
	step := func(args ...[]string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), filepath.Join(bin, "bitflow-step"), slices.Concat(args...)...)
		command.Stderr, command.Env, command.WaitDelay = t.Output(), []string{"BITFLOW_CHECKPOINT_DIR=" + t.TempDir()}, time.Second
		return command
	}
	scrape := step(args[0], []string{"--interval", s.interval.String(), "--out", "-"})
	scrape.Env = []string{
		"BITFLOW_DATA_SOURCE=http://" + s.exporter.Address + "/metrics", "BITFLOW_DATA_SOURCE_NAME=exporter", "BITFLOW_DATA_SOURCE_LABELS=host=" + host + ", type=node-exporter",
	}
	detect := step(args[1], s.tuning, []string{"--in", "-", "--out", "-"})
	sink := step(args[2], []string{"--in", "-", "--out", "alertmanager://" + p.Address})

	scraped, err := scrape.StdoutPipe()
	rig.Must(t, err)
	toDetect, err := detect.StdinPipe()
	rig.Must(t, err)
	sink.Stdin, err = detect.StdoutPipe()
	rig.Must(t, err)
	for _, command := range []*exec.Cmd{sink, detect, scrape} {
		rig.Must(t, command.Start())
		t.Cleanup(func() { _ = command.Wait() }) // The end of the test's context has killed it.
	}
	go func() {
		reader := stream.NewReader(io.TeeReader(scraped, io.MultiWriter(toDetect, s.keep)))
		for sample := new(stream.Sample); reader.Read(sample) == nil; p.scrapes.Add(1) {
			p.series.Store(int64(len(sample.Values)))
			p.scrapedAt.Store(new(time.Now()))
		}
	}()
	return p
}

// awaitScrapes waits for that many more.
func (p *pipeline) awaitScrapes(t *testing.T, count int64) {
	t.Helper()
	for goal := p.scrapes.Load() + count; p.scrapes.Load() < goal; {
		last := p.scrapes.Load()
		rig.Eventually(t, func() error { return rig.Equal("whether scraping goes on", true, p.scrapes.Load() > last) })
	}
}
