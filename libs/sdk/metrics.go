package sdk

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"bitflow.com/bitflow/libs/endpoint"
)

const metricPrefix = "bitflow_step_"

type metrics struct {
	registry *prometheus.Registry
	// ofStep adds the step's name to what it registers.
	ofStep prometheus.Registerer

	saved, failed, fallbacks prometheus.Counter
	moved, lost              prometheus.Counter
	savedAt, savedBytes      prometheus.Gauge

	mu     sync.Mutex
	custom map[string]customMetric
}

type customMetric struct {
	kind   string
	metric any
}

func newMetrics(p *process) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), custom: map[string]customMetric{}}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.ofStep = prometheus.WrapRegistererWith(prometheus.Labels{"step": strings.ToValidUTF8(p.step, "?")}, m.registry)
	m.ofStep.MustRegister(prometheus.CollectorFunc(p.collect))

	own := promauto.With(prometheus.WrapRegistererWithPrefix(metricPrefix, m.ofStep))
	results := own.NewCounterVec(prometheus.CounterOpts{Name: "checkpoints_total", Help: "Checkpoints that were taken."}, []string{"result"})
	m.saved, m.failed = results.WithLabelValues("saved"), results.WithLabelValues("failed")
	m.fallbacks = own.NewCounter(prometheus.CounterOpts{Name: "checkpoint_fallbacks_total", Help: "Checkpoints that could not be read."})
	m.savedAt = own.NewGauge(prometheus.GaugeOpts{Name: "checkpoint_timestamp_seconds", Help: "When this process last saved a checkpoint, or 0."})
	m.savedBytes = own.NewGauge(prometheus.GaugeOpts{Name: "checkpoint_bytes", Help: "The size of the state in that checkpoint."})
	if p.hasList() {
		m.addShard(own, p)
	}
	return m
}

// addShard adds the load to scale by, and what has come of scaling.
func (m *metrics) addShard(own promauto.Factory, p *process) {
	results := own.NewCounterVec(prometheus.CounterOpts{Name: "handovers_total", Help: "Sources that have come from another shard."}, []string{"result"})
	m.moved, m.lost = results.WithLabelValues("moved"), results.WithLabelValues("lost")
	own.NewCounterFunc(prometheus.CounterOpts{Name: "busy_seconds_total", Help: "Time in which the step has worked, and waited for nobody."},
		func() float64 { return p.health.load.count(0, 0).Seconds() })
	count := func() (listed, waiting int) {
		if g := p.giver.Load(); g != nil {
			return g.countSources()
		}
		return 0, 0
	}
	own.NewGaugeFunc(prometheus.GaugeOpts{Name: "sources", Help: "Sources on the pod's list."}, func() float64 {
		listed, _ := count()
		return float64(listed)
	})
	own.NewGaugeFunc(prometheus.GaugeOpts{Name: "sources_waiting", Help: "Sources that are not read yet, as another shard may have them."}, func() float64 {
		_, waiting := count()
		return float64(waiting)
	})
}

// collect reads the counts where they are kept, so that a source's series go when it does.
func (p *process) collect(series chan<- prometheus.Metric) {
	send := func(name, help, label, value string, amount uint64) {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		description := prometheus.NewDesc(metricPrefix+name, help, []string{label}, nil)
		series <- prometheus.MustNewConstMetric(description, kind, float64(amount), strings.ToValidUTF8(value, "?"))
	}

	links := p.links.All()
	for name, in := range totalsBySource(links) {
		send("samples_in_total", "Samples that were read.", "source", name, in.samples)
		send("bytes_in_total", "Bytes that were read.", "source", name, in.bytes)
		send("bad_messages_total", "Messages and requests that could not be read, and were skipped.", "source", name, in.bad)
		send("repeated_samples_total", "Samples that a broker had handed out before, so the step may have had them twice.", "source", name, in.repeats)
		send("input_reconnects_total", "Connections after the first.", "source", name, in.reconnects)
		send("input_connected", "1 while the source is connected.", "source", name, in.connected)
	}
	for name, out := range p.outputStats() {
		send("samples_out_total", "Samples that were emitted.", "output", name, out.Samples)
		send("bytes_out_total", "Bytes that were sent, to all clients together.", "output", name, out.Bytes)
		send("dropped_samples_total", "Samples that were not delivered, once for each client that missed them.", "output", name, out.Dropped)
		send("resent_samples_total", "Samples that took more than one attempt, so the receiver may have them twice.", "output", name, out.Resent)
		send("output_reconnects_total", "Connections after the first.", "output", name, max(out.Connects, 1)-1)
		send("queue_depth", "Samples that wait for the slowest client.", "output", name, uint64(out.Queued))
		send("output_clients", "Clients that are connected.", "output", name, uint64(out.Clients))
	}
	now := connectivityOf(links).Connectivity
	for _, state := range []string{full, partial, none} {
		send("connectivity", "1 for the step's present connectivity.", "state", state, oneIf(state == now))
	}
}

type inputTotals struct{ samples, bytes, reconnects, connected, bad, repeats uint64 }

// totalsBySource adds up links whose names are the same once their secrets are hidden.
func totalsBySource(links []*endpoint.Link) map[string]inputTotals {
	totals := map[string]inputTotals{}
	for _, link := range links {
		if t := totals[link.Name]; link.Input {
			totals[link.Name] = inputTotals{
				t.samples + link.Samples.Load(), t.bytes + link.Bytes.Load(), t.reconnects + link.Reconnects(), t.connected | oneIf(link.Connected()),
				t.bad + link.Bad.Load(), t.repeats + link.Repeats.Load(),
			}
		}
	}
	return totals
}

func (p *process) outputStats() map[string]endpoint.Stats {
	stats := map[string]endpoint.Stats{}
	if out := p.out.Load(); out != nil {
		stats[p.output.String()] = out.Stats()
	}
	if consumers, queued := p.relay.Load(); consumers > 0 {
		stats["region"] = endpoint.Stats{Samples: p.relay.Samples.Load(), Bytes: p.relay.Bytes.Load(), Clients: consumers, Queued: queued}
	}
	return stats
}

func oneIf(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

var metricName = regexp.MustCompile(`^[a-zA-Z_]\w*$`)

func custom[M prometheus.Collector](m *metrics, name, kind string, create func() M) (metric M, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch known, ok := m.custom[name]; {
	case ok && known.kind == kind:
		return known.metric.(M), nil
	case ok:
		return metric, fmt.Errorf("metric %q is a %s already, and cannot be a %s", name, known.kind, kind)
	case !metricName.MatchString(name):
		return metric, fmt.Errorf("metric %q: a name has letters, digits and _, and starts with no digit", name)
	case strings.HasPrefix(name, metricPrefix), strings.HasPrefix(name, "go_"), strings.HasPrefix(name, "process_"):
		return metric, fmt.Errorf("metric %q: names that start with %s, go_ or process_ are the agent's", name, metricPrefix)
	}
	created := create()
	if err := m.ofStep.Register(created); err != nil {
		return metric, fmt.Errorf("metric %q: %w", name, err)
	}
	m.custom[name] = customMetric{kind, created}
	return created, nil
}
