package anomaly_test

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTuning(t *testing.T) {
	const start = 1000
	// The first rises by 40% for half an hour, and the second falls by 80% for an hour.
	all := []series{during(steady, start, hour/2, shifted(steady, 20)), during(steady, start, hour, shifted(steady, -40))}
	const user, system = "cpu{mode=user}", "cpu{mode=system}"
	for args, want := range map[string]struct {
		series []string
		delay  int
	}{
		``:                                  {[]string{system, user}, 0},
		`--only cpu{mode="user"}`:           {[]string{user}, 0},
		`--ignore {mode=~"u.*"}`:            {[]string{system}, 0},
		`--direction up`:                    {[]string{user}, 0},
		`--direction cpu{mode="user"}=down`: {[]string{system}, 0},
		`--min-change 30`:                   {[]string{system}, 0},
		`--min-change 60%`:                  {[]string{system}, 0},
		`--min-change 100`:                  {},
		`--for 45m`:                         {[]string{system}, 9},
		`--for 8`:                           {[]string{system}, 7},
		`--warm-up 1w`:                      {},
		`--warm-up {mode="system"}=2000`:    {[]string{user}, 0},
		`--for {mode="user"}=0 --for 1d`:    {[]string{user}, 0},
		`--min-change 100 --min-change 1`:   {[]string{system, user}, 0},
		`--preset node --sensitivity low`:   {[]string{system, user}, 0},
	} {
		t.Run(args, func(t *testing.T) {
			source := newSource(1, all...)
			source.header = headerOf(user, system)
			_, incidents := source.after(t, start, day, strings.Fields(args)...)
			var got []string
			for _, i := range incidents {
				for _, s := range i.Series {
					got = append(got, s.Name)
				}
			}
			if !slices.Equal(got, want.series) || got != nil && incidents[0].opened != start+want.delay {
				t.Errorf("got %v in %+v, want %+v", got, incidents, want)
			}
		})
	}
}

func TestBadTuningIsRefusedWithItsCause(t *testing.T) {
	for args, want := range map[string]string{
		`--sensitivity loud`:         "none of low, normal and high",
		`--preset nodes`:             "the only preset is node",
		`--min-change -1`:            "no amount",
		`--min-change NaN`:           "no amount",
		`--min-change 5MB`:           "no amount",
		`--min-change cpu{mode="a"}`: "needs a value",
		`--min-change cpu{mode=a}=1`: "cpu{mode=a}",
		`--direction sideways`:       "none of up, down and both",
		`--for soon`:                 "neither a duration",
		`--warm-up -5m`:              "neither a duration",
	} {
		if _, err := tuningOf(strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestAHigherSensitivityFindsSmallerSpikes(t *testing.T) {
	var smallest []float64
	for _, level := range []string{"high", "normal", "low"} {
		for size := 3.0; size < 100; size *= 1.05 {
			source := newSource(1, during(steady, 2000, 1, constant(50+size)))
			source.interval = time.Second
			if alarms, _ := source.after(t, 2000, 1, "--sensitivity", level); len(alarms) > 0 {
				smallest = append(smallest, size)
				break
			}
		}
	}
	if len(smallest) != 3 || smallest[0] >= smallest[1] || smallest[1] >= smallest[2] {
		t.Errorf("the smallest spikes that are found are %v", smallest)
	}
}

func TestTheNodePresetKnowsWhatMattersOnAMachine(t *testing.T) {
	const start = 90
	bursty := func(_ int, noise float64) float64 { return 0.01 * noise * noise * noise * noise }
	for name, tc := range map[string]struct {
		normal, odd series
		matters     bool
	}{
		"node_cpu_seconds_total{mode=user}": {bursty, constant(1), true},
		"node_cpu_seconds_total{mode=nice}": {constant(0), constant(0.1), false},
		"node_memory_MemAvailable_bytes":    {constant(8e9), constant(7e9), true},
		"node_memory_SwapFree_bytes":        {constant(7e9), constant(8e9), false},
		"node_vmstat_oom_kill":              {constant(0), constant(1), true},
		"go_goroutines":                     {steady, constant(900), false},
		"my_textfile_metric":                {steady, constant(900), true},
	} {
		source := newSource(1, during(tc.normal, start, 100, tc.odd))
		source.header, source.interval = headerOf(name), time.Second
		if alarms, _ := source.after(t, start, 4, "--preset", "node"); len(alarms) > 0 != tc.matters {
			t.Errorf("%s: alarms at %v", name, alarms)
		}
	}
}

func TestThePresetLearnsNothingFromALoadThatIsJustLargeEnough(t *testing.T) {
	source := newSource(1, func(row int, noise float64) float64 {
		if row%100 >= 80 {
			return 0.4 + noise/50
		}
		return 0.02 + noise/500
	})
	source.header, source.interval = headerOf("node_cpu_seconds_total{mode=user}"), time.Second
	if _, incidents := source.run(t, newStreams("--preset=node"), 0, 400); len(incidents) != 4 {
		t.Errorf("four loads gave %d incidents", len(incidents))
	}
}
