package nodeexporter_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

var (
	enabled = flag.Bool("load", false, "run the test that needs an idle machine, and loads it")
	idle    = flag.Duration("idle", 30*time.Minute, "how long the machine is left idle")
	samples = flag.String("samples", "", "a CSV file to keep the scraped samples in")
	diskDir = flag.String("disk", "/var/tmp", "a folder on a real disk, for the load that writes")
)

// These count scrapes, of which there is one a second.
const (
	interval                            = time.Second
	warmUp, alertWithin, loadFor, pause = 120, 5, 15, 30
)

// Its parts share one pipeline, so that the loads meet a detector that has grown used to silence. Each also runs alone.
func TestAMachine(t *testing.T) {
	if !*enabled {
		t.Skip("it needs an idle machine; run it with make node-exporter-test")
	}
	keep := io.Discard
	if *samples != "" {
		file, err := os.Create(*samples)
		rig.Must(t, err)
		t.Cleanup(func() { rig.Must(t, file.Close()) })
		keep = file
	}
	p := setup{exporter: servers.StartNodeExporter(t), interval: interval, keep: keep}.start(t)

	t.Run("idle", func(t *testing.T) {
		if alerts := p.watch(t, func() { p.awaitScrapes(t, int64(*idle/interval)) }); len(alerts) > 1 {
			t.Errorf("%d alerts in %v, want at most one", len(alerts), *idle)
		}
	})
	t.Run("loads", func(t *testing.T) {
		p.watch(t, func() { p.awaitScrapes(t, warmUp-pause-p.scrapes.Load()) })
		for round := range 2 {
			for _, l := range loads {
				t.Run(fmt.Sprint(l.name, " ", round+1), func(t *testing.T) { p.expectAlert(t, l) })
			}
		}
	})
}

func (p *pipeline) expectAlert(t *testing.T, l load) {
	var late time.Time // when the first scrape came that an alert must not need
	alerts := p.watch(t, func() {
		ctx, stop := context.WithCancel(t.Context())
		var running errgroup.Group
		running.Go(func() error { return l.run(ctx) })
		p.awaitScrapes(t, alertWithin+1)
		late = *p.scrapedAt.Load()
		p.awaitScrapes(t, loadFor-alertWithin-1)
		stop()
		rig.Must(t, running.Wait())
	})
	if len(alerts) != 1 {
		t.Fatalf("%d alerts, want one", len(alerts))
	}
	if !alerts[0].ReceivedAt.Before(late) {
		t.Errorf("the alert took more than %d scrapes", alertWithin)
	}
	if labels := alerts[0].Labels; labels["host"] != host || !l.blamed.MatchString(labels["metric"]) {
		t.Errorf("the labels are %v, want the host %s and a metric like %s", labels, host, l.blamed)
	}
}

// watch returns the alerts that fire from the start of an action until all have been resolved for a while.
func (p *pipeline) watch(t *testing.T, action func()) []servers.Notification {
	began, before := time.Now(), len(p.Notifications())
	t.Logf("Began at %s UTC", began.UTC().Format(time.DateTime))
	defer func() {
		for _, n := range p.Notifications()[before:] {
			t.Logf("After %v, %s: %s", n.ReceivedAt.Sub(began).Round(100*time.Millisecond), n.Status, n.Annotations["description"])
		}
	}()
	action()
	settled := func() error {
		all := p.Notifications()
		return rig.Equal("alerts that are still firing", 0, 2*len(firing(all))-len(all))
	}
	rig.EventuallyWithin(t, 10*time.Minute, settled)
	p.awaitScrapes(t, pause)
	rig.EventuallyWithin(t, 10*time.Minute, settled)
	return firing(p.Notifications()[before:])
}

func firing(all []servers.Notification) []servers.Notification {
	return slices.DeleteFunc(slices.Clone(all), func(n servers.Notification) bool { return n.Status != "firing" })
}
