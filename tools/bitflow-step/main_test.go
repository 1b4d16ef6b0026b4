package main_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/tools/shareddata"
)

const twoSamples = "time,tags,a\n2024-01-01 00:00:00,k=v,1\n2024-01-01 01:00:00,k=v,2\n"

// Every step starts before its consumer, and one merge follows a source list, as on a cluster.
func TestAPipelineGivesWhatEachFileGivesAlone(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(shareddata.Path(t, "nab"), "*.csv"))
	check(t, err)
	var steps []*process
	launch := func(args ...string) *process {
		steps = append(steps, command(t, args...).start())
		return steps[len(steps)-1]
	}

	want, total := map[string][]string{}, 0
	var sources []string
	for _, file := range files {
		replay := launch("replay", "--in", file, "--out", "listen://:0")
		source := "tcp://" + launch("detect", "--in", "tcp://"+replay.address(), "--out", "listen://:0").address()
		sources = append(sources, source)
		alone := command(t, "detect", "--in", file).start().succeed()
		rows := strings.Split(strings.TrimSpace(strings.ReplaceAll(alone, ",,", ",source="+source+",")), "\n")[1:]
		want["source="+source], total = rows, total+len(rows)
	}
	list := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(sources)
	}))
	defer list.Close()
	merge := launch("merge", "--in", list.URL+"/dataSources/merge", "--out", "http://:0/data")
	sink := command(t, "sink")
	sink.Env = append(sink.Env, "BITFLOW_DATA_SOURCE=http://"+merge.address()+"/data")
	sink.start().awaitOutput("\n", 1+total)

	got := map[string][]string{}
	for _, row := range strings.Split(strings.TrimSpace(sink.stop()), "\n")[1:] {
		tags := strings.Split(row, ",")[1]
		got[tags] = append(got[tags], row)
	}
	if diff := cmp.Diff(want, got); diff != "" || total != 8*4032 {
		t.Errorf("%d samples (-want +got):\n%s", total, diff)
	}
	for _, step := range steps {
		step.stop()
	}
}

