package anomaly_test

import (
	"flag"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/asd"
	"bitflow.com/bitflow/tools/nab"
	"bitflow.com/bitflow/tools/shareddata"
)

var allSilencers = flag.Bool("all-silencers", false, "try the silencers of every incident in the public data, at two sensitivities")

func (s *source) samples(rows int) (samples []stream.Sample) {
	for row := range rows {
		samples = append(samples, *s.sample(row))
	}
	return samples
}

// recordsOf returns the records of the incidents that have closed, in order.
func recordsOf(samples []stream.Sample, args ...string) (records []*anomaly.Record) {
	streams := newStreams(args...)
	streams.Record(func(r *anomaly.Record) {
		if r.Silencers != nil && !slices.Contains(records, r) {
			records = append(records, r)
		}
	})
	for i := range samples {
		streams.Observe(0, &samples[i])
	}
	return records
}

// trial counts the silencers that were tried, and those that did not hold, by flag.
type trial struct{ tried, failed map[string]int }

// try runs a new detector on the same samples for each silencer of every nth incident. No series at all may be out while the incident lasted.
func (tr *trial) try(report func(string, ...any), samples []stream.Sample, nth int, args ...string) {
	if tr.tried == nil {
		tr.tried, tr.failed = map[string]int{}, map[string]int{}
	}
	for n, r := range recordsOf(samples, args...) {
		if n%nth != 0 {
			continue
		}
		tr.tried["incidents"]++
		for _, silencer := range r.Silencers {
			tr.tried[silencer.Args[0]]++
			streams := newStreams(slices.Concat(args, silencer.Args)...)
			for i := 0; i < len(samples) && !samples[i].Time.After(r.Time); i++ {
				if result := streams.Observe(0, &samples[i]); result.Score >= 0.5 && !samples[i].Time.Before(r.Start) {
					tr.failed[silencer.Args[0]]++
					report("%v to %v: %v at %v, with %q", r.Start, r.Time, result.Incident.Series, samples[i].Time, silencer.Args)
					break
				}
			}
		}
	}
}

func TestSilencersHoldOnGeneratedData(t *testing.T) {
	const start = 6 * day
	flutters := func(_ int, noise float64) float64 { return 50 + 6*noise }
	ramp := func(i int, noise float64) float64 { return 50 + noise + float64(i-start) }
	swings := func(i int, noise float64) float64 { return 50 + noise + 30*math.Sin(float64(i-start+1)/2) }
	var tr trial
	for seed := range uint64(3) {
		for name, all := range map[string][]series{
			"a spike":         {steady, during(steady, start, 1, constant(200))},
			"a dip":           {during(daily, start, 10, shifted(daily, -25)), daily, steady},
			"opposite ways":   {during(steady, start, 8, shifted(steady, 30)), during(steady, start+3, 9, shifted(steady, -30))},
			"a new level":     {during(steady, start, week, shifted(steady, 40)), steady},
			"a small shift":   {during(steady, start, 30, shifted(steady, 3))},
			"a ramp":          {during(steady, start, 25, ramp), daily},
			"a swing":         {during(steady, start, 25, swings)},
			"a flutter":       {during(steady, start, 30, flutters), steady},
			"a freeze":        {during(steady, start, 100, constant(50)), steady},
			"a counter":       {counting(during(steady, start, 10, shifted(steady, 100)))},
			"a flat series":   {during(constant(7), start, 5, constant(90)), steady},
			"the office shut": {during(office, 4*day+10*hour, 12, constant(0))},
		} {
			report := func(format string, args ...any) { t.Errorf(name+": "+format, args...) }
			samples := newSource(seed, all...).samples(start + day)
			tr.try(report, samples, 1)
			tr.try(report, samples, 1, "--direction", "up", "--for", "2", "--min-change", "5%")
		}
	}
	t.Logf("%+v", tr)
	for _, flag := range []string{"--min-change", "--for", "--direction", "--ignore"} {
		if tr.tried[flag] < 20 {
			t.Errorf("%s was offered only %d times", flag, tr.tried[flag])
		}
	}
}

