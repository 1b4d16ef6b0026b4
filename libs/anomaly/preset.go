package anomaly

import "bitflow.com/bitflow/libs/series"

// preset is what is known about an exporter's series.
type preset struct {
	// own are all that the exporter has. Of these, only those with an entry are judged.
	own     series.Selectors
	entries []presetEntry
}

type presetEntry struct {
	selectors series.Selectors
	rule      rule
}

// apply reports whether the series is to be judged.
func (p *preset) apply(r *rule, base string, labels map[string]string) bool {
	for _, entry := range p.entries {
		if entry.selectors.Matches(base, labels) {
			*r = entry.rule
			return true
		}
	}
	return !p.own.Matches(base, labels)
}

func mustSelect(text string) (selectors series.Selectors) {
	if err := selectors.Set(text); err != nil {
		panic(err) // The text is a constant.
	}
	return selectors
}

// nodePreset keeps one series for each thing that can run short or fail on a machine. Its many other series follow those,
// or say nothing of its health. Counters are taken to be rates. Load averages are left out, as they lag by minutes.
func nodePreset() *preset {
	const megabyte = 1e6
	both, rises, falls := [2]bool{}, [2]bool{down: true}, [2]bool{up: true}
	entry := func(selector string, ignores [2]bool, minChange amount) presetEntry {
		return presetEntry{mustSelect(selector), rule{minChange: minChange, ignores: ignores, warmUp: period{values: 60}, sure: true}}
	}
	return &preset{
		own: mustSelect(`{__name__=~"(node|go|process|promhttp|scrape)_.*"}`),
		entries: []presetEntry{
			entry(`node_cpu_seconds_total{mode=~"user|nice|system"}`, rises, amount{absolute: 0.3}),
			entry(`node_cpu_seconds_total{mode=~"iowait|steal|softirq"}`, rises, amount{absolute: 0.4}),
			entry(`{__name__=~"node_pressure_(cpu|io|memory)_waiting_seconds_total"}`, rises, amount{absolute: 0.4}),

			entry(`{__name__=~"node_memory_(MemAvailable|SwapFree)_bytes"}`, falls, amount{absolute: 100 * megabyte}),
			entry(`node_memory_Dirty_bytes`, rises, amount{absolute: 100 * megabyte}),
			entry(`node_vmstat_pgmajfault`, rises, amount{absolute: 500}),
			entry(`node_vmstat_oom_kill`, rises, amount{absolute: 0.001}),

			entry(`{__name__=~"node_disk_(read|written)_bytes_total"}`, both, amount{absolute: 10 * megabyte}),
			entry(`node_disk_io_time_seconds_total`, rises, amount{absolute: 0.5}),
			entry(`{__name__=~"node_filesystem_(avail_bytes|files_free)",fstype!~"tmpfs|overlay|squashfs"}`, falls, amount{share: 0.2}),

			entry(`{__name__=~"node_network_(receive|transmit)_bytes_total",device!~"(veth|cali|lxc).*"}`, both, amount{absolute: 2 * megabyte}),
			// These count all IP traffic, also where the exporter is told to leave out a device.
			entry(`{__name__=~"node_netstat_(IpExt|Ip6)_(In|Out)Octets"}`, both, amount{absolute: 4 * megabyte}),
			entry(`{__name__=~"node_network_(receive|transmit)_(errs|drop)_total",device!~"(veth|cali|lxc).*"}`, rises, amount{absolute: 10}),
			entry(`{__name__=~"node_netstat_(Tcp_RetransSegs|TcpExt_ListenDrops|Udp_RcvbufErrors)"}`, rises, amount{absolute: 100}),
			entry(`{__name__=~"node_(netstat_Tcp_CurrEstab|nf_conntrack_entries|filefd_allocated)"}`, both, amount{absolute: 1000, share: 0.5}),

			entry(`node_hwmon_temp_celsius`, rises, amount{absolute: 20}),
		},
	}
}