func TestStepsOverStandardInput(t *testing.T) {
	for name, tc := range map[string]struct {
		args        []string
		input, want string
	}{
		"sink passes samples on": {[]string{"sink"}, twoSamples, twoSamples},
		"a dialect settles a saved file": {
			[]string{"sink", "--time-zone=Europe/Berlin", "--date-order=day-first", "--decimal-mark=comma"},
			"Timestamp;a\r\n01/02/2024 12:00;1,234\r\n",
			"time,tags,a\n2024-02-01 11:00:00,,1.234\n",
		},
		"replay adds tags": {
			[]string{"replay", "--tag", "b=x,y", "--tag", "z=1"}, twoSamples, strings.ReplaceAll(twoSamples, "k=v", "b=x_y k=v z=1"),
		},
		"merge keeps headers and tags": {
			[]string{"merge"},
			"time,tags,a\n2024-01-01,z=1,1\ntime,tags,b\n2024-01-01,source=first,2\n",
			"time,tags,a\n2024-01-01 00:00:00,source=std://- z=1,1\ntime,tags,b\n2024-01-01 00:00:00,source=first,2\n",
		},
		"aggregate skips NaN, follows the header, and ends with a partial window": {
			[]string{"aggregate", "--window", "1h"},
			"time,a\n2024-01-01 00:10:00,1\ntime,b{k=v},a\n2024-01-01 00:20:00,NaN,4\n2024-01-01 00:30:00,NaN,NaN\ntime,a\n2024-01-01 01:00:00,-2\n",
			"time,tags,a_mean,a_min,a_max,a_sum,a_count,b_mean{k=v},b_min{k=v},b_max{k=v},b_sum{k=v},b_count{k=v}\n" +
				"2024-01-01 00:00:00,,2.5,1,4,5,2,NaN,NaN,NaN,0,0\n" +
				"time,tags,a_mean,a_min,a_max,a_sum,a_count\n2024-01-01 01:00:00,,-2,-2,-2,-2,1\n",
		},
		"aggregate keeps streams apart": {
			[]string{"aggregate", "--count", "2", "--functions", "sum"},
			"time,tags,a\n2024-01-01,h=1,1\n2024-01-02,h=2,10\n2024-01-03,h=1,2\n",
			"time,tags,a_sum\n2024-01-01 00:00:00,h=1,3\n2024-01-02 00:00:00,h=2,10\n",
		},
		"detect replaces an earlier verdict, and follows the header": {
			[]string{"detect"},
			"time,anomaly,a,anomaly_score\n2024-01-01,1,5,0.9\ntime,b,a\n2024-01-02,NaN,5\n",
			"time,tags,a,anomaly_score,anomaly\n2024-01-01 00:00:00,,5,0,0\n" +
				"time,tags,b,a,anomaly_score,anomaly\n2024-01-02 00:00:00,,NaN,5,0,0\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			step := command(t, append(tc.args, "--in", "std://-")...)
			step.Stdin = strings.NewReader(tc.input)
			if diff := cmp.Diff(tc.want, step.start().succeed()); diff != "" {
				t.Errorf("output (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAggregateCountsLateSamples(t *testing.T) {
	step := command(t, "aggregate", "--window", "1h", "--functions", "sum", "--in", fileWith(t, "time,a\n2024-01-02,1\n2024-01-02,1\n2024-01-01,2\n2024-01-01,4\n2024-01-02,1\n"))
	if got := step.start().succeed(); !strings.HasSuffix(got, "a_sum\n2024-01-02 00:00:00,,3\n") || !strings.Contains(step.stderr.String(), `"total": 2`) {
		t.Errorf("got %q and the log %q", got, &step.stderr)
	}
}

func TestASignalStopsAStepThatWaits(t *testing.T) {
	t.Run("for standard input", func(t *testing.T) {
		sink := command(t, "sink", "--in", "-")
		send(t, sink.feed(), twoSamples)
		sink.awaitOutput(twoSamples, 1)
		check(t, sink.Process.Signal(os.Interrupt))
		sink.succeed()
	})
	t.Run("for a client", func(t *testing.T) {
		merge := command(t, "merge", "--in", fileWith(t, twoSamples), "--out", "listen://:0").start()
		merge.address()
		merge.stop()
	})
	t.Run("for the recorded time of a sample", func(t *testing.T) {
		replay := command(t, "replay", "--in", fileWith(t, twoSamples), "--speed", "recorded").start()
		replay.awaitOutput("\n", 2)
		if got := replay.stop(); strings.Contains(got, "01:00:00") {
			t.Errorf("a sample came an hour early:\n%s", got)
		}
	})
}

func TestCollectMeasuresThisHost(t *testing.T) {
	collect := command(t, "collect", "--interval", "100ms", "--node", "node-1", "--out", "listen://:0").start()
	sink := command(t, "sink", "--in", "tcp://"+collect.address()).start()
	sink.awaitOutput("\n", 2)
	want := regexp.MustCompile(`^time,tags,cpu_percent,memory_percent,.*\n[^,]+,host=node-1,[\d.]+,[\d.]*[1-9][\d.]*,`)
	if got := sink.stop(); !want.MatchString(got) {
		t.Errorf("got %q, want a match for %s", got, want)
	}
	collect.stop()
}

func TestFailuresNameTheirCause(t *testing.T) {
	good, broken := fileWith(t, twoSamples), fileWith(t, twoSamples+"2024-01-01 02:00:00,,oops\n")
	link := filepath.Join(t.TempDir(), "link.csv")
	check(t, os.Symlink(good, link))
	register := func(args ...string) []string { return append([]string{"collect", "--register"}, args...) }

	for want, tc := range map[string]struct {
		args   []string
		stdout string
	}{
		`line 4: column "a": "oops" is not`:         {args: []string{"sink", "--in", broken}, stdout: twoSamples},
		`samples.csv: line 4`:                       {args: []string{"replay", "--in", broken, "--out", "listen://:0"}},
		`"alerts" is neither samples nor incidents`: {args: []string{"detect", "--in", "-", "--emit", "alerts"}},
		`no input: give --in`:                       {args: []string{"detect"}},
		`no such file`:                              {args: []string{"sink", "--in", good + ".missing"}},
		`is both an input and the output`:           {args: []string{"sink", "--in", good, "--out", link}},
		`--out: unknown scheme`:                     {args: []string{"sink", "--in", good, "--out", "udp://:1"}},
		`"--date-order" flag: it is neither`:        {args: []string{"sink", "--in", good, "--date-order", "dmy"}},
		`--speed: "fast" is not`:                    {args: []string{"replay", "--in", good, "--speed", "fast"}},
		`expected key=value`:                        {args: []string{"replay", "--in", good, "--tag", "a"}},
		`is not a file`:                             {args: []string{"replay", "--in", "listen://:0"}},
		`cannot be read again`:                      {args: []string{"replay", "--in", "-", "--out", "listen://:0"}},
		`--interval: 0s is less than`:               {args: []string{"collect", "--interval", "0"}},
		`give the size of a window`:                 {args: []string{"aggregate", "--in", good}},
		`not both`:                                  {args: []string{"aggregate", "--window", "1s", "--count", "1"}},
		`--count: 0 is not positive`:                {args: []string{"workflow", "w", "--count", "0"}},
		`--functions: "median" is none of`:          {args: []string{"aggregate", "--count", "1", "--functions", "median"}},
		`is no Prometheus endpoint`:                 {args: []string{"scrape", "--in", good}},
		`missing closing )`:                         {args: []string{"scrape", "--match", "("}},
		`expected prometheus://:PORT`:               {args: []string{"sink", "--out", "prometheus://"}},
		`--stale-after has no effect`:               {args: []string{"sink", "--stale-after", "1s"}},
		`needs a user, a host and a database`:       {args: []string{"sink", "--out", "mysql://"}},
		`needs a port from 1 to 65535`:              {args: []string{"sink", "--in", good, "--out", "mysql://u@127.0.0.1:99999/d"}},
		`sink also takes prometheus://`:             {args: []string{"sink", "--in", good, "--out", "postgres://127.0.0.1/d"}},
		`"--out" flag: it is empty`:                 {args: []string{"detect", "--in", good, "--out", ""}},
		`give each input with --in`:                 {args: []string{"detect", good}},
		`name one workflow`:                         {args: []string{"workflow"}},
		`cannot be the name of a workflow`:          {args: []string{"workflow", "a/b"}},
		`--url: expected http://`:                   {args: []string{"workflow", "w", "--url", "w"}},
		`is not a server with a fixed port`:         {args: register()},
		`give --address`:                            {args: register("--out", "listen://:9000", "--address", "::")},
		`source labels`:                             {args: register("--out", "listen://:9000", "--node", "n", "--label", "a b=c")},
		`no cluster to register with: set K`:        {args: register("--out", "listen://:9000", "--node", "n")},
	} {
		step := command(t, tc.args...)
		if err := step.Run(); err == nil || !strings.Contains(step.stderr.String(), want) || step.stdout.String() != tc.stdout {
			t.Errorf("%v: %v, wrote %q and %q; want %q", tc.args, err, &step.stdout, &step.stderr, want)
		}
	}
	if after, err := os.ReadFile(good); err != nil || string(after) != twoSamples {
		t.Errorf("the input is now %q, %v", after, err)
	}
}