func TestSilencersHoldOnPublicData(t *testing.T) {
	if testing.Short() {
		t.Skip("it judges each server many times")
	}
	data := filepath.Dir(shareddata.Path(t, "asd"))
	servers, err := asd.Load(data)
	if err != nil {
		t.Fatal(err)
	}
	corpus, err := nab.Load(data)
	if err != nil {
		t.Fatal(err)
	}
	nth, levels := 8, []string{"normal"}
	if *allSilencers {
		nth, levels = 1, []string{"normal", "low"}
	}
	for _, level := range levels {
		var onServers, onNAB trial
		for _, server := range servers {
			onServers.try(t.Errorf, server.Samples, nth, "--sensitivity", level)
		}
		for _, series := range corpus {
			onNAB.try(t.Errorf, series.Samples, nth, "--sensitivity", level)
		}
		t.Logf("%s: servers %+v, NAB %+v", level, onServers, onNAB)
		if onServers.tried["incidents"] < 10 {
			t.Errorf("only %d incidents have silencers", onServers.tried["incidents"])
		}
	}
}

// stepAt has the series go from 10 to 30 for four rows.
func stepAt(names ...string) []stream.Sample {
	s := newSource(1, slices.Repeat([]series{during(constant(10), 200, 4, constant(30))}, len(names))...)
	s.header = headerOf(names...)
	return s.samples(300)
}

func TestSilencersAreNarrowAndRounded(t *testing.T) {
	var got []string
	for _, s := range recordsOf(stepAt("cpu{core=0 mode=user}"))[0].Silencers {
		got = append(got, strings.Join(s.Args, " "), s.Effect)
	}
	const cpu = `cpu{core="0",mode="user"}`
	want := []string{
		"--min-change " + cpu + "=25", "It also hides every change of " + cpu + " by less than 25, however long it lasts.",
		"--for " + cpu + "=20m", "It also hides every change of " + cpu + " that is over within 20m, however large it is, and delays the other alerts by that long.",
		"--direction " + cpu + "=down", "It also hides every rise of " + cpu + ".",
		"--ignore " + cpu, "It hides everything about " + cpu + ".",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSilencersSelectAnyNameAndNoOther(t *testing.T) {
	odd := []string{
		"disk/io", "a.b", "sum", "offset", "inf", "NaN", "bool", "9lives", "x=1", "two words", `"quoted"`, `back\slash`, "$(HOME)", "größe", "a{b}", "a|b", "tab\there",
		"http{path=/a%20%22b%22 verb=$(X)}", "dotted{k8s.pod=a}", "bytes{raw=%FF}", "a.b{c=d}",
	}
	for _, names := range slices.Concat(slices.Collect(slices.Chunk(odd, 1)), [][]string{odd}) {
		samples := stepAt(names...)
		silencers := recordsOf(samples)[0].Silencers
		if len(silencers) != 4 {
			t.Fatalf("%q: %q", names, silencers)
		}
		new(trial).try(t.Errorf, samples, 1)
		for _, s := range silencers {
			if strings.Contains(fmt.Sprint(s.Args), "$") || len(recordsOf(stepAt("aXb"), s.Args...)) != 1 {
				t.Errorf("%q would be expanded in a pod, or hides another series", s.Args)
			}
		}
	}
}

func TestSilencersCoverTheSeriesThatAnIncidentDoesNotName(t *testing.T) {
	var tr trial
	tr.try(t.Errorf, stepAt(numbered(50)...), 1)
	if tr.tried["--min-change"] != 1 || len(recordsOf(stepAt(numbered(101)...))) != 0 {
		t.Errorf("want silencers for 50 series and none for 101: %+v", tr)
	}
}
